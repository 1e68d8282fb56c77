"""What is alerted, how soon, and how often for nothing."""

import numpy as np

from benchmarks.detection import cases
from benchmarks.detection.ranking import WEIGHTS
from curvstream.detect.evaluation import evaluate
from curvstream.simulate.company import START
from curvstream.simulate.enterprise import simulate_enterprise
from tests.noise import detect, noise
from tests.timeline import run_steps


def outcomes(case, window, **settings):
    """What became of each event, and the number of other alerts."""
    events, others = [], 0
    for steps, labels in map(case, cases.SEEDS):
        results = run_steps(steps, window=window, **settings)
        found = evaluate(results.windows, results.alerts, labels)
        events, others = events + found["events"], others + found["figures"]["detector"]["false_alerts"]
    return events, others


def tally(events):
    delays = [event["delay"] / cases.HOUR for event in events if event["delay"] is not None]
    return {
        "Alerted": f"{len(delays)} of {len(events)}",
        "Mean delay": f"{np.mean(delays):.1f} h" if delays else "",
        "Host named": sum(bool(event["named"]) for event in events),
    }


def attacks():
    """Each kind of event, on five seeds."""
    for case, window in (cases.company, cases.HOUR), (cases.bending, cases.DAY):
        events, others = outcomes(case, window)
        for kind in dict.fromkeys(event["kind"] for event in events):
            yield {"Event": kind} | tally([event for event in events if event["kind"] == kind])
        yield {"Event": "other alerts", "Alerted": others}


def without():
    """The company's attacks, rerun with signals left out."""
    for names in [], *([name] for name in WEIGHTS), ["curvature", "drift"]:
        events, others = outcomes(cases.company, cases.HOUR, signals=[name for name in WEIGHTS if name not in names])
        title = " and ".join(f"`{name}`" for name in names) or "Nothing"
        yield {"Left out": title} | tally(events) | {"Other alerts": others}


def quiet():
    """Half a year of the company with no attack."""
    for seed in cases.SEEDS:
        flows, _ = simulate_enterprise(seed, days=180, quiet_days=180)
        alerts = run_steps(cases.steps(flows, cases.HOUR), window=cases.HOUR).alerts
        days = (f"day {(alert['time'] - START) // cases.DAY} ({alert['signals'][0]})" for alert in alerts)
        yield {"Seed": seed, "Alerts": ", ".join(days)}


def budget():
    """False alerts over those budgeted, on a series with no change in it."""
    for kind in "normal", "outliers", "overlapping":
        row = {"Noise": kind}
        for hours, windows in (200, 20_000), (90 * 24, 100_000):
            alerts = detect(*noise(kind, windows, seed=1), f"1/{hours}h").alerts
            row[f"One in {hours:,} windows"] = f"{len(alerts) * hours / windows:.2f} ({len(alerts)} alerts)"
        yield row


STUDIES = attacks, without, quiet, budget
