import socket
import struct
import subprocess

import polars as pl
import pytest

from curvstream.errors import InputError
from curvstream.formats.flows import Batch
from curvstream.runtime import daemon
from curvstream.settings import Settings
from curvstream.sources.live import Batches
from curvstream.sources.tail import TailSource
from tests.live import HOUR, SCANNER, START, Daemon, as_lines, get, office, receiver, records, replayed
from tests.services import free_port


def run_in_process(folder, flows, **values):
    """Run the daemon on these flows, a few hundred at a time. Returns its windows."""
    settings = Settings(state=folder / "state", out=folder / "out", listen="127.0.0.1:0", **values)
    frame = pl.DataFrame(flows).cast({"time": pl.Float64, "dst_port": pl.Int32})
    daemon.run(settings, Batches(map(Batch, frame.iter_slices(700))))
    return records(folder / "out" / "windows.jsonl")


def test_faults_of_time_change_no_window(tmp_path):
    flows = office(6)
    clean = run_in_process(tmp_path / "clean", flows)
    shuffled = sorted(flows, key=lambda flow: flow["time"] + flow["time"] * 7919 % 250)
    for at, time in (900, 2_272_147_200), (1500, 0), (3000, START):
        shuffled.insert(at, flows[0] | {"time": time})
    assert run_in_process(tmp_path / "faulty", shuffled) == clean
    assert [window["end"] for window in clean] == [START + hour * HOUR for hour in range(1, 6)]


def test_a_second_exporter_and_other_spellings_change_no_graph(tmp_path):
    flows = office(4)
    doubled = [copy for flow in flows for copy in (flow, flow | {"src": f"::FFFF:{flow['src']}"})]
    plain, twice = (run_in_process(tmp_path / name, feed) for name, feed in [("plain", flows), ("twice", doubled)])
    assert [(one["hosts"], one["edges"], 2 * one["flows"]) for one in plain] == [
        (one["hosts"], one["edges"], one["flows"]) for one in twice
    ]


def test_a_flood_of_spoofed_addresses_is_capped_and_reported(tmp_path):
    flows = office(4)
    flows[700:700] = [flows[700] | {"src": f"198.18.{n // 256}.{n % 256}"} for n in range(20_000)]
    assert max(window["edges"] for window in run_in_process(tmp_path, flows, max_links=1000)) <= 1000
    assert "overflow" in [event["kind"] for event in records(tmp_path / "out" / "feed.jsonl")]


def test_an_outage_makes_gap_windows_and_no_alert(tmp_path):
    flows = [flow for flow in office(40) if not 30 <= (flow["time"] - START) / HOUR < 33]
    windows = run_in_process(tmp_path, flows)
    assert [window["status"] for window in windows[29:34]] == ["ok", "gap", "gap", "gap", "ok"]
    assert records(tmp_path / "out" / "feed.jsonl") and not records(tmp_path / "out" / "alerts.jsonl")


def test_it_goes_on_from_a_replay_and_announces_only_what_is_new(tmp_path):
    flows = office(64, scans=[40, 60])
    split = next(number for number, flow in enumerate(flows) if flow["time"] >= START + 55 * HOUR)
    whole = replayed(tmp_path, as_lines(flows))
    windows, alerts = records(whole / "windows.jsonl"), records(whole / "alerts.jsonl")
    replayed(tmp_path, as_lines(flows[:split]), "--state", tmp_path / "state")
    with receiver() as hook:
        assert run_in_process(tmp_path, flows[split:], webhook=hook.url) == windows[55:-1]
    assert [alert["time"] for alert in alerts] == [START + 41 * HOUR, START + 61 * HOUR]
    assert {request["body"]["id"] for request in hook.requests} == {alerts[1]["id"]}


def test_a_feed_of_which_nothing_parses_is_an_error_and_is_read_again_once_the_settings_are_mended(tmp_path):
    log = tmp_path / "flows.log"
    log.write_text("".join(f"{flow['src']},{flow['dst']},{flow['time']}\n" for flow in office(3)))
    values = {"state": tmp_path / "state", "listen": "127.0.0.1:0", "columns": "time,src,dst"}
    with pytest.raises(InputError, match=r"no usable records.*flows\.log line \d+: the time cannot be read"):
        daemon.run(Settings(**values), TailSource(str(log), Settings(**values)))
    with Daemon(tmp_path, f"tail:{log}", "--columns", "src,dst,time").start() as mended:
        assert mended.wait(lambda: mended.records("windows"))[0]["flows"] == 600


def test_a_day_in_the_life(tmp_path, program):
    """Standard input, a stall, rejects, late flows, every endpoint, a second daemon, and a clean stop."""
    lines = as_lines(office(44, scans=[40]))
    with Daemon(tmp_path, "-", "--stall-after", "1s", token="secret-token").start(stdin=subprocess.PIPE) as first:
        first.ready().wait(lambda: first.metric("feed_stalled"))
        first.process.stdin.write(b"".join(lines[:-900]))
        first.process.stdin.flush()
        first.wait(lambda: len(first.records("windows")) == 42)
        first.process.stdin.write(b"{junk\n" * 2000 + lines[0])
        first.process.stdin.flush()
        first.wait(
            lambda: first.metric("late_flows_total") == 1 and first.metric("feed_events_total", kind="unreadable")
        )
        assert first.metric("flows_total") == len(lines) - 899
        assert first.metric("rejected_records_total") == 2000
        assert first.metric("last_window_end_timestamp_seconds") == START + 42 * HOUR
        assert first.metric("score") == first.records("windows")[-1]["score"]
        assert first.metric("alerts_total") == 1

        metrics = get(first.port, "/metrics")[1]
        assert "10.0." not in metrics
        subprocess.run([program("promtool"), "check", "metrics"], input=metrics.encode(), check=True)
        for path in "/", "/api/alerts":
            status, text = get(first.port, path, Authorization="Bearer secret-token")
            assert (status, SCANNER in text, "secret-token" in text) == (200, True, False)

        second = subprocess.run(first.command, capture_output=True, text=True, input="")
        assert second.returncode == 2 and "in use by another curvstream" in second.stderr
        first.stop()
        first.process.stdin.close()
        assert "secret-token" not in first.log.read_text()
        assert records(first.log)[-1]["message"] == "stopped"
        assert [event["kind"] for event in first.records("feed")][:2] == ["stall", "stall_over"]
        assert records(first.printed)[0]["hosts"][0]["host"] == SCANNER

        first.start(stdin=subprocess.PIPE).process.communicate(b"".join(lines[-900:]))
        assert first.process.returncode == 0
    assert first.records("windows") == records(replayed(tmp_path, lines) / "windows.jsonl")[:-1]


def capture(pairs):
    """A pcap of one UDP packet between each pair of hosts, a millisecond apart."""
    data = struct.pack("<IHH4I", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1)
    for number, (src, dst) in enumerate(pairs):
        ip = struct.pack("!BBHIBBH4s4s", 0x45, 0, 28, 0, 64, 17, 0, socket.inet_aton(src), socket.inet_aton(dst))
        packet = bytes(12) + b"\x08\0" + ip + struct.pack("!4H", 40_000 + number, 53, 8, 0)
        data += struct.pack("<4I", START + 1, 1000 * number, len(packet), len(packet)) + packet
    return data


def test_from_softflowd_over_udp_to_a_window(tmp_path, program):
    pairs = [(f"10.0.1.{client}", f"10.0.0.{server}") for client in range(1, 21) for server in range(1, 6)]
    (tmp_path / "packets").write_bytes(capture(pairs))
    address = f"127.0.0.1:{free_port(socket.SOCK_DGRAM)}"
    flags = "--window", "2s", "--grace", "0", "--stall-after", "2s"
    with Daemon(tmp_path, f"udp://{address}", *flags).start() as watcher:
        watcher.ready()
        command = [
            program("softflowd"),
            "-d",
            "-a",
            "-r",
            "packets",
            "-n",
            address,
            "-v",
            "9",
            "-c",
            "none",
            "-p",
            "pid",
        ]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, timeout=60)
        # Nothing follows, so it is the wall clock that closes this window, and the empty one after it.
        first, second = watcher.wait(lambda: len(windows := watcher.records("windows")) > 1 and windows)[:2]
    assert (first["flows"], first["hosts"], first["edges"], second["status"]) == (100, 25, 100, "gap")
