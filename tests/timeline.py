"""A small network of teams, and the engine's view of it, for tests that read as timelines."""

import numpy as np
import polars as pl

from curvstream.detect.results import Results
from curvstream.graph.summary import by_step, summarise
from curvstream.runtime.engine import Engine
from curvstream.settings import Settings

MONDAY, HOUR = 1_772_409_600, 3600
TEAMS, SEATS = 8, 10


def desk(team, seat):
    return f"10.1.{team}.{10 + seat}"


def server(team, number):
    return f"10.2.{team}.{1 + number}"


DESKS = [desk(team, seat) for team in range(TEAMS) for seat in range(SEATS)]
SCANNER = desk(0, 0)


def ordinary(hours, awake=lambda hour: 1.0, seed=0):
    """Each desk uses its team's three servers, and now and then one that it shares with the next team."""
    rng, frames = np.random.default_rng(seed), []
    desks = np.array(DESKS)
    servers = np.array([[server(team, number) for number in range(4)] for team in range(TEAMS)])
    for hour in range(hours):
        who = np.flatnonzero(rng.random(len(desks)) < awake(hour))
        who = np.repeat(who, rng.poisson(6, len(who)))
        number = rng.choice(4, len(who), p=[0.32, 0.32, 0.32, 0.04])
        team = (who // SEATS + (number == 3) * rng.integers(2, size=len(who))) % TEAMS
        frames.append(flows(hour, desks[who], servers[team, number]))
    return pl.concat(frames)


def flows(hour, src, dst, port=443):
    """Spread evenly over the hour."""
    src, dst = np.broadcast_arrays(np.atleast_1d(src), dst)
    time = MONDAY + hour * HOUR + np.arange(len(src)) * 0.618 % 1 * HOUR
    return pl.DataFrame({"time": time, "src": src, "dst": dst, "dst_port": np.full(len(src), port, np.int32)})


def scan(hour, source=SCANNER, port=445):
    return flows(hour, source, [*DESKS, *(f"10.9.{hour % 250}.{n}" for n in range(1, 200))], port)


def steps(*frames, **settings):
    return sorted(by_step(summarise(pl.concat(frames), Settings(**settings))).items())


def run(*frames, **settings):
    return run_steps(steps(*frames, **settings), **settings)


def run_steps(summaries, **settings):
    engine, results = Engine(Settings(**settings)), Results()
    for step, summary in summaries:
        results.extend(engine.close(step, summary))
    return results


def hours_of(records):
    """The hour in whose window each record was made."""
    return [(record["time"] - MONDAY) // HOUR - 1 for record in records]
