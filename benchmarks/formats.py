"""Times the reading of every format, beside Polars' bare read of the same columns.

Run from the project's root: python -m benchmarks.formats [--rows N] [FORMAT...]
"""

import argparse
import tempfile
import time
from pathlib import Path

import polars as pl

from curvstream.formats.decoder import Decoder
from curvstream.formats.netflow import Collector
from curvstream.formats.records import document_level
from curvstream.formats.streams import HEAD
from curvstream.settings import Settings
from curvstream.sources.files import read_flows
from tests.formats.writers import WRITERS, datagrams, make_log


def best_of(repeats, work):
    def once():
        began = time.perf_counter()
        work()
        return time.perf_counter() - began

    return min(once() for _ in range(repeats))


def bare_read(path, name):
    """Polars alone, told where the columns are and what types they have. It parses no date and checks nothing."""
    with path.open("rb") as file:
        head = file.read(HEAD) + file.readline(HEAD)
    if name == "parquet":
        return lambda: pl.read_parquet(path)
    if name.startswith("netflow") or name.endswith("protobuf"):
        return None
    if name == "azure":
        schema = pl.read_json(path).schema
        tuples = pl.col("records").explode().struct["flowRecords"]
        for key in ("flows", "flowGroups", "flowTuples"):
            tuples = tuples.struct[key].explode()
        return lambda: pl.read_json(path, schema=schema).select(tuples.str.split_exact(",", 12))
    if name == "aws-vpc/cloudwatch":
        return lambda: pl.read_ndjson(path, schema={"message": pl.String}).select(pl.all().str.split_exact(" ", 10))
    if document_level(head) is not None:
        schema = pl.read_json(path).schema
        return lambda: pl.read_json(path, schema=schema)
    decoder = Decoder(Settings(format=name.split("/")[0]))
    decoder.lines(head)
    layout = decoder.layout
    places = [place for places in layout.places.values() for place in places]
    if not layout.separator:
        used = {place[0] for place in places}
        schema = {key: kind for key, kind in pl.read_ndjson(head).schema.items() if key in used}
        return lambda: pl.read_ndjson(path, schema=schema)
    options = {"separator": layout.separator, "has_header": False, "columns": sorted({int(at) for (at,) in places})}
    options |= {"comment_prefix": "#"} if name == "zeek" else {"skip_rows": 1}
    return lambda: pl.read_csv(path, ignore_errors=name == "nfdump/summary", **options)


def files(log, names, repeats):
    print("| Format | Million flows/s | Polars' bare read | Ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name in names:
            path = Path(folder, "log")
            path.write_bytes(WRITERS[name](log))
            settings = Settings(format=name.split("/")[0])

            def read(path=path, settings=settings):
                assert sum(batch.flows.height for batch in read_flows(path, settings)) == log.height

            bare = bare_read(path, name)
            turns = [(best_of(1, read), best_of(1, bare or list)) for _ in range(repeats)]
            ours, theirs = (log.height / min(times) / 1e6 for times in zip(*turns, strict=True))
            print(f"| `{name}` | {ours:.1f} |", f"{theirs:.1f} | {ours / theirs:.2f} |" if bare else "| |", flush=True)


def sockets(log, repeats):
    import netflume

    print("\n| Datagrams, 1,000 at a time | Million flows/s | netflume | Ratio |\n|---|---|---|---|")
    for protocol in ("v5", "v9", "ipfix"):
        sent = [("192.0.2.1", arrival, payload) for arrival, payload in datagrams(log, protocol)]

        def decode(sent=sent):
            collector = Collector(Settings())
            batches = (collector.decode(sent[start : start + 1000]) for start in range(0, len(sent), 1000))
            assert sum(batch.flows.height for batch in batches) == log.height

        def peer(some=sent[:2000]):
            decoder = netflume.Decoder()
            return sum(len(decoder.decode(payload, exporter).flows) for exporter, _, payload in some)

        ours, theirs = log.height / best_of(repeats, decode) / 1e6, peer() / best_of(repeats, peer) / 1e6
        print(f"| {protocol} | {ours:.1f} | {theirs:.2f} | {ours / theirs:.0f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="FORMAT", help=f"any of: udp, {', '.join(WRITERS)}")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    log = make_log(arguments.rows, hosts=27_000, seconds=max(arguments.rows // 200, 1))
    chosen = arguments.names or [*WRITERS, "udp"]
    files(log, [name for name in chosen if name != "udp"], arguments.repeats)
    if "udp" in chosen:
        sockets(log, arguments.repeats)
