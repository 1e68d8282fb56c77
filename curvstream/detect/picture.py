"""The part of the graph that an incident touches, as it usually is and as it is now, for the report to draw."""

import numpy as np

from curvstream.detect.finding import Finding
from curvstream.detect.results import Record
from curvstream.graph.pairs import pair_ends, pair_keys
from curvstream.signals.base import Scene

_HOSTS = 8
_SUSPECT_LINKS = 40
_USUAL_LINKS = 6  # per host


def picture(scene: Scene, finding: Finding) -> Record:
    window, survey, history = scene.window, scene.survey, scene.window.history
    focus = finding.listed[:_HOSTS]
    low, high = pair_ends(history.keys)
    usual = [np.empty(0, int)]
    for host in focus:
        own = np.flatnonzero(((low == host) | (high == host)) & (history.weights > 0))
        usual.append(own[np.argsort(-history.weights[own], kind="stable")[:_USUAL_LINKS]])
    before = history.keys[np.unique(np.concatenate(usual))]
    suspect = window.links[finding.links[:_SUSPECT_LINKS]]
    still = np.setdiff1d(before[np.isin(before, window.keys)], pair_keys(suspect.src, suspect.dst))
    hosts = np.unique(np.concatenate([focus, *pair_ends(before), suspect.src, suspect.dst]))
    landmark = dict(zip(survey.landmarks.hosts.tolist(), survey.landmarks.group.tolist(), strict=True))

    def named(src: int, dst: int, **more: bool) -> Record:
        return {"src": window.name(src), "dst": window.name(dst), **more}

    return {
        "hosts": [
            {"host": window.name(h), "landmark": landmark.get(h), "blamed": bool(h in focus)} for h in hosts.tolist()
        ],
        "before": [named(*pair) for pair in zip(*pair_ends(before), strict=True)],
        "after": [named(*pair, suspect=False) for pair in zip(*pair_ends(still), strict=True)]
        + [named(*pair, suspect=True) for pair in zip(suspect.src, suspect.dst, strict=True)],
        "landmarks": [{"host": window.name(hosts[0]), "size": len(hosts)} for hosts in survey.landmarks.members()],
        "distances_before": survey.usual.distances.round(2).tolist() if survey.usual else None,
        "distances_after": survey.distances.round(2).tolist() if survey.distances is not None else None,
    }
