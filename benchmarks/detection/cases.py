"""Logs with a known truth."""

import re
from functools import cache

import numpy as np
import polars as pl

from curvstream import Settings
from curvstream.detect.evaluation import Label
from curvstream.simulate.enterprise import simulate_enterprise
from curvstream.simulate.scenarios import drifting
from curvstream.sources.files import read_flows
from tests import timeline

HOUR, DAY = 3600, 86400
SEEDS = range(1, 6)


def steps(flows, window):
    flows = flows.with_columns(pl.col("time").cast(pl.Float64), pl.col("^.*_port$").cast(pl.Int32))
    return timeline.steps(flows, window=window)


def labelled(table):
    return [Label(start, end, kind, frozenset((hosts or "").split())) for start, end, kind, hosts in table.rows()]


@cache
def company(seed):
    flows, labels = simulate_enterprise(seed)
    return steps(flows, HOUR), labelled(labels)


def bending(seed):
    """Daily graphs whose latent curvature changes twice, all cut to one size so that counting links tells nothing."""
    tables, _ = drifting(seed)
    days = tables["flows"].sample(fraction=1, shuffle=True, seed=seed).with_columns(day=pl.col("time") // DAY)
    flows = days.group_by("day").head(days["day"].value_counts()["count"].min())
    return steps(flows, DAY), labelled(tables["labels"])


def darpa(data):
    """Half an hour with 50 attack flows or more counts as attacked."""
    path = data / "darpa1998/darpa.csv.gz"
    log = pl.read_csv(path, has_header=False, new_columns=["src", "dst", "time", "attack"])
    log = log.with_columns(pl.col("time").str.to_datetime("%m/%d/%Y-%H:%M", strict=False).dt.epoch("s")).drop_nulls()
    halves = log.filter(pl.col("attack") != "-").group_by(pl.col("time") // 1800 * 1800).len()
    return steps(log, 1800), [Label(start, start + 1800) for start in halves.filter(pl.col("len") >= 50)["time"]]


def real_traffic(data):
    """Logs with no known attack, each with its window. Cisco's files hold an hour each, with no times inside it."""
    for batch in 6, 7, 8:
        files = (data / "cisco-g22").glob(f"out2022_{batch}_*")
        hours = []
        for hour, file in enumerate(sorted(files, key=lambda file: list(map(int, re.findall(r"\d+", file.name))))):
            rows = pl.read_csv(file, separator="\t", has_header=False, infer_schema=False, columns=[1, 2])
            time = pl.Series(HOUR * (hour + np.arange(len(rows)) / len(rows)))
            hours.append(rows.select(time=time, src=pl.nth(0), dst=pl.nth(1)))
        yield pl.concat(hours), HOUR
    batches = read_flows(data / "lanl2015/flows-first-1M.csv.bz2", Settings(format="lanl2015"))
    flows = pl.concat(batch.flows.select("time", "src", "dst") for batch in batches)
    yield flows.filter(pl.col("time") < 7 * HOUR), HOUR // 4


def probe(clients, servers, rng):
    """One client tries 50 others."""
    return rng.choice(clients, 1).repeat(50), rng.choice(clients, 50)


def spread(clients, servers, rng):
    """Sixty clients each try six others."""
    return rng.choice(clients, 60).repeat(6), rng.choice(clients, 360)


def stray(clients, servers, rng):
    """Two hundred clients each reach a server picked at random, as when a firewall's rules are lost."""
    return rng.choice(clients, 200), rng.choice(servers, 200)


def plant(attack, rows, rng):
    src, dst = attack(*(rows[end].unique().sort().to_numpy() for end in ("src", "dst")), rng)
    added = pl.DataFrame({"time": rng.choice(rows["time"], len(src)), "src": list(src), "dst": list(dst)})
    return pl.concat([rows, added])


PLANTS = probe, spread, stray
