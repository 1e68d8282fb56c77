"""Graphs and point sets with a known answer, built without the simulators."""

import numpy as np
from scipy.sparse import csr_array


def surface_distances(kappa, radius, angle):
    """Between points given in polar coordinates, by the law of haversines."""
    r, s, spread = radius[:, None], radius, np.sin((angle[:, None] - angle) / 2) ** 2
    if kappa == 0:
        return np.sqrt((r - s) ** 2 + 4 * r * s * spread)
    root, (sin, arcsin) = np.sqrt(abs(kappa)), (np.sin, np.arcsin) if kappa > 0 else (np.sinh, np.arcsinh)
    return 2 * arcsin(np.sqrt(sin(root * (r - s) / 2) ** 2 + sin(root * r) * sin(root * s) * spread)) / root


def scattered(kappa, count, seed=0):
    rng = np.random.default_rng(seed)
    return surface_distances(kappa, 2 * np.sqrt(rng.random(count)), rng.uniform(0, 2 * np.pi, count))


def block_graph(chance, sizes, seed=0, weight=1.0):
    """Groups of hosts that link with chance[a, b], times the two hosts' weights."""
    group = np.repeat(np.arange(len(chance)), sizes)
    chances = chance[np.ix_(group, group)] * np.outer(weight, weight)
    upper = np.triu(np.random.default_rng(seed).random(chances.shape) < chances, 1)
    return csr_array(upper | upper.T)
