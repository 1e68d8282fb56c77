from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest
from scipy.sparse.csgraph import floyd_warshall
from scipy.special import expit
from scipy.stats import binom

from benchmarks.papers import baselines
from curvstream.geometry import distances as module
from curvstream.geometry.distances import (
    FARTHEST,
    PSEUDO_COUNT,
    Multipliers,
    converged_distances,
    nearest_metric,
    newton_distances,
    newton_problem,
    start_distances,
    variances,
)
from curvstream.geometry.landmarks import Counts
from tests.graphs import scattered

CLARABEL = {"solver": "CLARABEL", "tol_gap_abs": 1e-11, "tol_gap_rel": 1e-11, "tol_feas": 1e-11}


def drawn(case="ordinary", count=14, seed=0):
    rng = np.random.default_rng(seed)
    size, effects = rng.integers(4, 15, count), -rng.uniform(0, 0.3, count) * (case != "full")
    pairs = np.outer(size, size)
    links = rng.binomial(pairs, np.exp(effects + effects[:, None] - scattered(-1, count, seed))).astype(float)
    odd = rng.random(links.shape) < 0.3
    if case == "unlinked":
        links[odd] = 0
    elif case == "full":
        links[odd] = pairs[odd]
    elif case == "disconnected":
        links[: count // 2, count // 2 :] = 0
    elif case == "fractional":
        links, pairs = links / 7.3, pairs / 7.3
    links = np.triu(links, 1)
    return Counts(links + links.T, pairs.astype(float), effects, logistic=case == "expit")


@pytest.mark.parametrize("case", ["ordinary", "unlinked", "full", "disconnected", "fractional", "expit"])
@pytest.mark.parametrize(("count", "seed"), [(5, 0), (14, 1), (24, 2)])
def test_newton_step_matches_a_general_solver(case, count, seed):
    counts = drawn(case, count, seed)
    expected = baselines.nearest_metric(*newton_problem(counts, start_distances(counts)), **CLARABEL)
    assert newton_distances(counts)[0] == pytest.approx(expected, abs=1e-4)


def test_optimality_conditions_hold_where_weights_differ_too_much_for_a_general_solver():
    counts = drawn("full", 20)
    counts = replace(counts, links=counts.links * 300, pairs=counts.pairs * 300)
    target, weight = newton_problem(counts, start_distances(counts))
    d, found = newton_distances(counts)
    (i, j, k), force = found.triangles.T, np.zeros((20, 20))
    for a, b, sign in ((i, j, -1), (i, k, 1), (j, k, 1)):
        np.add.at(force, (a, b), sign * found.values)
    assert np.triu(target + (force + force.T) / weight, 1) == pytest.approx(np.triu(d, 1), abs=1e-5)
    assert d[i, j] == pytest.approx(d[i, k] + d[k, j], abs=1e-5)
    assert (d[:, None] - d[:, :, None] - d).max() < 1e-5
    assert found.values.min() > 0


def test_both_bounds_on_distances_bind():
    rng = np.random.default_rng(0)
    target, weight = (x + x.T for x in (rng.uniform(-8, 22, (9, 9)), rng.uniform(0.1, 5, (9, 9))))
    target[0, 1] = target[1, 0] = -500
    found = nearest_metric(target, weight)[0]
    assert found == pytest.approx(baselines.nearest_metric(target, weight, **CLARABEL), abs=1e-4)
    assert (found[0, 1], found.max()) == pytest.approx((0, FARTHEST), abs=1e-4)


@pytest.mark.parametrize("case", ["ordinary", "expit"])
def test_quadratic_is_the_taylor_series_of_the_binomial_likelihood(case, monkeypatch):
    monkeypatch.setattr(module, "PSEUDO_COUNT", 0)
    counts, at, h = drawn(case), scattered(0, 14) + 0.3, 1e-4
    link = expit if counts.logistic else np.exp
    below, middle, above = (
        binom.logpmf(counts.links, counts.pairs, link(counts.effects + counts.effects[:, None] - d))
        for d in (at - h, at, at + h)
    )
    target, weight = newton_problem(counts, at)
    assert weight == pytest.approx((2 * middle - above - below) / h**2, rel=1e-3, abs=1e-3)
    assert weight * (target - at) == pytest.approx((above - below) / (2 * h), rel=1e-3, abs=1e-3)


def test_start_is_the_shortest_path_through_the_link_rates():
    counts = drawn("unlinked")
    rate = (counts.links + PSEUDO_COUNT) / (counts.pairs + 2 * PSEUDO_COUNT)
    direct = np.maximum(counts.effects + counts.effects[:, None] - np.log(rate), 0.02)
    assert start_distances(counts) == pytest.approx(floyd_warshall(direct))


@pytest.mark.parametrize("other", [14, 9, 20])
def test_any_warm_start_gives_the_same_distances(other):
    warm = newton_distances(drawn(count=other, seed=5))[1]
    assert len(warm.values)
    assert newton_distances(drawn(), warm)[0] == pytest.approx(newton_distances(drawn())[0], abs=1e-4)


def test_own_multipliers_solve_the_problem_in_one_round(monkeypatch):
    expected, warm = newton_distances(drawn())
    monkeypatch.setattr(module, "_SWEEPS", [6])
    assert newton_distances(drawn(), warm)[0] == pytest.approx(expected, abs=1e-4)
    assert newton_distances(drawn(), Multipliers())[0] != pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("case", ["ordinary", "unlinked", "full"])
def test_repeated_steps_reach_the_maximum_likelihood(case):
    counts, upper = drawn(case, 9), np.triu_indices(9, 1)
    links, gaps = counts.links[upper] + PSEUDO_COUNT, (counts.pairs - counts.links)[upper] + PSEUDO_COUNT
    effects = (counts.effects + counts.effects[:, None])[upper]
    best = baselines.best_metric(9, lambda d: links @ d - gaps @ cp.log(1 - cp.exp(effects - d)), solver="CLARABEL")
    assert converged_distances(counts) == pytest.approx(best, abs=2e-3)


@pytest.mark.parametrize("logistic", [False, True])
def test_variance_of_a_distance_matches_simulation(logistic):
    counts = replace(drawn(count=2), pairs=np.full((2, 2), 2000.0), effects=np.zeros(2), logistic=logistic)
    rates = np.random.default_rng(0).binomial(2000, (expit if logistic else np.exp)(-1.0), 5000) / 2000
    spread = np.var(np.log(rates / (1 - rates) if logistic else rates))
    assert variances(counts, np.ones((2, 2)))[0, 1] == pytest.approx(spread, rel=0.06)
