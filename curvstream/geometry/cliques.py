"""Disjoint cliques, grown greedily with bounded work: listing them all can take minutes on 5,000 hosts."""

import numpy as np
from scipy.sparse import csr_array

from curvstream.compiled import Ints, compiled
from curvstream.geometry.landmarks import Landmarks

SMALLEST = 4
MOST = 64
_CANDIDATES = 8192  # Their links take 8 MB as bits.
_WORK = 200_000_000  # Words of those bits that one pass may compare.


def find_cliques(adjacency: csr_array, min_size: int | None = None, limit: int = MOST) -> Landmarks:
    """The `limit` largest disjoint cliques found, largest first, among the 8,192 best-linked hosts.

    `adjacency` is symmetric, with no diagonal. Without `min_size`, any clique of 4 or more may serve.
    """
    min_size = min_size or SMALLEST
    hosts = best_linked(adjacency, min_size - 1)
    place = np.full(adjacency.shape[0], -1)
    place[hosts] = np.arange(len(hosts))
    bits = _link_bits(adjacency.indptr, adjacency.indices, hosts, place)
    degree = np.bitwise_count(bits).sum(1, dtype=np.int64)
    # A trial in which cliques may overlap ranks the seeds, so that a small clique cannot break up a large one.
    _, trial = _grow(bits, degree, np.arange(len(hosts)), min_size, False)
    seeds = np.argsort(-trial, kind="stable")[: np.count_nonzero(trial)]
    owner, size = _grow(bits, degree, seeds, min_size, True)
    founders = np.flatnonzero(owner == np.arange(len(hosts)))
    largest = founders[np.argsort(-size[founders], kind="stable")[:limit]]
    return Landmarks.of([np.sort(hosts[owner == seed]) for seed in largest])


def best_linked(adjacency: csr_array, min_degree: float) -> Ints:
    """A bounded number of the hosts with that many links, best linked first."""
    degree = np.diff(adjacency.indptr)
    hosts = np.flatnonzero(degree >= min_degree)
    return hosts[np.argsort(-degree[hosts], kind="stable")[:_CANDIDATES]]


@compiled
def _link_bits(indptr: Ints, indices: Ints, hosts: Ints, place: Ints) -> Ints:
    bits = np.zeros((len(hosts), (len(hosts) + 63) // 64), np.uint64)
    for row in range(len(hosts)):
        for at in range(indptr[hosts[row]], indptr[hosts[row] + 1]):
            column = place[indices[at]]
            if column >= 0 and column != row:
                bits[row, column >> 6] |= np.uint64(1) << np.uint64(column & 63)
    return bits


@compiled
def _ones(word: np.uint64) -> int:
    """The compiler turns this into the processor's bit count."""
    word -= (word >> np.uint64(1)) & np.uint64(0x5555555555555555)
    word = (word & np.uint64(0x3333333333333333)) + ((word >> np.uint64(2)) & np.uint64(0x3333333333333333))
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56))  # type: ignore[return-value]


@compiled
def _grow(bits: Ints, degree: Ints, seeds: Ints, min_size: int, disjoint: bool) -> tuple[Ints, Ints]:
    """From each seed that no clique holds yet, keep adding the common neighbour most like the seed.

    Returns each host's seed (or -1), and the size of the largest clique that it was in.
    """
    count, words = bits.shape
    owner, size = np.empty(count, np.int64), np.zeros(count, np.int64)
    owner[:] = -1
    pool, members, likeness = np.empty(count, np.int64), np.empty(count, np.int64), np.empty(count)
    work = 0
    for seed in seeds:
        if owner[seed] >= 0 or work > _WORK:
            continue
        left = 0
        for word in range(words):
            rest = bits[seed, word]
            while rest:
                below = rest - np.uint64(1)
                host = word * 64 + _ones(~rest & below)
                rest &= below
                if disjoint and owner[host] >= 0:
                    continue
                shared = 0
                for at in range(words):
                    shared += _ones(bits[seed, at] & bits[host, at])
                work += words
                if shared >= min_size - 2:
                    pool[left], likeness[host] = host, shared / np.sqrt(degree[host])
                    left += 1
        found, best = 0, seed
        while best >= 0:
            members[found] = last = best
            found += 1
            kept, best = 0, -1
            work += left
            for host in pool[:left]:
                if bits[last, host >> 6] >> np.uint64(host & 63) & np.uint64(1):
                    pool[kept] = host
                    kept += 1
                    if best < 0 or likeness[host] > likeness[best]:
                        best = host
            left = kept
        if found >= min_size:
            for host in members[:found]:
                owner[host], size[host] = seed, max(size[host], found)
    return owner, size
