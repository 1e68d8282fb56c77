"""Says which landmarks moved closer or apart, and which of their hosts did it."""

import numpy as np

from curvstream.signals.base import Evidence, Scene, plural

_HOSTS = 10


def explain_movement(scene: Scene, opening: str) -> Evidence:
    window, survey = scene.window, scene.survey
    if survey.usual is None or survey.counts is None or survey.distances is None:
        return Evidence(opening)
    deviations, members, links = survey.usual.deviations(survey.counts), survey.landmarks.members(), window.links
    # The pair that moved furthest, among those whose links bear it out.
    a, b = np.unravel_index((deviations * (survey.usual.distances - survey.distances)).argmax(), deviations.shape)
    closer = deviations[a, b] > 0
    groups = " and ".join(
        f"{window.name(hosts[window.history.seen[hosts].argmax()])} ({plural(len(hosts), 'host')})"
        for hosts in (members[a], members[b])
    )
    sentence = (
        f"{opening}: the groups of {groups} moved {'closer' if closer else 'apart'},"
        f" from distance {survey.usual.distances[a, b]:.1f} to {survey.distances[a, b]:.1f}"
    )
    hosts = np.concatenate([members[a], members[b]])
    touching = np.flatnonzero(links.new & (np.isin(links.src, hosts) | np.isin(links.dst, hosts)))
    touching = touching[np.argsort(~scene.novelty.odd[touching], kind="stable")]
    if closer:
        ends = np.concatenate([links.src[touching], links.dst[touching]])
        change = np.bincount(ends, np.tile(1 + 9 * scene.novelty.odd[touching], 2), window.size)[hosts]
        reason = "is in a group that moved closer to another, and made new links"
    else:
        change = window.history.degree[hosts] / np.maximum(window.history.seen[hosts], 1) - window.degree[hosts]
        reason = "is in a group that moved away from another, and lost links"
    ranked = hosts[np.argsort(-change, kind="stable")[: min(_HOSTS, max(np.count_nonzero(change > 0), 1))]]
    own = touching[np.isin(links.src[touching], ranked) | np.isin(links.dst[touching], ranked)]
    return Evidence(sentence, dict.fromkeys(ranked.tolist(), reason), own if closer else own[:0])
