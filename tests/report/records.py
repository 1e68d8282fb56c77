"""Results written by hand, for pages that would take a long replay to reach."""

from curvstream.detect.results import Results
from tests.live import HOUR, START, incident

BLANK = {"hosts": [], "before": [], "after": [], "landmarks": [], "distances_before": None, "distances_after": None}


def window(number, start=START, curvature=0.5, p=0.5, renewed=False, **more):
    return {
        "start": start + number * HOUR,
        "end": start + (number + 1) * HOUR,
        "status": "ok",
        "flows": 100 + number % 24,
        "hosts": 20,
        "edges": 30,
        "curvature": curvature,
        "curvature_status": "too few cliques" if curvature is None else "ok",
        "curvature_interval": curvature and [curvature - 0.1, curvature + 0.1],
        "landmarks": {"renewed": renewed},
        "signals": {"curvature": {"value": curvature, "p": p}, "unheard_of": {"value": number % 7, "p": p}},
        "score": 0.3,
        "threshold": 4.0,
    } | more


def results(windows, *alerts, feed=()):
    """Each alert is some fields of one. `resolved` is the time at which it ends."""
    found = Results(windows=list(windows), feed=[{"time": START, "kind": kind, "summary": "So."} for kind in feed])
    for number, fields in enumerate(alerts):
        opened = incident(id=f"id{number}", time=START + 2 * HOUR) | {"onset": START + HOUR, "picture": BLANK} | fields
        resolved = opened.pop("resolved", None)
        found.alerts.append({key: value for key, value in opened.items() if key not in ("event", "picture")})
        found.incidents.append(opened)
        if resolved:
            found.incidents.append(found.alerts[-1] | {"event": "resolve", "time": resolved, "reason": "ended"})
    return found
