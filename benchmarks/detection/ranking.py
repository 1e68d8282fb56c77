"""How well the score, and each signal, ranks attacked windows above clean ones."""

import copy

import numpy as np
import polars as pl

from benchmarks.detection import cases
from curvstream import Settings
from curvstream.detect.evaluation import auc, average_precision, evaluate, marked
from curvstream.runtime.engine import WARM_UP, Engine
from curvstream.signals.catalog import Signals
from tests.timeline import run_steps

WEIGHTS = {signal.name: signal.weight for signal in Signals()}


def scored(case, window):
    """The windows that have a score, and which of them are attacked."""
    steps, labels = case
    windows = [found for found in run_steps(steps, window=window).windows if found["score"] is not None]
    return windows, marked(windows, labels)


def planted(flows, window):
    """Each scored window as it was, and three times more with an attack in it."""
    engine, rng, clean, attacked = Engine(Settings(window=window)), np.random.default_rng(1), [], []
    for number, (step, summary) in enumerate(cases.steps(flows, window)):
        rows = flows.filter(pl.col("time") // window == step)
        for attack in cases.PLANTS * (number >= WARM_UP):
            [(_, changed)] = cases.steps(cases.plant(attack, rows, rng), window)
            attacked += copy.deepcopy(engine).close(step, changed).windows
        clean += engine.close(step, summary).windows
    return attacked + clean[WARM_UP:], np.arange(len(attacked) + len(clean) - WARM_UP) < len(attacked)


def figure(runs, names, measure=auc):
    """The mean over runs, when just these signals' tail probabilities are combined. With none, flows are counted."""

    def score(window):
        tails = {name: window["signals"].get(name, {}).get("p") or 1 for name in names}
        return sum(WEIGHTS[name] / p for name, p in tails.items()) if names else window["flows"]

    return np.mean([measure(attacked, np.array(list(map(score, windows)))) for windows, attacked in runs])


def signals(data):
    """Each signal alone, and after the slash all the others without it."""
    darpa = [scored(cases.darpa(data), 1800)]
    columns = {
        "DARPA, AUC": (darpa, auc),
        "DARPA, average precision": (darpa, average_precision),
        "Planted, AUC": ([planted(*traffic) for traffic in cases.real_traffic(data)], auc),
        "Company, AUC": ([scored(cases.company(seed), cases.HOUR) for seed in cases.SEEDS], auc),
        "Bending, AUC": ([scored(cases.bending(seed), cases.DAY) for seed in cases.SEEDS], auc),
    }

    def row(title, *choices):
        return {"Signal": title} | {
            column: " / ".join(f"{figure(runs, names, measure):.3f}" for names in choices)
            for column, (runs, measure) in columns.items()
        }

    yield row("**All**", WEIGHTS)
    for name in WEIGHTS:
        yield row(f"`{name}`", [name], WEIGHTS.keys() - {name})
    yield row("Counting flows", [])


def curve():
    """Mean delay (and recall) on the company, when this share of the clean windows may alarm."""
    runs = [(run_steps(steps, window=cases.HOUR), labels) for steps, labels in map(cases.company, cases.SEEDS)]
    figures = [evaluate(results.windows, results.alerts, labels)["figures"] for results, labels in runs]
    for name in "detector", "curvature", "edge_density", "triangle_density":
        row = {"Score": f"`{name}`"}
        for points in zip(*(found[name]["curve"] for found in figures), strict=True):
            recall = sum(point["recall"] for point in points)
            hours = sum(point["recall"] * (point["delay"] or 0) for point in points) / cases.HOUR
            cell = f"{hours / recall:.1f} h ({recall / len(points):.0%})" if recall else "none found"
            row[f"{points[0]['alarm_rate']:.1%}"] = cell
        yield row


STUDIES = signals, curve
