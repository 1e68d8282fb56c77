"""Landmarks for graphs without cliques. A role is a group of hosts with nearly the same peers."""

import numpy as np
from scipy.sparse import csr_array

from curvstream.compiled import Floats, Ints, compiled
from curvstream.geometry.fit import FEWEST_LANDMARKS
from curvstream.geometry.landmarks import Counts, Landmarks
from curvstream.geometry.profiles import peer_profiles, unit
from curvstream.graph.history import History

MOST = 40
_ALIKE = 0.75  # the cosine that makes a member
_DISTINCT = 0.6  # a host nearer than this to a role starts no other
_LARGE = 4
_FEW = 3  # roles, below which there is no geometry to speak of
_SAMPLE = 2000
_REGULAR = 0.05  # the share of steps that a member is seen in
_CROWD = 10.0  # a shared peer with this many peers is half a link
_WORTH = 5.0  # the most independent links that the ties between two roles stand for


def find_roles(history: History) -> Landmarks:
    """Up to MOST roles among the regular hosts, the largest first."""
    regular = (history.seen > _REGULAR * history.total()) & (history.degree > 1.5 * history.seen) & ~history.outside
    hosts, profiles = np.flatnonzero(regular), peer_profiles(history, regular)[0][1:]
    sample = profiles[:: len(hosts) // _SAMPLE + 1]
    cosines = sample @ sample.T
    alike, free = cosines > _ALIKE, np.ones(len(sample), np.bool_)
    centres: list[Floats] = []
    support = alike.sum(1)
    while len(centres) < MOST and free.any():
        seed = np.argmax(support * free)
        if support[seed] < 2:
            break
        centres.append(sample[alike[seed]].sum(0))
        taken = free & (cosines[seed] > _DISTINCT)
        free &= ~taken
        support -= alike[taken].sum(0)
    if not centres:
        return Landmarks.of([])
    fit = profiles @ unit(np.array(centres)).T
    member = fit.max(1) > _ALIKE
    roles = Landmarks(hosts[member], fit.argmax(1)[member])
    sizes = np.bincount(roles.group, minlength=len(centres))
    # The smallest roles are mostly noise, so they serve only where there are few others.
    roles = roles.select(sizes >= (_LARGE if np.count_nonzero(sizes >= _LARGE) >= MOST // 3 else 2))
    return (
        _divided(roles, profiles[hosts.searchsorted(roles.hosts)]) if _FEW <= len(roles) < FEWEST_LANDMARKS else roles
    )


def _divided(roles: Landmarks, profiles: Floats) -> Landmarks:
    """A small network has too few roles for a fit, so the largest are cut in two where their members differ most."""
    group = roles.group.copy()
    for new in range(len(roles), 2 * FEWEST_LANDMARKS):
        members = np.flatnonzero(group == np.bincount(group).argmax())
        if len(members) < _LARGE:
            break
        centred = profiles[members] - profiles[members].mean(0)
        axis = np.linalg.eigh(centred.T @ centred)[1][:, -1]
        group[members[np.argsort(centred @ axis, kind="stable")[len(members) // 2 :]]] = new
    return Landmarks(roles.hosts, group)


def count_role_links(adjacency: csr_array, roles: Landmarks) -> Counts:
    """Two hosts are linked if they talk, or in part if they share a peer: the less, the more others share it.

    Only members that are in the window count, so that a night or a weekend thins the pairs and not the rate.
    An entry below 1 is a link's chance, and gives the counts to expect.
    """
    role = np.full(adjacency.shape[0], -1)
    role[roles.hosts] = roles.group
    ties, present = _ties(adjacency.indptr, adjacency.indices, adjacency.data, role, len(roles))
    pairs = np.outer(present, present)
    return Counts(-pairs * np.expm1(-ties / np.maximum(pairs, 1)), pairs, np.zeros(len(roles)))


def discounted(counts: Counts) -> Counts:
    """The same rates with less weight. A shared peer ties many pairs at once, so large counts overstate evidence."""
    weight = 1 / (1 + counts.links / _WORTH)
    return Counts(counts.links * weight, counts.pairs * weight, counts.effects)


@compiled
def _ties(starts: Ints, columns: Ints, chances: Floats, role: Ints, count: int) -> tuple[Floats, Floats]:
    ties, peers, met = np.zeros((count, count)), np.zeros(count), np.empty(count, np.int64)
    present = np.zeros(count)
    for host in range(len(role)):
        kinds, degree = 0, 0.0
        for at in range(starts[host], starts[host + 1]):
            other = role[columns[at]]
            degree += chances[at]
            if other >= 0 and chances[at] > 0:
                if peers[other] == 0:
                    met[kinds] = other
                    kinds += 1
                peers[other] += chances[at]
        if role[host] >= 0:
            present[role[host]] += min(degree, 1.0)
        weight = 1 / (1 + (degree / _CROWD) ** 2)
        for a in met[:kinds]:
            if role[host] >= 0:
                ties[role[host], a] += peers[a]
            for b in met[:kinds]:
                ties[a, b] += weight * peers[a] * peers[b]
        for a in met[:kinds]:
            peers[a] = 0
    return ties, present
