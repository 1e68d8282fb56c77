"""How well a run's alerts and scores match what is known to have happened."""

from dataclasses import dataclass

import numpy as np

from curvstream.compiled import Bools, Floats
from curvstream.detect.results import Record
from curvstream.graph.history import DAY

WHOLE = "detector"
ALARM_RATES = (0.001, 0.003, 0.01, 0.03, 0.1)
_LATE_WINDOWS = 2  # after an event's end, in which an alert still counts
_NAMED = 3


@dataclass(frozen=True)
class Label:
    """An event from `start` up to `end`, or at one moment if they are equal."""

    start: float
    end: float
    kind: str = ""
    hosts: frozenset[str] = frozenset()


def evaluate(windows: list[Record], alerts: list[Record], labels: list[Label]) -> Record:
    """The figures of the whole detector and of each signal, and the outcome of each label. Times are in seconds."""
    windows = [window for window in windows if window["status"] != "gap"]
    ends, length = np.array([window["end"] for window in windows], float), windows[0]["end"] - windows[0]["start"]
    step = np.diff(ends).min(initial=length)
    positive = marked(windows, labels)
    scores = {WHOLE: np.array([-np.inf if window["score"] is None else window["score"] for window in windows])}
    for name in dict.fromkeys(name for window in windows for name in window["signals"]):
        tails = [window["signals"].get(name, {}).get("p") for window in windows]
        scores[name] = np.array([-np.inf if p is None else -np.log10(p) for p in tails])
    late, days = _LATE_WINDOWS * length, np.isfinite(scores[WHOLE]).sum() * step / DAY

    def during(times: Floats, label: Label) -> Bools:
        return np.asarray((times > label.start) & (times <= label.end + late))

    def caught(times: Floats) -> Record:
        delays = [times[own].min() - label.start for label in labels if (own := during(times, label)).any()]
        return {"recall": len(delays) / len(labels), "delay": float(np.mean(delays)) if delays else None}

    figures = {}
    for name, score in scores.items():
        times = np.array([alert["time"] for alert in alerts if name == WHOLE or name in alert["signals"]], float)
        false = int(np.sum(~np.any([during(times, label) for label in labels], axis=0)))
        clean = np.sort(score[~positive])[::-1]
        figures[name] = caught(times) | {
            "false_alerts": false,
            "false_alerts_per_30_days": float(30 * false / days) if days else None,
            "auc": auc(positive, score),
            "average_precision": average_precision(positive, score),
            "curve": [
                {"alarm_rate": rate} | caught(ends[score > clean[int(rate * len(clean))]])
                for rate in (ALARM_RATES if len(clean) else ())
            ],
        }
    times, events = np.array([alert["time"] for alert in alerts], float), []
    for label in labels:
        first = next((alerts[row] for row in np.flatnonzero(during(times, label))), None)
        named = first and label.hosts and any(entry["host"] in label.hosts for entry in first["hosts"][:_NAMED])
        events.append(
            {
                "start": label.start,
                "kind": label.kind,
                "delay": first and first["time"] - label.start,
                "named": bool(named) if label.hosts else None,
            }
        )
    return {"windows": len(windows), "labelled_windows": int(positive.sum()), "figures": figures, "events": events}


def marked(windows: list[Record], labels: list[Label]) -> Bools:
    """Which windows hold part of an event."""
    starts, ends = (np.array([window[edge] for window in windows], float) for edge in ("start", "end"))
    positive = np.zeros(len(windows), np.bool_)
    for label in labels:
        positive |= (ends > label.start) & ((starts < label.end) | (starts <= label.start))
    return positive


def auc(positive: Bools, scores: Floats) -> float | None:
    """The chance that a labelled window outscores a clean one; a tie is half."""
    clean, labelled = np.sort(scores[~positive]), scores[positive]
    if not len(clean) or not len(labelled):
        return None
    beaten = np.searchsorted(clean, labelled, "left") + np.searchsorted(clean, labelled, "right")
    return float(beaten.mean() / 2 / len(clean))


def average_precision(positive: Bools, scores: Floats) -> float | None:
    """Over the labelled windows, the mean share of labelled ones among those that score as high."""
    labelled, everyone = np.sort(scores[positive]), np.sort(scores)
    if not len(labelled):
        return None
    hits, flagged = (len(among) - np.searchsorted(among, labelled) for among in (labelled, everyone))
    return float(np.mean(hits / flagged))
