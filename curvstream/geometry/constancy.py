"""Is the curvature the same throughout a graph, or in several views of one network?"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, get_args

import numpy as np
from scipy.special import chdtrc

from curvstream.compiled import Floats, Ints
from curvstream.errors import InputError
from curvstream.geometry.bounds import curvature_bounds, separate_midpoints
from curvstream.geometry.choices import check_choice
from curvstream.geometry.cliques import MOST, SMALLEST
from curvstream.geometry.distances import newton_distances
from curvstream.geometry.estimate import (
    REGIONS,
    Estimate,
    Source,
    curvature_from_distances,
    estimate_curvature,
    from_fit,
)
from curvstream.geometry.fit import fit_cold, scaling
from curvstream.geometry.landmarks import host_links, weighted_counts
from curvstream.geometry.midpoint import TRIANGLE_CONSTANT, lengths, midpoint_curvature

Test = Literal["fit", "paper"]
SUBSAMPLES = 200
_FEWEST_IN_HALF = 12


@dataclass(frozen=True)
class Constancy:
    """`status` is "ok", or says why `pvalue` is None. `kappas` are those of the views or regions that were compared."""

    pvalue: float | None
    status: str
    method: Test
    kappas: list[float] = field(default_factory=list)


def constant_curvature_test(
    graph: Any,
    *other_views: Any,
    method: Test = "fit",
    min_clique: int = SMALLEST,
    max_landmarks: int = MOST,
    subsamples: int = SUBSAMPLES,
    regions: int = REGIONS,
    triangle_constant: float = TRIANGLE_CONSTANT,
    seed: int = 0,
) -> Constancy:
    """Test that all views have one curvature or, given one graph, that all its regions do.

    "fit" compares the fitted curvatures of the views, or of the graph's two halves, by Wald's test. "paper" asks how
    often the bounds from each view's best midpoint, or from the graph's best `regions`, fail to overlap in `subsamples`
    of the cliques. It is far more conservative.
    """
    check_choice("method", method, get_args(Test))
    if subsamples < 2 or regions < 2:
        raise InputError("the test needs 2 or more subsamples and 2 or more regions")
    options: dict[str, Any] = {"min_clique": min_clique, "max_landmarks": max_landmarks}
    estimates = [
        estimate_curvature(view, method, triangle_constant=triangle_constant, **options)
        for view in (graph, *other_views)
    ]
    return compare_estimates(estimates, subsamples, regions, seed)


def compare_estimates(
    estimates: Sequence[Estimate], subsamples: int = SUBSAMPLES, regions: int = REGIONS, seed: int = 0
) -> Constancy:
    """The test that suits the way in which these estimates were made."""
    method: Test = "fit" if all(estimate.method == "fit" for estimate in estimates) else "paper"
    for number, estimate in enumerate(estimates, 1):
        if estimate.kappa is None:
            return Constancy(None, f"view {number}: {estimate.status}", method)
    if method == "fit":
        return _wald(estimates) if len(estimates) > 1 else _compare_halves(estimates[0])
    rng, kappas, bounds = np.random.default_rng(seed), [], []
    for estimate in estimates:
        if estimate.source is None:
            return Constancy(None, "a distance matrix has no cliques to subsample; use the method fit", method)
        samples = subsample_distances(estimate.source, subsamples, rng)
        for found in separate_midpoints(
            estimate.distances, regions if len(estimates) == 1 else 1, estimate.triangle_constant
        ):
            kappas.append(float(np.median(midpoint_curvature(*lengths(estimate.distances, found)[:4]))))
            bounds.append(np.median(curvature_bounds(lengths(samples, found)), axis=-1))
    if len(bounds) < 2:
        return Constancy(None, "too few cliques for two separate midpoints", method)
    return Constancy(overlap_pvalue(*np.stack(bounds, axis=1)), "ok", method, kappas)


def _compare_halves(estimate: Estimate) -> Constancy:
    """Cut the landmarks in two across their longest axis, and fit each half by itself."""
    distances, counts = estimate.distances, estimate.source and estimate.source.counts
    if len(distances) < 2 * _FEWEST_IN_HALF:
        return Constancy(None, f"too few landmarks: {len(distances)}, where {2 * _FEWEST_IN_HALF} are needed", "fit")
    axis = scaling(distances, 0)[:, 0]
    cut = np.clip(np.count_nonzero(axis < 0), _FEWEST_IN_HALF, len(axis) - _FEWEST_IN_HALF)

    def fit(half: Ints, dimension: int | None) -> Estimate:
        pairs = np.ix_(half, half)
        if not counts:
            return curvature_from_distances(distances[pairs], dimension=dimension)
        own = replace(counts, links=counts.links[pairs], pairs=counts.pairs[pairs], effects=counts.effects[half])
        return from_fit(estimate, fit_cold(own, distances[pairs], dimension=dimension))

    halves = np.split(np.argsort(axis), [cut])
    # Half the landmarks can miss a dimension, which would pass for a difference in curvature.
    dimension = max(fit(half, None).dimension or 2 for half in halves)
    return _wald([fit(half, dimension) for half in halves])


def subsample_distances(source: Source, count: int, rng: np.random.Generator) -> Floats:
    """`count` one-step distance matrices, each without one random host of every clique (the paper's Algorithm 1)."""
    adjacency, cliques, whole = source.adjacency, source.landmarks, source.counts
    links, among = host_links(adjacency, cliques, cliques.hosts), adjacency[cliques.hosts][:, cliques.hosts]
    intercept = whole.effects - weighted_counts(whole.links, cliques.group, source.weights).effects
    warm, sizes, samples = newton_distances(whole)[1], np.bincount(cliques.group), []
    order = np.argsort(cliques.group, kind="stable")
    for out in order[np.cumsum(sizes) - 1 - rng.integers(sizes, size=(count, len(sizes)))]:
        left = whole.links - links[out] - links[out].T + among[out].toarray()[:, out]
        counts = weighted_counts(left, np.delete(cliques.group, out), np.delete(source.weights, out))
        counts = replace(counts, effects=counts.effects + intercept, logistic=whole.logistic)
        samples.append(newton_distances(counts, warm, tolerance=1e-4)[0])
    return np.array(samples)


def overlap_pvalue(lower: Floats, upper: Floats) -> float:
    """The paper's Algorithm 2, from the bounds of each region (rows) in each subsample (columns)."""
    least_upper, greatest_lower = np.sort(upper.min(0)), np.sort(lower.max(0))
    overlapping = int(np.count_nonzero(least_upper >= greatest_lower[::-1]))
    return min(1.0, 2 * (overlapping + 1) / (len(least_upper) + 1))


def _wald(estimates: Sequence[Estimate]) -> Constancy:
    if failed := [estimate.status for estimate in estimates if estimate.kappa is None]:
        return Constancy(None, f"in one half, {failed[0]}", "fit")
    kappas, errors = np.array([(estimate.kappa, estimate.error) for estimate in estimates]).T
    statistic = np.sum(((kappas - np.average(kappas, weights=errors**-2)) / errors) ** 2)
    return Constancy(float(chdtrc(len(kappas) - 1, statistic)), "ok", "fit", kappas.tolist())
