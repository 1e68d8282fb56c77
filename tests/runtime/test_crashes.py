"""SIGKILL at random moments, while the feed grows. TEST_KILLS sets how many times."""

import gzip
import itertools
import os
import random
import shutil
import signal
import threading
import time
from functools import partial

import pytest

from tests.live import Daemon, as_lines, get, office, receiver, records, replayed
from tests.services import free_port

KILLS = int(os.environ.get("TEST_KILLS", 25))
HOURS = 40 + 4 * KILLS


@pytest.fixture(scope="module")
def lines():
    return as_lines(office(HOURS, scans=range(38, HOURS - 5, 19), flows_an_hour=400))


@pytest.fixture(scope="module")
def expected(lines, tmp_path_factory):
    folder = replayed(tmp_path_factory.mktemp("replay"), lines)
    assert len(records(folder / "alerts.jsonl")) >= 2
    return folder


def kill_while_feeding(daemon, lines, write):
    """Write the lines in pieces, half while the daemon starts and half while it works. Kill it after each share."""
    rng, ends = random.Random(KILLS), [len(lines) * number // (8 * KILLS) for number in range(8 * KILLS + 1)]
    pieces = (lines[start:end] for start, end in itertools.pairwise(ends))
    daemon.start().ready()
    for _ in range(KILLS):
        for piece in itertools.islice(pieces, 4):
            write(piece)
        # Starting takes most of a short life, so most kills wait until it has read flows, or committed windows.
        if sign := rng.choices([None, "flows_total", "windows_total"], [1, 2, 4])[0]:
            daemon.wait(partial(daemon.metric, sign))
        (killer := threading.Timer(rng.uniform(0, 0.6), daemon.kill)).start()
        for piece in itertools.islice(pieces, 4):
            write(piece)
            time.sleep(rng.uniform(0, 0.15))
        killer.join()
        assert daemon.process.returncode == -signal.SIGKILL, daemon.log.read_text()
        daemon.start()


def assert_same_as_replay(daemon, expected):
    daemon.wait(lambda: len(daemon.records("windows")) >= HOURS - 1)
    daemon.stop()
    assert daemon.records("windows") == records(expected / "windows.jsonl")[:-1]
    assert (daemon.out / "alerts.jsonl").read_bytes() == (expected / "alerts.jsonl").read_bytes()


def test_kills_on_a_growing_rotating_file(tmp_path, lines, expected):
    log, rng, numbers, unwritten = tmp_path / "flows.jsonl", random.Random(0), itertools.count(), bytearray()

    def write(piece, whole=False):
        unwritten.extend(b"".join(piece))
        rotation = rng.choice(["rename", "copy", "compress", *[None] * 9])
        end = len(unwritten) if rotation or whole else max(0, len(unwritten) - rng.randrange(40))
        with log.open("ab") as file:
            file.write(unwritten[:end])
        del unwritten[:end]
        rotated = tmp_path / f"flows.jsonl.{next(numbers)}"
        if rotation == "copy":
            shutil.copy(log, rotated)
            os.truncate(log, 0)
        elif rotation:
            log.rename(rotated)
            log.touch()
        if rotation == "compress":
            rotated.with_name(f"{rotated.name}.gz").write_bytes(gzip.compress(rotated.read_bytes()))
            rotated.unlink()

    log.touch()
    with Daemon(tmp_path, f"tail:{log}", "--idle-after", "1s") as daemon:
        kill_while_feeding(daemon, lines, write)
        write([], whole=True)
        assert_same_as_replay(daemon, expected)


@pytest.mark.xdist_group("kafka")
def test_kills_on_kafka_with_a_webhook_that_is_down(tmp_path, lines, expected, kafka):
    topic, port = kafka.topic(3), free_port()

    def write(piece):
        for partition in range(3):
            kafka.send(topic, piece[partition::3], partition)

    with Daemon(tmp_path, kafka.url(topic), "--idle-after", "5s", "--webhook", f"http://127.0.0.1:{port}") as daemon:
        kill_while_feeding(daemon, lines, write)
        with receiver(port) as hook:
            assert_same_as_replay(daemon, expected)
    events = [(request["body"]["id"], request["body"]["event"]) for request in hook.requests]
    assert events == [(event["id"], event["event"]) for event in daemon.records("incidents")] != []


@pytest.mark.xdist_group("kafka")
def test_it_outlives_a_broker_restart(tmp_path, lines, expected, kafka):
    topic, half = kafka.topic(), len(lines) // 2
    kafka.send(topic, [b"".join(lines[first : min(first + 100, half)]) for first in range(0, half, 100)])
    with Daemon(tmp_path, kafka.url(topic)).start() as daemon:
        daemon.wait(lambda: daemon.records("windows"))
        kafka.stop()
        try:
            daemon.wait(lambda: get(daemon.port, "/-/ready")[0] == 503)
            assert get(daemon.port, "/-/healthy")[0] == 200
        finally:
            kafka.start()
        kafka.send(topic, [b"".join(lines[first : first + 100]) for first in range(half, len(lines), 100)])
        assert_same_as_replay(daemon, expected)
