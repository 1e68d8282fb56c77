"""Flows as Polars frames."""

import polars as pl

from tests import live


def office(hours=40):
    """The small network's flows, with a scan in hour 30."""
    return pl.DataFrame(live.office(hours, scans=[30]))


def at(*times):
    """One flow at each of these times."""
    return pl.DataFrame({"time": times, "src": "10.0.1.1", "dst": "10.0.0.1", "dst_port": [443] * len(times)})
