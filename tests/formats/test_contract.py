"""What every format promises."""

import bz2
import gzip
import json
import lzma
import random

import polars as pl
import pytest
import zstandard
from polars.testing import assert_frame_equal

from curvstream.errors import InputError
from curvstream.formats.decoder import Decoder
from curvstream.formats.flows import join
from curvstream.graph.summary import KEY, summarise
from curvstream.settings import Settings
from curvstream.settings.reading import FORMAT_NAMES
from tests.formats.writers import WRITERS, make_log

LOG = make_log()
# LANL's 2015 formats are recognised by their host names, which are not addresses.
NAMED = LOG.with_columns(("C" + pl.col("src", "dst").str.replace_all(".", "", literal=True)).name.keep())
NOT_LINES = ("parquet", "netflow", "goflow2/protobuf", "nfdump/array", "azure")
every_format = pytest.mark.parametrize("name", WRITERS)
line_formats = pytest.mark.parametrize("name", [name for name in WRITERS if not name.startswith(NOT_LINES)])


def written(name):
    log = NAMED if name.startswith("lanl") else LOG
    return log, WRITERS[name](log)


def assert_holds(batch, log):
    absent = {"bytes", "src_port", "dst_port"} - set(batch.flows.columns)
    assert_frame_equal(
        batch.flows.select(log.drop(absent).columns), log.drop(absent), check_dtypes=False, check_exact=True
    )


def test_every_format_has_a_writer():
    assert {name.split("/")[0] for name in WRITERS} == set(FORMAT_NAMES)


@every_format
def test_is_recognised_and_gives_the_same_windows(read, name):
    log, content = written(name)
    batch = read(content)
    assert (batch.format, batch.skipped, batch.rejected) == (name.split("/")[0], 0, 0)
    assert_holds(batch, log)
    assert name.startswith(("lanl", "hubble")) or {"bytes", "src_port", "dst_port"} <= set(batch.flows.columns)
    ours, theirs = (summarise(flows, Settings()).sort(KEY) for flows in (batch.flows, log.cast({"time": float})))
    assert ours.select(*KEY, "flows_ab", "flows_ba").equals(theirs.select(*KEY, "flows_ab", "flows_ba"))


@every_format
def test_may_be_named_given_a_site_and_cut_anywhere(read, block_size, name):
    log, content = written(name)
    block_size(len(content) // 7)
    batch = read(content, format=name.split("/")[0], site="east")
    assert_holds(batch, log)
    assert batch.flows["site"].unique().to_list() == ["east"]


@every_format
def test_may_be_compressed_and_a_short_archive_is_an_error(read, name):
    log, content = written(name)
    compress = (gzip, bz2, lzma, zstandard)[list(WRITERS).index(name) % 4].compress
    assert_holds(read(compress(content)), log)
    with pytest.raises(InputError, match="log: it is cut short"):
        read(compress(content)[:-9])


@every_format
def test_damage_is_counted_or_refused(read, name):
    log, content = written(name)
    chance = random.Random(name)
    for _ in range(4):
        damaged = bytearray(content[: chance.randrange(len(content) // 2, len(content) + 1)])
        for _ in range(5):
            damaged[chance.randrange(len(damaged))] = chance.choice(b'\0\n",{[ \xff#9')
        try:
            flows = read(bytes(damaged)).flows
        except InputError as error:
            assert "log" in str(error)
        else:
            assert (
                flows.height <= log.height + 5
                and not flows.select("time", "src", "dst").null_count().sum_horizontal()[0]
            )


@line_formats
def test_a_bad_line_is_shown_with_its_number(read, name):
    log, content = written(name)
    lines = content.split(b"\n")
    lines[149:149] = [b"", b"not a record"]
    batch = read(b"\xef\xbb\xbf" + b"\r\n".join(lines))
    assert_holds(batch, log)
    assert [(example.where.split()[-1], example.text) for example in batch.examples] == [("151", "not a record")]
    assert (batch.rejected, batch.skipped) == (1, 0)


@line_formats
def test_the_compiled_splitter_changes_nothing(read, block_size, monkeypatch, name):
    _, content = written(name)
    expected = read(content).flows
    block_size(len(content) // 3)
    monkeypatch.setattr("curvstream.formats.delimited._COMPILED_FROM", 0)
    assert read(content).flows.equals(expected)


@line_formats
def test_works_live_and_goes_on_from_saved_state(name):
    log, content = written(name)
    lines, batches, state = content.splitlines(), [], None
    for start, end in ((0, 1), (1, 7), (7, 200), (200, None)):
        decoder = Decoder(Settings(), state=state)
        batches.append(decoder.messages(lines[start:end]))
        state = json.loads(json.dumps(decoder.state))
    assert_holds(join(batches), log)
    assert join(batches).rejected == 0
