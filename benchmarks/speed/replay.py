"""Replays of LANL-format logs, beside pandas merely reading three columns and counting each window's links."""

import bz2
import gzip
import shutil

from benchmarks.speed.inputs import write_log
from benchmarks.speed.process import curvstream, python

# Rows, hosts, links a day, days.
SMALL = 20_000, 100, 400, 10
USUAL = 4_000_000, 2700, 40_000, 10
LARGE = 40_000_000, 27_000, 400_000, 10
ONE_DAY = 40_000_000, 27_000, 400_000, 1

PANDAS = """
import sys, pandas
flows = pandas.read_csv(sys.argv[1], header=None, usecols=[0, 2, 3])
flows.groupby([flows[0] // 86400, 2, 3]).size()
"""
REPLAY = "import sys, curvstream; curvstream.replay(sys.argv[1], window='1d').windows"
FRAMES = """
import sys, polars, curvstream
detector = curvstream.Detector(curvstream.Settings(window="1d"))
flows = polars.scan_csv(sys.argv[1], has_header=False).select(
    time=polars.nth(0), src=polars.nth(2), dst=polars.nth(3)
)
for frame in flows.collect_batches(chunk_size=200_000):
    detector.feed(frame)
detector.flush()
"""


def log(scratch, size):
    return write_log(scratch / f"lanl-{'-'.join(map(str, size))}.csv", *size)


def replayed(scratch, *words, **options):
    return curvstream("replay", *words, "--window", "1d", "--out", scratch / "out", **options)


def beside_pandas(scratch, size, path):
    ours, theirs = replayed(scratch, path), python("-c", PANDAS, path)
    return {
        "Input": describe(size, path),
        "`replay`": str(ours),
        "Rows a second": f"{size[0] / ours.seconds:,.0f}",
        "pandas": str(theirs),
        "Times as fast": f"{theirs.seconds / ours.seconds:.1f}",
    }


def describe(size, path):
    rows, hosts, links, days = size
    packing = "" if path.suffix == ".csv" else f", {path.suffix[1:]}"
    return f"{rows:,} rows, {hosts:,} hosts, {links:,} links a day, {days} d{packing}"


def startup(scratch):
    """Commands that should feel instant."""
    yield {"Command": "`--help`", "Cost": str(curvstream("--help", repeats=5))}
    yield {"Command": "`replay` of 20,000 rows", "Cost": str(replayed(scratch, log(scratch, SMALL), repeats=3))}


def sizes(scratch):
    """The command at a small and a usual size, with daily windows, detection and report."""
    for size in SMALL, USUAL:
        yield beside_pandas(scratch, size, log(scratch, size))


def large(scratch):
    """The same at ten times the usual size."""
    yield beside_pandas(scratch, LARGE, log(scratch, LARGE))


def dense(scratch):
    """As many rows in one day, which is nearer LANL's 175 million."""
    yield beside_pandas(scratch, ONE_DAY, log(scratch, ONE_DAY))


def memory(scratch):
    """Peak memory as the rows grow tenfold on one network."""
    for rows in 4_000_000, 40_000_000:
        size = (rows, *LARGE[1:])
        yield {"Rows": f"{rows:,}", "`replay`": str(replayed(scratch, log(scratch, size)))}


def compressed(scratch):
    """The usual log, compressed."""
    for suffix, codec in (".gz", gzip), (".bz2", bz2):
        path = log(scratch, USUAL).with_suffix(f".csv{suffix}")
        if not path.exists():
            with log(scratch, USUAL).open("rb") as plain, codec.open(scratch / "part", "wb", 6) as packed:
                shutil.copyfileobj(plain, packed)
            (scratch / "part").rename(path)
        yield beside_pandas(scratch, USUAL, path)


def interfaces(scratch):
    """The other ways to the same windows."""
    from distributed import LocalCluster

    saved, everywhere = scratch / "summaries.parquet", "127.0.0.1:0"
    for size in SMALL, USUAL, LARGE:
        path = log(scratch, size)
        row = {
            "Rows": f"{size[0]:,}",
            "`replay()`": python("-c", REPLAY, path),
            "`Detector.feed`": python("-c", FRAMES, path),
            "`--save-summaries`": replayed(scratch, path, "--save-summaries", saved),
            "From summaries": replayed(scratch, saved),
        }
        with LocalCluster(
            host="127.0.0.1", n_workers=1, dashboard_address=everywhere, worker_dashboard_address=everywhere
        ) as dask:
            row["`--cluster`, one worker"] = replayed(scratch, path, "--cluster", dask.scheduler_address)
        yield {name: str(cell) for name, cell in row.items()}


STUDIES = [startup, sizes, large, dense, memory, compressed, interfaces]
