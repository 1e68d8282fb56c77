import gzip
import os
import shutil

import pytest

from curvstream.settings import Settings
from curvstream.sources import tail
from curvstream.sources.tail import TailSource
from tests.live import Reader

HEADER = "time,src,dst\n"


def rows(first, last):
    return "".join(f"{time},10.0.0.1,10.0.0.2\n" for time in range(first, last))


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def follow(pattern, position=None):
    return Reader(TailSource(str(pattern), Settings(idle_after=1)), position)


def rename(log):
    log.rename(f"{log}.1")


def rename_freely(log):
    log.rename(log.with_name("yesterday"))


def copy_and_truncate(log):
    shutil.copy(log, f"{log}-20270102")
    os.truncate(log, 0)


def compress(log):
    log.with_name("flows.09:00:00-10:00:00.csv.gz").write_bytes(gzip.compress(log.read_bytes()))
    log.unlink()


ROTATIONS = [rename, rename_freely, copy_and_truncate, compress]


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(tail, "LINGER", 0.01)


@pytest.fixture
def log(tmp_path):
    path = tmp_path / "flows.csv"
    path.write_text(HEADER + rows(0, 10))
    return path


@pytest.mark.parametrize("rotate", ROTATIONS)
@pytest.mark.parametrize("pattern", ["flows.csv", "flows*"])
@pytest.mark.parametrize("running", [True, False])
@pytest.mark.parametrize("size", [20, 2000])
def test_rotation_loses_nothing_and_repeats_nothing(log, rotate, pattern, running, size):
    def write_and_rotate():
        append(log, rows(size - 5, size))
        rotate(log)
        append(log, "dst;time;src\n" + "".join(f"a;{time};b\n" for time in range(size, size + 10)))

    append(log, rows(10, size - 5))
    with follow(log.with_name(pattern)) as first:
        first.take(size - 5)
        if running:
            write_and_rotate()
            first.take(size + 10)
    if not running:
        write_and_rotate()
    with follow(log.with_name(pattern), first.position) as second:
        assert sorted(first.times + second.take(0 if running else 15)) == list(range(size + 10))
    assert not first.troubles + second.troubles


def test_several_rotations_while_stopped_are_read_in_order_but_older_ones_are_not(log):
    log.with_name("flows.csv.9").write_text(HEADER + rows(900, 910))
    os.utime(log.with_name("flows.csv.9"), (0, 0))
    with follow(log) as first:
        first.take(10)
    for number in 3, 2, 1:
        log.rename(f"{log}.{number}")
        log.write_text(HEADER + rows(40 - 10 * number, 50 - 10 * number))
    log.with_name("flows-b.csv").write_text(HEADER + rows(800, 810))
    with follow(log, first.position) as second:
        assert sorted(second.take(30)) == list(range(10, 40))
    reads = [chunk for chunk in second.chunks if chunk.usable]
    assert {chunk.partition for chunk in reads} <= reads[0].awaited


def test_a_writer_may_go_on_with_a_file_that_was_moved_away(log, tmp_path):
    (tmp_path / "archive").mkdir()
    with follow(log) as reader:
        reader.take(10)
        moved = log.rename(tmp_path / "archive" / "old")
        append(moved, rows(10, 20))
        assert reader.take(20) == list(range(20))


def test_a_half_written_line_waits_for_its_end(log):
    append(log, "10,10.0.0.1,10.0.0.")
    with follow(log) as reader:
        assert len(reader.take(10)) == 10
        append(log, "25\n")
        reader.take(11)
    assert [chunk for chunk in reader.chunks if chunk.usable][-1].batch.flows.rows() == [(10, "10.0.0.1", "10.0.0.25")]


def test_a_rotated_file_need_not_end_in_a_newline(log):
    append(log, rows(10, 11).strip())
    with follow(log) as reader:
        reader.take(10)
        rename(log)
        assert reader.take(11) == list(range(11))


def test_the_hole_that_truncation_leaves_is_passed_over(log):
    with follow(log) as reader, log.open("r+") as writer:
        reader.take(10)
        writer.seek(20_000)
        os.truncate(log, 0)
        writer.write(HEADER + rows(10, 20))
        writer.flush()
        assert reader.take(20) == list(range(20))


def test_files_that_begin_with_the_same_header_are_told_apart(tmp_path):
    logs = [tmp_path / f"{name}.csv" for name in "ab"]
    with follow(tmp_path) as reader:
        for log in logs:
            log.write_text(HEADER)
        reader.take(0)
        for number, log in enumerate(logs):
            append(log, rows(10 * number, 10 * number + 10))
        assert sorted(reader.take(20)) == list(range(20))


def test_a_backlog_is_read_oldest_first_with_few_files_open(tmp_path, monkeypatch):
    monkeypatch.setattr(tail, "MAX_OPEN", 3)
    for number in range(10):
        text = (HEADER + rows(1000 * (9 - number), 1000 * (10 - number))).encode()
        (tmp_path / f"{number}.csv.gz").write_bytes(gzip.compress(text))
    with follow(tmp_path / "*.gz") as reader:
        assert sorted(reader.take(10_000)) == list(range(10_000))
    ends = [time for time in reader.times if time % 1000 == 999]
    assert ends == sorted(ends)
    with follow(tmp_path / "*.gz", reader.position) as again:
        assert again.take(0) == []


def test_a_file_that_gives_no_flows_does_not_hold_windows_open(log):
    with follow(log.with_name("*")) as reader:
        reader.take(10)

        def chatter():
            append(log.with_name("notes"), "nothing to see\n")
            return reader.chunks[-1].awaited == frozenset()

        reader.wait(chatter)


def test_it_waits_for_a_file_to_appear(tmp_path):
    with follow(tmp_path / "new" / "flows.csv") as reader:
        reader.take(0)
        assert not reader.source.connected
        (tmp_path / "new").mkdir()
        (tmp_path / "new" / "flows.csv").write_text(HEADER + rows(0, 5))
        assert reader.take(5) == list(range(5))
        assert reader.source.connected


def test_a_log_that_vanished_and_a_corrupt_archive_are_reported(log):
    with follow(log.with_name("*")) as first:
        first.take(10)
    log.unlink()
    log.with_name("cut.gz").write_bytes(gzip.compress(rows(0, 500).encode())[:-50])
    with follow(log.with_name("*"), first.position) as second:
        second.wait(lambda: sorted(second.troubles) == ["lost", "unreadable"])
    assert second.source.dropped == {"unreadable_file": 1}


def test_an_endless_line_is_rejected_and_reading_goes_on(log):
    append(log, "x" * (9 << 20) + "\n" + rows(10, 20))
    with follow(log) as reader:
        assert reader.take(20) == list(range(20))
    assert any("longer than" in str(reject) for chunk in reader.chunks for reject in chunk.batch.examples)
