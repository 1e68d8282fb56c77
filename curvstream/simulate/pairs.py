"""Two graphs whose latent positions are related in a known way, for graph correlation."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from curvstream.compiled import Floats
from curvstream.geometry.choices import check_choice
from curvstream.simulate.latent import random_graph

# y from x in [0, 1] and an independent, uniform u.
RELATIONS: dict[str, Callable[[Floats, Floats], Floats]] = {
    "linear": lambda x, u: x,
    "exponential": lambda x, u: np.exp(x),
    "quadratic": lambda x, u: 4 * (x - 0.4) ** 2,
    "sine": lambda x, u: np.sin(4 * np.pi * x) / 2,
    "circle": lambda x, u: np.sign(u - 0.5) * np.sqrt(x * (1 - x)),
    "independent": lambda x, u: u,
}


class Pair(NamedTuple):
    a: csr_array
    b: csr_array
    x: Floats
    y: Floats


def correlated_pair(seed: int | Sequence[int], nodes: int = 500, relation: str = "linear", noise: float = 0.05) -> Pair:
    """x is Beta(1, 2) and links with chance exp(-(x - x')^2); y, with its `noise`, links with chance exp(-|y - y'|)."""
    check_choice("relation", relation, RELATIONS)
    rng = np.random.default_rng(seed)
    x = rng.beta(1, 2, nodes)
    y = RELATIONS[relation](x, rng.random(nodes)) + rng.normal(0, noise, nodes)
    a = random_graph(rng, np.ones(nodes), lambda i, j: np.exp(-((x[i] - x[j]) ** 2)))
    return Pair(a, random_graph(rng, np.ones(nodes), lambda i, j: np.exp(-np.abs(y[i] - y[j]))), x, y)
