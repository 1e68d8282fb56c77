"""The engine alone: what one window costs once its flows are summed up."""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import polars as pl

from benchmarks.speed.inputs import DAY, names, network
from curvstream import Settings
from curvstream.graph.summary import summarise
from curvstream.runtime.engine import WARM_UP, Engine

SETTINGS = Settings(window="1d")


def mesh(hosts, days):
    return [np.triu_indices(hosts, 1)] * days


def star(leaves, days):
    return [(np.arange(1, leaves + 1), np.zeros(leaves, int))] * days


def measure(shape, size, scored):
    """Warm an engine up on the shape, and time its next windows."""
    engine, seconds, summary, before = Engine(SETTINGS), [], None, None
    for day, links in enumerate(shape(*size, WARM_UP + scored)):
        if links is not before:
            spelled = names(np.arange(max(map(np.max, links)) + 1))
            times = np.linspace(0, DAY - 1, len(links[0]))
            flows = pl.DataFrame({"time": times, "src": spelled[links[0]], "dst": spelled[links[1]]})
            summary, before = summarise(flows, SETTINGS), links
        today = summary.with_columns(pl.col("step") + day, pl.col("first_ab", "first_ba", "last") + day * DAY)
        began = time.perf_counter()
        [window] = engine.close(day, today).windows
        seconds.append(time.perf_counter() - began)
    return window, seconds[WARM_UP:], resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def row(name, *case):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:  # for its own peak memory
        window, seconds, megabytes = pool.submit(measure, *case).result()
    return {
        "Graph": f"{name}: {window['hosts']:,} hosts, {window['edges']:,} links",
        "Median": f"{np.median(seconds) * 1000:,.1f} ms",
        "Slowest": f"{max(seconds) * 1000:,.1f} ms",
        "Per link": f"{np.median(seconds) / window['edges'] * 1e6:.2f} µs",
        "Peak memory": f"{megabytes:,.0f} MB",
        "Curvature": window["curvature_status"],
    }


def windows():
    """All signals of one window, after the warm-up."""
    yield row("Offices", network, (100, 400), 200)
    yield row("Offices", network, (27_000, 600_000), 8)
    yield row("Star", star, (1_000_000,), 3)


def huge():
    """The same for ten times the hosts and links."""
    yield row("Offices", network, (270_000, 6_000_000), 2)


def meshed():
    """The same for a full mesh."""
    yield row("Mesh", mesh, (5000,), 2)


STUDIES = [windows, huge, meshed]
