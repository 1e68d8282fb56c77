"""A host's usual peers as a short vector, so that the likeness of two hosts is a dot product.

Each peer adds a fixed random pattern of signs, weighted by how regular the link is and how few others share it.
"""

import numpy as np

from curvstream.compiled import Bools, Floats, Ints, compiled
from curvstream.graph.history import History
from curvstream.graph.numbering import AHEAD, prefetch

WIDTH = 64
_MINOR = 0.05  # a link in a smaller share of a host's steps says little about it
_BITS = (1 << (np.arange(32) ^ 7)).astype(np.uint32)  # each byte's highest first


def peer_profiles(history: History, wanted: Bools) -> tuple[Floats, Ints]:
    """Unit vectors for the wanted hosts, and each host's row among them. Row 0, for all others, is zero."""
    rows = np.cumsum(wanted, dtype=np.int64) * wanted
    total = max(history.total(), 1)
    rarity = np.log1p(history.seen.sum() / total / (history.degree / total + 1)).astype(np.float32)
    profiles = np.zeros((np.count_nonzero(wanted) + 1, WIDTH), np.float32)
    _add_peers(history.keys, history.weights, history.seen, rarity, history.hosts.serial, rows, profiles)
    return unit(profiles), rows


def audience_profiles(history: History, wanted: Bools, profiles: Floats, rows: Ints) -> tuple[Floats, Ints]:
    """Like `peer_profiles`, but the mean direction of the profiles of each wanted host's peers."""
    own_rows = np.cumsum(wanted, dtype=np.int64) * wanted
    audiences = np.zeros((np.count_nonzero(wanted) + 1, WIDTH), np.float32)
    _add_profiles(history.keys, history.weights, history.seen, profiles, rows, own_rows, audiences)
    return unit(audiences), own_rows


def unit(vectors: Floats) -> Floats:
    """Scale rows to length 1, in place. Zero rows stay."""
    vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None] + np.float32(1e-12)
    return vectors


@compiled
def likeness(left: Floats, left_rows: Ints, right: Floats, right_rows: Ints) -> Floats:
    """Dot products of the rows named pair by pair."""
    products = np.empty(len(left_rows), np.float32)
    for pair in range(len(left_rows)):
        u, v, product = left[left_rows[pair]], right[right_rows[pair]], np.float32(0)
        for axis in range(WIDTH):
            product += u[axis] * v[axis]
        products[pair] = product
    return products


@compiled
def scramble(number: int) -> np.uint64:
    """SplitMix64: 64 bits that look random, and are the same on every machine."""
    bits = (np.uint64(number) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@compiled
def _fetch_ahead(vectors: Floats, rows: Ints, keys: Ints, link: int) -> None:
    """The higher hosts of sorted links come in no order, and a large network's vectors do not fit the cache."""
    row = rows[keys[min(link + AHEAD, len(keys) - 1)] & 0xFFFFFFFF]
    for axis in range(0, WIDTH + 1, 16):
        prefetch(vectors, row * WIDTH + axis)


@compiled
def _add_peers(
    keys: Ints, weights: Floats, seen: Floats, rarity: Floats, serial: Ints, rows: Ints, out: Floats
) -> None:
    for link in range(len(keys)):
        _fetch_ahead(out, rows, keys, link)
        low, high = keys[link] >> 32, keys[link] & 0xFFFFFFFF
        for host, peer in ((low, high), (high, low)):
            if rows[host] and weights[link] > _MINOR * seen[host]:
                profile, weight, bits = out[rows[host]], weights[link] * rarity[peer], scramble(serial[peer])
                for start in (0, 32):  # in halves, which are as wide as the floats, for vector instructions
                    half = np.uint32(bits >> np.uint64(start))
                    for axis in range(32):
                        profile[np.uint64(start + axis)] += weight if np.uint32(half & _BITS[axis]) else -weight


@compiled
def _add_profiles(
    keys: Ints, weights: Floats, seen: Floats, profiles: Floats, rows: Ints, own_rows: Ints, out: Floats
) -> None:
    for link in range(len(keys)):
        _fetch_ahead(profiles, rows, keys, link)
        low, high = keys[link] >> 32, keys[link] & 0xFFFFFFFF
        for host, peer in ((low, high), (high, low)):
            if own_rows[host] and rows[peer] and weights[link] > _MINOR * seen[peer]:
                audience, profile, weight = out[own_rows[host]], profiles[rows[peer]], weights[link]
                for axis in range(WIDTH):
                    audience[axis] += weight * profile[axis]
