import bz2
import gzip
import io
import json
import lzma
import random
from pathlib import Path

import pytest
import zstandard
from typer.testing import CliRunner

from curvstream.cli import app
from curvstream.errors import InputError
from curvstream.formats.tables import read_table
from curvstream.settings import Settings
from curvstream.sources.files import find_files, read_flows
from tests.formats.writers import WRITERS, make_log


def test_folders_and_globs_give_each_log_once(tmp_path):
    names = ["a/1.csv", "a/b/2.csv.gz", "z/conn.01:00:00-02:00:00.log.gz", "z/conn.log", "z/vpc.log"]
    for name in [
        *names,
        "a/.hidden",
        "a/README.md",
        "a/_SUCCESS",
        "out/windows.jsonl",
        "z/dns.log",
        "z/x509.01:00:00-02:00:00.log.gz",
    ]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("2 1 eni" if "vpc" in name else "#separator")
    (tmp_path / "a/loop").symlink_to(tmp_path)
    assert find_files([tmp_path, f"{tmp_path}/a/*.csv"]) == [tmp_path / name for name in names]
    with pytest.raises(InputError, match="no such file"):
        find_files([tmp_path / "*.none"])


@pytest.mark.parametrize("name", ["csv", "parquet", "netflow/v9"])
def test_standard_input(read, monkeypatch, name):
    content = gzip.compress(WRITERS[name](make_log()))
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(content))))
    assert read(Path("-")).flows.height == 300


@pytest.mark.parametrize("codec", [gzip, bz2, lzma, zstandard])
def test_archives_run_together_are_read_to_the_end(read, codec):
    assert read(codec.compress(b"time,src,dst\n1,a,b\n") + codec.compress(b"2,a,b\n")).flows.height == 2


def test_parallel_bz2_reports_progress_and_damage(read, tmp_path, monkeypatch):
    monkeypatch.setattr("curvstream.formats.streams._PARALLEL_FROM", 0)
    archive = bz2.compress(WRITERS["csv"](make_log(10_000)), 1)
    (path := tmp_path / "log.bz2").write_bytes(archive)
    steps = []
    assert sum(batch.flows.height for batch in read_flows(path, Settings(), steps.append)) == 10_000
    assert sum(steps) == len(archive)
    chance = random.Random(0)
    for end in (len(archive) - 1, len(archive) - 10, len(archive) - 11, *chance.sample(range(20, len(archive)), 5)):
        for damaged in (archive[:end], archive[: end - 5] + bytes([archive[end - 5] ^ 4]) + archive[end - 4 :]):
            with pytest.raises(InputError, match="cut short or corrupt"):
                read(damaged)


@pytest.mark.parametrize("pack", [bytes, zstandard.compress])
def test_a_line_past_the_limit_is_refused(read, pack):
    with pytest.raises(InputError, match="longer than the limit of 8 MiB"):
        read(pack(b"time,src,dst\n1,a,b\n" + b"x" * (9 << 20) + b"\n2,a,b\n"))


def test_a_block_of_very_short_lines_is_read_in_parts(tmp_path, monkeypatch):
    monkeypatch.setattr("curvstream.formats.lines._MAX_LINES", 1000)
    (path := tmp_path / "log").write_text("time,src,dst\n" + "1,a,b\n" * 5000)
    sizes = [batch.flows.height for batch in read_flows(path, Settings())]
    assert sum(sizes) == 5000 and max(sizes) < 1100


def test_an_empty_file_has_no_flows(read):
    assert read("").flows.is_empty() and read("time,src,dst").flows.is_empty()


def test_inspect(tmp_path):
    path = tmp_path / "log.csv"
    rows = "".join(
        f"{time},10.0.0.1,{('::ffff:10.0.0.2', '010.000.000.002')[time % 2]}\n" for time in range(0, 9 * 3600, 99)
    )
    path.write_text(f"time,src,dst\n{rows}\x1b[2J,a,b\n")
    found = json.loads(CliRunner().invoke(app, ["inspect", str(path), "--json"]).stdout)
    assert list(found.items())[:9] == [
        *{"format": "csv", "flows": 328, "skipped": 0, "rejected": 1, "hosts": 2, "first": 0, "last": 32373}.items(),
        *{"suggested_window": "15m", "landmarks": "none"}.items(),
    ]
    text = CliRunner().invoke(app, ["inspect", str(path)]).stdout
    assert "line 330: the time cannot be read" in text and "\x1b" not in text


@pytest.mark.parametrize(
    "text",
    [
        "src,dst,weight\na,b,1\nc d,e,2.5\n",
        "\ufeffEdges of the network;;\r\n;;\r\n Src ; Dst ;Weight;\r\na;b;1;\r\n\r\nc d;e;2,5;\r\n",
        'Exported by me, on a Monday, late\n# note\n"src","dst","weight"\n"a","b","1"\n"c d","e","2.5"\n',
        'src dst  weight\na   b    1\n"c d" e  2.5',
    ],
)
def test_tables_are_as_forgiving_as_logs(tmp_path, text):
    (path := tmp_path / "edges").write_text(text)
    table = read_table(path)
    assert table.looks_headed and table.find("source", "src") == 0 and table.find("time") is None
    assert (table.body().text(0).to_list(), table.body().numbers(2).to_list()) == (["a", "c d"], [1, 2.5])


@pytest.mark.parametrize(
    ("text", "rows"),
    [("2024-01-01 10:00\n", [("2024-01-01 10:00",)]), (",a,b\na,0,1\n", [(None, "a", "b"), ("a", "0", "1")])],
)
def test_tables_of_odd_shapes(tmp_path, text, rows):
    (path := tmp_path / "table").write_text(text)
    assert read_table(path).cells.rows() == rows


def test_a_table_names_the_line_of_a_bad_cell(tmp_path):
    (path := tmp_path / "labels").write_text("2024-01-01 00:00,1\n\n2024-01-02 00:00,\n2024-01-03 00:00,x\n")
    table = read_table(path)
    assert not table.looks_headed and table.times(0, Settings())[0] == 1704067200
    with pytest.raises(InputError, match="line 4: column 2 should hold a number, not 'x'"):
        table.numbers(1, optional=True)


def test_inspect_finds_roles_that_no_single_hour_shows(tmp_path):
    CliRunner().invoke(app, ["simulate", "enterprise", "--days", "7", "--out", str(tmp_path)])
    found = json.loads(CliRunner().invoke(app, ["inspect", str(tmp_path / "flows.csv"), "--json"]).stdout)
    assert (found["suggested_window"], found["landmarks"]) == ("1h", "roles")
