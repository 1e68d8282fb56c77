"""The curvature of one graph or one distance matrix."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from curvstream.compiled import Floats, Ints
from curvstream.errors import InputError
from curvstream.geometry.bounds import Region, curvature_bounds, local_curvatures, midpoint_error
from curvstream.geometry.choices import check_choice
from curvstream.geometry.cliques import MOST, SMALLEST, find_cliques
from curvstream.geometry.distances import converged_distances, newton_distances, start_distances, variances
from curvstream.geometry.fit import FEWEST_LANDMARKS, Fit, fit_cold, fit_distances
from curvstream.geometry.graphs import as_graph
from curvstream.geometry.landmarks import Counts, Landmarks, count_links, host_weights
from curvstream.geometry.midpoint import (
    POOLED_MIDPOINTS,
    TRIANGLE_CONSTANT,
    best_midpoints,
    lengths,
    midpoint_curvature,
    quadruples,
)
from curvstream.geometry.settling import find_landmarks

Method = Literal["fit", "pooled", "paper"]
Link = Literal["exp", "expit"]
Z_95 = 1.96
REGIONS = 3
MOST_LANDMARKS = 256
MOST_POINTS = 2000
_FITTED_POINTS = 100
# Both were set by simulation, for the coverage of the interval and the level of the constant-curvature test.
_FEW_LANDMARKS = 20
_MODEL_ERROR = 0.05  # Of the curvature. Landmarks are not quite points, which no amount of links averages out.


@dataclass(frozen=True)
class Source:
    """What a graph's distances were estimated from."""

    adjacency: csr_array
    landmarks: Landmarks
    weights: Floats
    counts: Counts


@dataclass(frozen=True)
class Estimate:
    """`status` is "ok", or says why `kappa` is None. `kappa` is not truncated, and a midpoint method may give -inf."""

    kappa: float | None
    status: str
    method: Method
    error: float | None = None  # The standard error, where there is one.
    dimension: int | None = None  # Of the latent space, as chosen by the fit.
    landmarks: list[NDArray[Any]] = field(default_factory=list, repr=False)  # The names of each one's hosts.
    distances: Floats = field(default_factory=lambda: np.empty((0, 0)), repr=False)
    source: Source | None = field(default=None, repr=False)
    midpoints: int = field(default=POOLED_MIDPOINTS, repr=False)
    triangle_constant: float = field(default=TRIANGLE_CONSTANT, repr=False)

    @property
    def interval(self) -> tuple[float, float] | None:
        """The 95% confidence interval."""
        if self.kappa is None or self.error is None:
            return None
        return self.kappa - Z_95 * self.error, self.kappa + Z_95 * self.error

    @cached_property
    def regions(self) -> list[Region]:
        """Local curvatures, at the three best midpoints that share no landmark."""
        return local_curvatures(self.distances, REGIONS, self.triangle_constant)

    @cached_property
    def bounds(self) -> tuple[float, float] | None:
        """The curvatures that the inexact midpoints would allow if the distances were exact: the median bounds."""
        if not len(self.quadruples):
            return None
        lower, upper = np.median(curvature_bounds(lengths(self.distances, self.quadruples)), axis=1).tolist()
        return lower, upper

    @cached_property
    def quadruples(self) -> Ints:
        """Rows (x, y, z, m) of landmarks: the fat triangles at the best midpoints."""
        count = 1 if self.method == "paper" else self.midpoints
        best = best_midpoints(self.distances, count, self.triangle_constant)
        return quadruples(self.distances, best, self.triangle_constant)


def estimate_curvature(
    graph: Any,
    method: Method = "fit",
    *,
    min_clique: int = SMALLEST,
    max_landmarks: int = MOST,
    exact_seconds: float | None = None,
    effects: bool = True,
    link: Link = "exp",
    converge: bool = False,
    dimension: int | None = None,
    midpoints: int = POOLED_MIDPOINTS,
    triangle_constant: float = TRIANGLE_CONSTANT,
) -> Estimate:
    """The curvature of the space in which hosts link with chance exp(v_i + v_j - distance).

    `graph` is a sparse or dense adjacency matrix, an igraph graph, or a table with a row for each link. The methods
    are "paper", the median at the best midpoint between cliques (Wilkins-Reeves and McCormick); "pooled", the median
    over the best `midpoints`; and "fit", which places all landmarks in one space and is by far the most precise.

    `exact_seconds` lists all maximal cliques, within that time. `effects=False` fixes every v at 0. `converge` repeats
    the Newton step. `dimension` is chosen from the data unless given.

    >>> from curvstream.simulate.latent import Population
    >>> round(estimate_curvature(Population(seed=1, kappa=-1).graph()).kappa)
    -1
    """
    _check(method, dimension, midpoints, triangle_constant)
    check_choice("link", link, get_args(Link))
    if min_clique < 3 or not 4 <= max_landmarks <= MOST_LANDMARKS:
        raise InputError(f"the least clique size must be 3 or more, and the most landmarks 4 to {MOST_LANDMARKS}")
    graph, logistic = as_graph(graph), link == "expit"
    if exact_seconds is not None:
        from curvstream.geometry.exact import exact_cliques

        landmarks = exact_cliques(graph.adjacency, min_clique, max_landmarks, exact_seconds)
    elif method == "paper" or logistic or not effects:  # Settling rests on the exp link with effects.
        landmarks = find_cliques(graph.adjacency, min_clique, max_landmarks)
    else:
        landmarks = find_landmarks(graph.adjacency, min_clique, max_landmarks)
    counts = count_links(graph.adjacency, landmarks, effects, logistic)
    labels = graph.labels
    found = Estimate(None, "ok", method, landmarks=[labels[hosts] for hosts in landmarks.members()])
    if obstacle := _obstacle(counts, min_clique, FEWEST_LANDMARKS if method == "fit" or logistic else 4):
        return replace(found, status=obstacle)
    if logistic:
        counts = _with_intercept(counts, dimension)
    distances = converged_distances(counts) if converge else newton_distances(counts)[0]
    weights = host_weights(graph.adjacency, landmarks, logistic) if effects else np.ones(len(landmarks.hosts))
    source = Source(graph.adjacency, landmarks, weights, counts)
    found = replace(found, source=source, distances=distances, midpoints=midpoints, triangle_constant=triangle_constant)
    if method == "fit":
        return from_fit(found, fit_cold(counts, distances, dimension=dimension))
    return _from_midpoints(found, variances(counts, distances))


def curvature_from_distances(
    matrix: ArrayLike,
    method: Method | None = None,
    *,
    dimension: int | None = None,
    midpoints: int = POOLED_MIDPOINTS,
    triangle_constant: float = TRIANGLE_CONSTANT,
) -> Estimate:
    """The curvature of the space that these distances come from, by the methods of `estimate_curvature`.

    The default is "fit", or "paper" for fewer than 10 points. The fit uses up to 100 of the points, evenly spread.
    """
    distances = _distance_matrix(matrix)
    method = method or ("fit" if len(distances) >= 10 else "paper")
    _check(method, dimension, midpoints, triangle_constant)
    fewest = FEWEST_LANDMARKS if method == "fit" else 4
    if len(distances) < fewest:
        raise InputError(f"the distance matrix has {len(distances)} points, and {method!r} needs {fewest} or more")
    found = Estimate(None, "ok", method, distances=distances, midpoints=midpoints, triangle_constant=triangle_constant)
    if method != "fit":
        return _from_midpoints(found, None)
    used = np.linspace(0, len(distances) - 1, min(len(distances), _FITTED_POINTS)).astype(int)
    some = distances[np.ix_(used, used)]
    if not len(best_midpoints(some, 1, 1.01)):
        return replace(found, status="the points lie on one line, which fits any curvature")
    fit, unit = fit_distances(some, dimension)
    return replace(found, kappa=fit.kappa / unit**2, error=fit.error / unit**2, dimension=fit.dimension)


def from_fit(found: Estimate, fit: Fit) -> Estimate:
    """The likelihood takes the landmarks and the dimension as given, so its error is too small, most so with few."""
    widening = 1 + (_FEW_LANDMARKS / len(fit.positions)) ** 2
    error = float(np.hypot(widening * fit.error, _MODEL_ERROR * fit.kappa))
    return replace(found, kappa=fit.kappa, error=error, dimension=fit.dimension)


def _from_midpoints(found: Estimate, variance: Floats | None) -> Estimate:
    used = found.quadruples
    if not len(used):
        return replace(found, status=f"no triangle is fat enough for a triangle constant of {found.triangle_constant}")
    sides = lengths(found.distances, used)[:4]
    kappa = float(np.median(midpoint_curvature(*sides)))
    if variance is None or np.isinf(kappa):
        return replace(found, kappa=kappa)
    # The triangles share distances and biases, so their median is taken to be no surer than a typical one of them.
    errors = np.nan_to_num(midpoint_error(sides, lengths(variance, used)[:4]), nan=np.inf, posinf=np.inf)
    error = float(np.median(errors))
    return replace(found, kappa=kappa, error=error if np.isfinite(error) else None)


def _obstacle(counts: Counts, min_clique: int, fewest: int) -> str | None:
    count = len(counts.links)
    if count < fewest:
        cliques = f"too few cliques: {count} disjoint" if count else "no cliques"
        return f"{cliques} of {min_clique} or more hosts, where {fewest} are needed"
    if 2 * np.count_nonzero(np.triu(counts.links, 1)) <= count:
        return f"too few links between the {count} cliques to measure their distances"
    if np.triu(counts.links, 1).sum() > 0.98 * np.triu(counts.pairs, 1).sum():
        return f"the {count} cliques are almost fully linked, so they all lie at one point"
    return None


def _with_intercept(counts: Counts, dimension: int | None) -> Counts:
    """The expit link leaves the log-odds at distance 0 open. Start from the closest pair's, and let a fit find them."""
    lowest = start_distances(replace(counts, effects=counts.effects + 3))[np.triu_indices(len(counts.links), 1)].min()
    counts = replace(counts, effects=counts.effects + 3 - lowest / 2 + 0.25)
    offset = fit_cold(counts, start_distances(counts), dimension=dimension).offset
    return replace(counts, effects=counts.effects + offset / 2)


def _check(method: str, dimension: int | None, midpoints: int, triangle_constant: float) -> None:
    check_choice("method", method, get_args(Method))
    if dimension is not None and not 2 <= dimension <= 16:
        raise InputError(f"the dimension must be 2 to 16, not {dimension}")
    if midpoints < 1 or not 1 <= triangle_constant < 2:
        raise InputError("the number of midpoints must be 1 or more, and the triangle constant from 1 to below 2")


def _distance_matrix(matrix: ArrayLike) -> Floats:
    try:
        distances = np.array(matrix, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"a distance matrix must hold only numbers: {error}") from None
    if distances.ndim != 2 or distances.shape[0] != distances.shape[1]:
        raise InputError(f"a distance matrix must be square, not of shape {distances.shape}")
    if len(distances) > MOST_POINTS:
        raise InputError(f"the distance matrix has {len(distances)} points; take a sample of {MOST_POINTS} or fewer")

    def refuse(faulty: NDArray[np.bool_], fault: str) -> None:
        for i, j in np.argwhere(faulty)[:1]:
            raise InputError(f"the distance matrix {fault}: row {i + 1}, column {j + 1} holds {distances[i, j]:g}")

    refuse(~np.isfinite(distances), "has a missing or infinite entry")
    rounding = 1e-6 * distances.max(initial=0)
    refuse(distances < -rounding, "has a negative entry")
    refuse(np.abs(distances - distances.T) > rounding, "is not symmetric")
    refuse(np.diag(distances.diagonal() > 100 * rounding), "is not 0 on its diagonal")
    np.fill_diagonal(distances, 0)
    return np.asarray(np.maximum(distances + distances.T, 0) / 2)
