"""From cliques to all the hosts at each clique's position.

A clique holds only the most gregarious hosts of a position, and some strays from nearby. Hosts at one position spread
their links over the landmarks in the same proportions, which gathers more of them, and so more links to count.
"""

import numpy as np
from scipy.sparse import csr_array

from curvstream.compiled import Floats, Ints
from curvstream.geometry.cliques import MOST, SMALLEST, best_linked, find_cliques
from curvstream.geometry.landmarks import Landmarks, count_links, host_links, host_weights

_ROUNDS = 4
_LEAST_DEGREE = 0.15  # Of the clique members' median. A host with fewer links is hard to place and adds little.
_LEAST_RATE = 0.65  # Of the links that a host would have to its landmark if it lay exactly there.


def find_landmarks(adjacency: csr_array, min_size: int | None = None, limit: int = MOST) -> Landmarks:
    """Up to `limit` groups of hosts that share a position, grown from cliques of `min_size` or more."""
    cliques = landmarks = find_cliques(adjacency, min_size, 2 * limit)
    if len(cliques) >= SMALLEST:
        degree = np.diff(adjacency.indptr)
        hosts = np.union1d(cliques.hosts, best_linked(adjacency, _LEAST_DEGREE * np.median(degree[cliques.hosts])))
        for left in reversed(range(_ROUNDS)):
            landmarks = _reassign(adjacency, landmarks, hosts, 0 if left else _LEAST_RATE)
            if 4 * len(landmarks) < len(cliques):
                landmarks = cliques  # The graph is not made of tight groups, so the cliques are the best there is.
                break
    inner = count_links(adjacency, landmarks).links.diagonal()
    return landmarks.select(np.argsort(np.argsort(-inner, kind="stable")) < limit)


def _reassign(adjacency: csr_array, landmarks: Landmarks, hosts: Ints, least_rate: float) -> Landmarks:
    """Move each host to the landmark whose links are spread most like its own, if it links to that one enough."""
    links, group, row = host_links(adjacency, landmarks, hosts), landmarks.group, hosts.searchsorted(landmarks.hosts)
    weight, degree = host_weights(adjacency, landmarks), np.diff(adjacency.indptr)[hosts]
    total = np.bincount(group, weight)
    profile = csr_array((np.ones(len(row)), (group, np.arange(len(row))))) @ links[row]
    # Links inside a landmark were selected for. Put in their place the rate of the tighter landmarks.
    rate = np.quantile(profile.diagonal() / np.maximum(total**2 - np.bincount(group, weight**2), 1e-9), 0.75)
    np.fill_diagonal(profile, rate * total**2)
    likelihood = links @ _log_shares(profile).T
    # A member must not vote for itself.
    others = profile[group] - links[row]
    others[np.arange(len(row)), group] = rate * (total[group] - weight) ** 2
    likelihood[row, group] = (links[row] * _log_shares(others)).sum(1)

    choice = likelihood.argmax(1)
    own_weight = degree * (total / np.bincount(group, degree[row]))[choice]
    company = total[choice]
    company[row] -= weight * (choice[row] == group)
    kept = links.any(1) & (links[np.arange(len(hosts)), choice] >= least_rate * rate * own_weight * company)
    kept &= np.bincount(choice, kept)[choice] >= SMALLEST
    return Landmarks(hosts[kept], np.unique(choice[kept], return_inverse=True)[1])


def _log_shares(links: Floats) -> Floats:
    return np.asarray(np.log((links + 0.5) / (links + 0.5).sum(1, keepdims=True)))
