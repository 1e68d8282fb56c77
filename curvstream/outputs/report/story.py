"""What the page says in words: each incident as it now stands, and the facts behind the verdict."""

from bisect import bisect_right
from collections import Counter
from operator import itemgetter

from curvstream.detect.incidents import SEVERITIES
from curvstream.detect.results import Record, Results

_TROUBLE_AND_END = (("stall", "stall_over"), ("gap", "partial", "resumed"))


def incidents(results: Results) -> list[Record]:
    """Each alert with its later events folded in, oldest first. `time` stays the time of the alert."""
    found: dict[str, Record] = {alert["id"]: alert | {"resolved": None} for alert in results.alerts}
    for event in results.incidents:
        if incident := found.get(event["id"]):
            resolved = event["time"] if event["event"] == "resolve" else None
            incident |= event | {"time": incident["time"], "resolved": resolved}
    for incident in found.values():
        first, last = (bisect_right(results.windows, incident[key], key=itemgetter("end")) for key in ("onset", "time"))
        incident["statuses"] = {window["status"] for window in results.windows[first:last]}
        incident["gravity"] = SEVERITIES.index(incident["severity"])
    return list(found.values())


def ranked(found: list[Record], live: bool) -> list[Record]:
    """What to read first: in a replay the gravest; on a live page the open ones, then the latest."""
    if live:
        return sorted(found, key=lambda incident: (incident["resolved"] is None, incident["time"]), reverse=True)
    return sorted(found, key=itemgetter("gravity", "score"), reverse=True)


def facts(results: Results) -> Record:
    windows = results.windows
    statuses = Counter(window["status"] for window in windows)
    busy = [window for window in windows if window["status"] != "gap"]
    reasons = Counter(window["curvature_status"] for window in busy if window["curvature"] is None)
    return {
        "gaps": statuses["gap"],
        "thin": statuses["partial"],
        "busy": len(busy),
        "scored": sum(window["score"] is not None for window in windows),
        "most_hosts": max((window["hosts"] for window in windows), default=0),
        "most_links": max((window["edges"] for window in windows), default=0),
        "no_curvature": reasons.most_common(2),
        "trouble": _present_trouble(results.feed),
    }


def _present_trouble(feed: list[Record]) -> Record | None:
    for kinds in _TROUBLE_AND_END:
        last = next((event for event in reversed(feed) if event["kind"] in kinds), None)
        if last and last["kind"] != kinds[-1]:
            return last
    return None
