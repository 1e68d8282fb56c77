"""What the page draws: the windows as columns, and the stretches of time to shade."""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import groupby, pairwise
from operator import itemgetter
from statistics import median

from curvstream.detect.monitor import REMARKABLE
from curvstream.detect.results import Record
from curvstream.outputs.report.glossary import SIGNALS


def timeline(windows: list[Record], incidents: list[Record]) -> Record | None:
    if not windows:
        return None
    ends = [window["end"] for window in windows]
    step = min((later - end for end, later in pairwise(ends)), default=ends[0] - windows[0]["start"])
    intervals = [window["curvature_interval"] or (None, None) for window in windows]
    seen = {name for window in windows for name in window["signals"]}
    names = [name for name in SIGNALS if name in seen] + sorted(seen - SIGNALS.keys())
    signals = {name: [window["signals"].get(name, {}) for window in windows] for name in names}
    return {
        "step": step,
        "end": ends,
        "status": [window["status"] for window in windows],
        "reason": [window["curvature_status"] for window in windows],
        **{key: [window[key] for window in windows] for key in ("flows", "hosts", "edges")},
        **{key: _short(window[key] for window in windows) for key in ("score", "threshold", "curvature")},
        "low": _short(low for low, _ in intervals),
        "high": _short(high for _, high in intervals),
        "level": _short(_levels(windows, incidents)),
        "signals": {
            name: {key: _short(reading.get(key) for reading in readings) for key in ("value", "p")}
            for name, readings in signals.items()
        },
        "stretches": _stretches(windows, step),
        "incidents": [
            {key: incident[key] for key in ("id", "onset", "time")} | {"until": incident["resolved"] or ends[-1]}
            for incident in incidents
        ],
    }


def _short(values: Iterable[float | None]) -> list[float | None]:
    return [value and float(f"{value:.4g}") for value in values]


def _stretches(windows: list[Record], step: int) -> list[Record]:
    """Runs of windows that are not `ok`. Each reaches to the next run, as a very long gap is not written out."""
    starts = [(status, next(run)["end"] - step) for status, run in groupby(windows, itemgetter("status"))]
    runs = pairwise([*starts, ("", windows[-1]["end"])])
    return [{"status": status, "from": start, "to": end} for (status, start), (_, end) in runs if status != "ok"]


def _levels(windows: list[Record], incidents: list[Record]) -> list[float | None]:
    """The median curvature between the detector's own changepoints, and between renewals of the landmarks."""
    cuts = {0, len(windows)} | {at for at, window in enumerate(windows) if window["landmarks"]["renewed"]}
    for incident in incidents:
        if incident["kind"] == "shift" and "curvature" in incident["signals"]:
            first = bisect_right(windows, incident["onset"], key=itemgetter("end"))
            cuts.add(first)
            if incident.get("reason") == "ended":
                during = range(first, bisect_right(windows, incident["resolved"], key=itemgetter("end")))
                odd = (at for at in during if (windows[at]["signals"]["curvature"]["p"] or 1) < REMARKABLE)
                cuts.add(max(odd, default=first - 1) + 1)
    levels: list[float | None] = []
    for start, end in pairwise(sorted(cuts)):
        values = [window["curvature"] for window in windows[start:end]]
        level = median([value for value in values if value is not None] or [0])
        levels += [None if value is None else level for value in values]
    return levels
