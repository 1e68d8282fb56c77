from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import approx_fprime

from curvstream.geometry.distances import newton_distances
from curvstream.geometry.fit import Prior, fit_cold, fit_warm
from curvstream.geometry.landmarks import Counts
from curvstream.geometry.likelihood import evaluate, solve
from curvstream.runtime.snapshot import dump, load
from tests.graphs import scattered, surface_distances


def drawn(kappa, seed=0, count=30, pairs=400, thinning=1.0):
    links = np.triu(np.random.default_rng(seed).binomial(pairs, thinning * np.exp(-scattered(kappa, count))), 1)
    return Counts(links + links.T, np.full((count, count), pairs), np.zeros(count))


def cold(counts):
    return fit_cold(counts, newton_distances(counts)[0])


@pytest.mark.parametrize("kappa", [-3, -1e-5, 0, 1e-3, 1.2])
def test_model_distances_are_those_of_the_space(kappa):
    radius, angle, ones = np.linspace(0, 2, 7), np.arange(7.0), np.ones((7, 7))
    theta = np.r_[np.c_[radius * np.cos(angle), radius * np.sin(angle), 0 * angle].ravel(), 0, 0, kappa]
    found = evaluate(theta, ones, ones, ones, False, 1e-14)[3]
    assert found == pytest.approx(surface_distances(kappa, radius, angle), abs=1e-6)


@pytest.mark.parametrize("logistic", [False, True])
@pytest.mark.parametrize("kappa", [-2, 0, 1e-4, 0.8])
def test_derivatives_match_finite_differences(kappa, logistic):
    theta = np.r_[np.random.default_rng(0).normal(0, 0.5, 7 * 4 + 2), kappa]
    pairs = np.full((7, 7), 50.0)
    links = drawn(0, count=7, pairs=50).links.astype(float)
    _, gradient, _, distances = evaluate(theta, links, pairs, pairs, logistic, 0.05)
    assert gradient == pytest.approx(
        approx_fprime(theta, lambda t: evaluate(t, links, pairs, pairs, logistic, 0.05)[0], 1e-7), rel=1e-3, abs=1e-3
    )
    # Where the counts are just as expected, the Gauss-Newton Hessian is the true one.
    odds = np.exp(theta[-2] + np.add.outer(theta[3:-3:4], theta[3:-3:4]) - distances)
    exact = (pairs * (odds / (1 + odds) if logistic else odds), pairs, pairs, logistic, 0.05)
    expected = approx_fprime(theta, lambda t: evaluate(t, *exact)[1], 1e-7)
    assert evaluate(theta, *exact)[2] == pytest.approx(np.triu(expected), rel=1e-3, abs=1e-2)


@pytest.mark.parametrize("size", [1, 4, 7, 30])
def test_solver_matches_lapack(size):
    root = np.random.default_rng(0).normal(size=(size, size))
    whole = root @ root.T + np.eye(size)
    x, variance = solve(np.triu(root @ root.T), np.ones(size), root[0])
    assert x == pytest.approx(np.linalg.solve(whole, root[0]))
    assert variance == pytest.approx(np.linalg.inv(whole)[-1, -1])


@pytest.mark.parametrize("kappa", [-2, -0.5, 0, 0.5, 1])
def test_cold_fit_finds_curvature_dimension_and_thinning(kappa):
    fit = cold(drawn(kappa, pairs=2000, thinning=0.5))
    assert (fit.kappa, fit.offset) == pytest.approx((kappa, np.log(0.5)), abs=0.15)
    assert fit.dimension == 2
    assert fit.dispersion == pytest.approx(1, abs=0.25)


def test_standard_error_is_the_noise_between_windows():
    first = cold(drawn(0.3))
    fits = [fit_warm(drawn(0.3, seed), first) for seed in range(1, 61)]
    assert np.std([fit.kappa for fit in fits]) == pytest.approx(np.mean([fit.error for fit in fits]), rel=0.3)


def test_warm_fit_follows_a_change_of_sign_and_a_prior_holds_it_back():
    before = cold(drawn(0.6))
    assert fit_warm(drawn(-0.6), before).kappa == pytest.approx(-0.6, abs=0.2)
    held = fit_warm(drawn(-0.6), before, Prior(position=1e-4, kappa=1e-4), reference=before)
    assert held.kappa == pytest.approx(before.kappa, abs=0.01)
    assert held.positions == pytest.approx(before.positions, abs=0.01)


def test_a_saved_fit_goes_on_exactly_as_before():
    fit = cold(drawn(0.5))
    restored = load(type(fit), dump(fit))
    assert fit_warm(drawn(0.5, 1), restored).kappa == fit_warm(drawn(0.5, 1), fit).kappa
    assert cold(drawn(0.5)).kappa == fit.kappa


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("share", [0, 1, np.eye(12), np.kron(np.eye(2), np.ones((6, 6))), 1e-9])
@pytest.mark.parametrize("pairs", [0, 0.3, 1e6])
def test_degenerate_counts_give_finite_numbers(share, pairs):
    counts = replace(drawn(0, count=12), links=np.full((12, 12), pairs) * share, pairs=np.full((12, 12), pairs))
    for fit in (cold(counts), fit_warm(counts, cold(drawn(1, count=12)))):
        assert np.isfinite([fit.kappa, fit.error, fit.deviance, *fit.distances.ravel()]).all()
