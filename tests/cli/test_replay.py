import os
import pty
import subprocess
import sys
from contextlib import suppress

import polars as pl
import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

from curvstream import Detector, InputError, Settings, replay
from curvstream.cli import app
from curvstream.runtime import saved
from curvstream.runtime.detector import DetectorState
from curvstream.runtime.store import Store
from tests.frames import at, office
from tests.live import HOUR, START, records

LOG = office()


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    LOG.write_csv("log.csv")
    return lambda words: CliRunner().invoke(app, ["replay", "--out", "out", *words.split()], catch_exceptions=False)


def test_it_writes_what_python_returns_and_prints_the_alerts(command, tmp_path):
    with (tmp_path / "log.csv").open("a") as file:
        file.write("0,10.0.0.1,10.0.0.2,80\nsoon,\x1b[2J,b,80\n")
    done, expected = command("log.csv"), replay(LOG).results
    for name, lines in vars(expected).items():
        assert records(tmp_path / "out" / f"{name}.jsonl") == lines
    assert "10.0.1.7" in (tmp_path / "out" / "report.html").read_text()
    assert "2023-11-16 07:00 UTC" in done.stdout
    assert expected.alerts[0]["summary"] in done.stdout
    assert "10.0.1.7: " in done.stdout
    assert f"Read {len(LOG) + 1:,} flows" in done.stderr
    assert "1 rejected, 1 stray" in done.stderr
    assert f"log.csv line {len(LOG) + 3}" in done.stderr
    assert "40 windows of 1h" in done.stderr
    assert "\x1b" not in done.output


def test_a_short_log_says_what_is_missing(command):
    at(5, 90_000).write_csv("short.csv")
    done = command("short.csv --window 1d")
    assert done.stdout == ""
    assert "from day 1, 00:00 to day 3, 00:00" in done.stderr
    assert "No curvature in " in done.stderr
    assert "shorter --window" in done.stderr


def test_a_failed_run_leaves_everything_as_it_was(command, tmp_path):
    command("log.csv --save-summaries saved.parquet")
    (tmp_path / "cut.csv.gz").write_bytes(b"\x1f\x8b\x08\0\0\0\0\0\0\3abc")
    before = {file: file.is_file() and file.read_bytes() for file in tmp_path.rglob("*")}
    with pytest.raises(InputError, match=r"cut\.csv\.gz"):
        command("log.csv cut.csv.gz --window 2h --save-summaries saved.parquet")
    assert {file: file.is_file() and file.read_bytes() for file in tmp_path.rglob("*")} == before


def test_outputs_inside_the_folder_of_logs_are_not_read_as_logs(command, tmp_path):
    for _ in range(2):
        assert f"Read {len(LOG):,} flows" in command(". --save-summaries saved.parquet --window 1d").stderr
    office(41).tail(600).write_csv("more.csv")
    assert (
        f"Read {len(LOG) + 600:,} flows" in command("saved.parquet more.csv --window 1d --save-summaries both").stderr
    )
    with pytest.raises(InputError, match="twice"):
        command("both log.csv --window 1d")


def test_standard_input_on_a_terminal_shows_progress(tmp_path):
    ours, theirs = pty.openpty()
    words = [sys.executable, "-m", "curvstream", "replay", "-", "--out", tmp_path]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stderr=theirs, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(theirs)
        process.stdin.write(office(1).write_csv().encode())
        process.stdin.close()
        shown = b""
        with suppress(OSError):  # how a terminal ends
            while more := os.read(ours, 4096):
                shown += more
    os.close(ours)
    assert process.returncode == 0
    assert b"a second" in shown
    assert b"Read 600 flows in" in shown


def test_a_trained_state_goes_on_as_one_run_would(command, tmp_path):
    early = pl.col("time") < START + 25 * HOUR
    LOG.filter(early).write_csv("early.csv")
    command("early.csv --state state")
    with Store(tmp_path / "state", Settings()) as store:
        detector = Detector(Settings(), store.load(DetectorState))
        assert (len(store.history("windows", 100)), store.firing()) == (25, [])
    windows = detector.feed(pl.concat([at(START + 24 * HOUR), LOG.filter(~early)])).windows + detector.flush().windows
    assert (windows, detector.late) == (replay(LOG).results.windows[25:], 1)
    with pytest.raises(InputError, match="new folder"):
        command("early.csv --state state")


@pytest.mark.parametrize(
    "settings", [{}, {"window": "4h", "step": "2h"}, {"exclude": "10.0.0.1,10.0.0.2"}, {"subnet": 29}]
)
def test_saved_summaries_replay_like_their_logs(command, settings):
    command("log.csv --exclude 10.0.0.1 --save-summaries saved.parquet")
    settings = {"exclude": "10.0.0.1"} | settings
    assert replay("saved.parquet", **settings).results == replay(LOG, **settings).results


def test_saved_summaries_refuse_what_they_cannot_give(command, tmp_path, monkeypatch):
    command("log.csv --window 1d --exclude 10.0.0.1 --save-summaries saved.parquet")
    fitting = {"window": "1d", "exclude": "10.0.0.1"}
    for change, message in [({"window": "36h"}, "steps of 1d"), ({"exclude": ""}, "--exclude 10.0.0.1/32")]:
        with pytest.raises(InputError, match=message):
            replay("saved.parquet", **fitting | change)
    with pytest.raises(InputError, match="does not hold summaries"):
        command("saved.parquet --save-summaries log.csv")

    data = bytearray((tmp_path / "saved.parquet").read_bytes())
    data[pq.read_metadata("saved.parquet").row_group(0).column(5).data_page_offset - 1] ^= 1
    (tmp_path / "damaged.parquet").write_bytes(data)
    with pytest.raises(InputError, match="damaged"):
        replay("damaged.parquet", **fitting)
    monkeypatch.setattr(saved, "VERSION", 0)
    with pytest.raises(InputError, match="upgrade"):
        replay("saved.parquet", **fitting)
