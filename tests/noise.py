"""Drives the whole detector with a made-up series in place of its signals."""

from dataclasses import dataclass

import numpy as np

from curvstream.detect.judge import Judge
from curvstream.detect.results import Results
from curvstream.graph.history import History
from curvstream.graph.links import links_of
from curvstream.graph.summary import SCHEMA
from curvstream.graph.window import Window
from curvstream.settings import Settings
from curvstream.signals.base import Evidence, Reading, Signal


@dataclass(eq=False)
class Series(Signal):
    value: float = 0.0
    name = "curvature"
    weight = 1.0
    two_sided = needs_whole = True

    def measure(self, scene):
        return Reading(self.value, self.value, 0.01, lambda: Evidence("It changed"))


def detect(values, overlap=1, false_alerts="1/90d"):
    """The results for one value an hour."""
    settings = Settings(window=f"{overlap}h", step="1h", false_alerts=false_alerts, landmarks="roles")
    history, series, results = History(3600), Series(), Results()
    links = links_of(SCHEMA.to_frame(), history)
    judge, window = Judge(signals=[series]), Window(history, np.empty(0, np.int64), links)
    for hour, series.value in enumerate(map(float, values)):
        end = (hour + 1) * 3600
        results.windows.append(judge.judge(window, end, settings, results, whole=True, warm=hour >= 8, learn=True))
    return results


def noise(kind, count, seed):
    """A series with no change in it, and how many steps its windows overlap."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=count + 3)
    if kind == "overlapping":
        return np.convolve(values, np.ones(4), "valid"), 4
    if kind == "outliers":
        gross = rng.random(len(values)) < 0.1
        values[gross] += rng.choice([-1, 1], gross.sum()) * rng.uniform(8, 50, gross.sum())
    return values[:count], 1
