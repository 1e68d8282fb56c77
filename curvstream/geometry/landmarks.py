"""Landmarks are disjoint groups of hosts that stand for points of the latent space. Their links are the data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from curvstream.compiled import Bools, Floats, Ints, compiled


@dataclass(frozen=True)
class Landmarks:
    """Host `hosts[i]` belongs to landmark `group[i]`. Landmarks are numbered from 0, and none is empty."""

    hosts: Ints
    group: Ints

    @classmethod
    def of(cls, members: Sequence[Ints]) -> Self:
        sizes = np.array([len(hosts) for hosts in members], np.int64)
        return cls(np.concatenate([np.empty(0, np.int64), *members]), np.repeat(np.arange(len(sizes)), sizes))

    def __len__(self) -> int:
        return int(self.group.max(initial=-1)) + 1

    def members(self) -> list[Ints]:
        return [self.hosts[self.group == landmark] for landmark in range(len(self))]

    def select(self, wanted: Bools) -> Self:
        """The wanted landmarks, renumbered in order."""
        kept = wanted[self.group]
        return type(self)(self.hosts[kept], (np.cumsum(wanted) - 1)[self.group[kept]])


@dataclass(frozen=True)
class Counts:
    """`links[a, b]` of `pairs[a, b]` host pairs are linked, each with chance exp(effects[a] + effects[b] - distance).

    Both matrices are symmetric and may be fractional. Their diagonals count ordered pairs inside a landmark, and no
    estimate reads them. With `logistic`, expit takes the place of exp.
    """

    links: Floats
    pairs: Floats
    effects: Floats
    logistic: bool = False

    @property
    def exposure(self) -> Floats:
        """The links to expect at distance 0."""
        return np.asarray(self.pairs * np.exp(np.add.outer(self.effects, self.effects)))


def count_links(adjacency: csr_array, landmarks: Landmarks, effects: bool = True, logistic: bool = False) -> Counts:
    """Links between landmarks. Without `effects`, all hosts are taken to be equally gregarious."""
    weight = host_weights(adjacency, landmarks, logistic) if effects else np.ones(len(landmarks.hosts))
    links = _links_to(adjacency, landmarks, landmarks.hosts, landmarks.group)
    return replace(weighted_counts(links, landmarks.group, weight), logistic=logistic)


def weighted_counts(links: Floats, group: Ints, weight: Floats) -> Counts:
    """Hosts of unequal weight count as fewer, equal ones whose links have the same mean and variance."""
    total, squares = (np.bincount(group, weight**power, len(links)) for power in (1, 2))
    mean = np.divide(squares, total, out=np.ones(len(links)), where=total > 0)
    size = total / mean
    return Counts(links, np.maximum(np.outer(size, size) - np.diag(size), links), np.log(mean))


def host_weights(adjacency: csr_array, landmarks: Landmarks, logistic: bool = False) -> Floats:
    """exp(effect) of each member: its degree over the largest in its landmark.

    Under the logistic link, only peers of exactly one of the two hosts are counted, as in Rasch's conditional estimate.
    """
    degree = np.diff(adjacency.indptr)[landmarks.hosts].astype(float)
    order = np.lexsort((-degree, landmarks.group))
    leader = order[landmarks.group[order].searchsorted(landmarks.group)]
    if logistic:
        rows = adjacency[landmarks.hosts].astype(bool)
        shared = rows.multiply(rows[leader]).sum(axis=1)
        return np.asarray((degree - shared + 0.5) / (degree[leader] - shared + 0.5))
    return np.asarray(degree / np.maximum(degree[leader], 1))


def host_links(adjacency: csr_array, landmarks: Landmarks, hosts: Ints) -> Floats:
    """How many members of each landmark each of these hosts links to."""
    return np.ascontiguousarray(_links_to(adjacency, landmarks, hosts, np.arange(len(hosts))).T)


def _links_to(adjacency: csr_array, landmarks: Landmarks, hosts: Ints, columns: Ints) -> Floats:
    """Each landmark's links to these hosts, added up in the hosts' columns."""
    links = np.zeros((len(landmarks), columns.max(initial=-1) + 2))  # The last column takes all other hosts.
    column = np.full(adjacency.shape[0], links.shape[1] - 1)
    column[hosts] = columns
    _tally(adjacency.indptr, adjacency.indices, landmarks.hosts, landmarks.group, column, links)
    return links[:, :-1].copy()


@compiled
def _tally(indptr: Ints, indices: Ints, members: Ints, group: Ints, column: Ints, links: Floats) -> None:
    for member in range(len(members)):
        for at in range(indptr[members[member]], indptr[members[member] + 1]):
            links[group[member], column[indices[at]]] += 1


def lasting(counts: Counts) -> Bools:
    """Which held landmarks are still points of the space.

    A clique is complete only in the window that it was picked from, so completeness cannot be the test. A landmark
    lasts while it has links inside it, at a rate not clearly below 1.5 times its rate to the other landmarks. That
    ratio also survives a change in the amount of traffic.
    """
    exposure, inner = counts.exposure, counts.links.diagonal()
    outer_rate = (counts.links.sum(1) - inner) / np.maximum(exposure.sum(1) - exposure.diagonal(), 1e-9)
    wanted = 1.5 * outer_rate * exposure.diagonal() / 2
    return np.asarray((inner > 0) & (inner / 2 >= wanted - 2 * np.sqrt(wanted)))
