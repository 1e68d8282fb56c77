"""A pair of hosts as one integer, so that a set of links is a sorted array."""

import numpy as np

from curvstream.compiled import Bools, Ints, compiled


def pair_keys(u: Ints, v: Ints) -> Ints:
    """The same key whichever way round the hosts are."""
    keys: Ints = np.minimum(u, v)
    keys <<= 32
    keys |= np.maximum(u, v)
    return keys


def pair_ends(keys: Ints) -> tuple[Ints, Ints]:
    return keys >> 32, keys & 0xFFFFFFFF


@compiled
def renumber(keys: Ints, ids: Ints) -> Ints:
    """The keys under new host ids, which must keep the hosts' order."""
    moved = np.empty_like(keys)
    for link, key in enumerate(keys):
        moved[link] = ids[key >> 32] << 32 | ids[key & 0xFFFFFFFF]
    return moved


@compiled
def locate(keys: Ints, among: Ints) -> tuple[Ints, Bools]:
    """Where each key is or would go among others, and whether it is there. Both are sorted."""
    at, known, place = np.empty(len(keys), np.int64), np.empty(len(keys), np.bool_), 0
    for link, key in enumerate(keys):
        while place < len(among) and among[place] < key:
            place += 1
        at[link], known[link] = place, place < len(among) and among[place] == key
    return at, known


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
