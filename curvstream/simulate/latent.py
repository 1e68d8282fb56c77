"""Graphs from the latent distance model, as in the simulations of Wilkins-Reeves and McCormick."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy.sparse import csr_array

from curvstream.compiled import Floats, Ints
from curvstream.simulate.spaces import distance, from_tangent, translate, uniform_in_ball

HOSTS = 5000
DRIFT = (1.0,) * 18 + (0.15,) * 17 + (1.3,) * 15
_PAIRS_AT_ONCE = 2_000_000


class Population:
    """Hosts in clusters of uneven size and spread, each host with an effect v <= 0. Most clusters are nearly points.

    Larger populations have more clusters and less gregarious hosts, by the paper's rules.
    """

    def __init__(
        self, seed: int | Sequence[int], kappa: float, hosts: int = HOSTS, dimension: int = 3, radius: float = 2.0
    ) -> None:
        self.rng, self.kappa = np.random.default_rng(seed), kappa
        scale = hosts / HOSTS
        clusters = max(2, round(100 * np.sqrt(scale)))
        # Where space is flat or hyperbolic, midpoints are rare unless half the clusters keep to the middle.
        balls = [radius] if kappa > 0 else [radius, radius / 2]
        centres = [uniform_in_ball(self.rng, clusters // len(balls), dimension, ball, kappa) for ball in balls]
        self.centres = np.concatenate(centres)
        sizes = self.rng.multinomial(hosts, self.rng.dirichlet([2] * len(self.centres)))
        self.cluster = self.rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
        self.spread = np.sqrt(self.rng.gamma(1 / 16, 1, len(sizes)))[self.cluster, None]
        self.offsets = self.spread * self.rng.standard_normal((hosts, dimension))
        self.effects = self.rng.normal(-3 * scale, 3 * scale, hosts).clip(np.log(2 / np.sqrt(hosts)), 0)

    def points(self, kappa: float) -> Floats:
        """Each host's place at this curvature. Clusters keep their direction and distance from the origin."""
        return translate(from_tangent(self.offsets, kappa), from_tangent(self.centres, kappa)[self.cluster], kappa)

    def graph(self, kappa: float | None = None, stretch: float = 1.0) -> csr_array:
        """A new draw of the links. Stretching all distances divides the curvature by stretch^2."""
        curvature = self.kappa if kappa is None else kappa
        points = self.points(curvature)
        return self.draw(lambda i, j: stretch * distance(points[i], points[j], curvature))

    def draw(self, between: Callable[[Ints, Ints], Floats]) -> csr_array:
        """Link hosts i and j with chance exp(v_i + v_j - between(i, j))."""
        weight = np.exp(self.effects)
        return random_graph(self.rng, weight, lambda i, j: np.exp(-between(i, j)))


def random_graph(rng: np.random.Generator, weight: Floats, kernel: Callable[[Ints, Ints], Floats]) -> csr_array:
    """Link i and j with chance weight[i] weight[j] kernel(i, j). Most pairs fail on their weights alone."""
    count, links = len(weight), []
    rows = max(1, _PAIRS_AT_ONCE // count)
    for top in range(0, count, rows):
        chance = np.outer(weight[top : top + rows], weight[top:])
        pairs = np.array(np.divmod(np.flatnonzero(rng.random(chance.shape) < chance), count - top)) + top
        pairs = pairs[:, pairs[0] < pairs[1]]
        links.append(pairs[:, rng.random(pairs.shape[1]) < kernel(*pairs)])
    i, j = np.concatenate(links, axis=1)
    return csr_array((np.ones(2 * len(i), bool), (np.r_[i, j], np.r_[j, i])), shape=(count, count))


def two_views(
    seed: int | Sequence[int], kappas: tuple[float, float] = (0.5, 1.5), hosts: int = HOSTS, dimension: int = 3
) -> tuple[csr_array, csr_array]:
    """The same hosts at the same coordinates on two spheres of different size."""
    people = Population(seed, kappas[0], hosts, dimension)
    return people.graph(), people.graph(stretch=np.sqrt(kappas[0] / kappas[1]))


def adjacent_spheres(
    seed: int | Sequence[int], kappas: tuple[float, float] = (1.0, 1.5), hosts: int = HOSTS, dimension: int = 3
) -> csr_array:
    """Half the clusters on each of two spheres that touch at the poles opposite their origins."""
    people = Population(seed, kappas[0], hosts, dimension)
    points, sphere = people.points(kappas[0]), people.cluster % 2
    stretch = np.sqrt(kappas[0] / np.array(kappas))[sphere]
    to_contact = stretch * (np.pi / np.sqrt(kappas[0]) - distance(points, 0 * points, kappas[0]))

    def between(i: Ints, j: Ints) -> Floats:
        within = stretch[i] * distance(points[i], points[j], kappas[0])
        return np.asarray(np.where(sphere[i] == sphere[j], within, to_contact[i] + to_contact[j]))

    return people.draw(between)


def drifting(
    seed: int | Sequence[int], kappas: Sequence[float] = DRIFT, hosts: int = HOSTS, dimension: int = 3
) -> Iterator[csr_array]:
    """A graph for each curvature. Between graphs, every host moves half way to a new place in its cluster."""
    people = Population(seed, max(kappas), hosts, dimension)
    for kappa in kappas:
        yield people.graph(kappa)
        people.offsets = (people.offsets + people.spread * people.rng.standard_normal(people.offsets.shape)) / 2
