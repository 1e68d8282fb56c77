"""A pair of hosts as one integer, so that a set of links is a sorted array."""

import numpy as np

from curvstream.compiled import Ints, compiled


def pair_keys(u: Ints, v: Ints) -> Ints:
    """The same key whichever way round the hosts are."""
    return np.asarray(np.minimum(u, v) << 32 | np.maximum(u, v))


def pair_ends(keys: Ints) -> tuple[Ints, Ints]:
    return keys >> 32, keys & 0xFFFFFFFF


@compiled
def neighbour_lists(low: Ints, high: Ints, size: int) -> tuple[Ints, Ints]:
    """The row starts and sorted columns of the symmetric adjacency, from the ends of sorted keys."""
    starts = np.zeros(size + 1, np.int32)
    for link in range(len(low)):
        starts[low[link] + 1] += 1
        starts[high[link] + 1] += 1
    for host in range(size):
        starts[host + 1] += starts[host]
    free = starts[:-1].copy()
    columns = np.empty(2 * len(low), np.int32)
    for link in range(len(low)):
        u, v = low[link], high[link]
        columns[free[u]] = v
        columns[free[v]] = u
        free[u] += 1
        free[v] += 1
    return starts, columns
