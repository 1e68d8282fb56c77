import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from curvstream import midpoint_curvature
from curvstream.geometry.bounds import curvature_bounds, midpoint_error
from curvstream.geometry.midpoint import best_midpoints, midpoint_estimate, quadruples, truncate
from tests.graphs import scattered, surface_distances

kappas = st.one_of(st.floats(-4, 2), st.floats(-1e-6, 1e-6)).filter(lambda kappa: kappa == 0 or abs(kappa) > 1e-200)
radii, angles = st.floats(0.2, 1.0), st.floats(0.2, np.pi - 0.2)


def configuration(kappa, half_base, height, angle, stray=0.0, stray_angle=0.0):
    """dxy, dxz, dyz, dxm, dym, dzm, where the true midpoint is the origin and m lies `stray` from it."""
    d = surface_distances(
        kappa, np.array([height, half_base, half_base, stray]), np.array([angle, 0, np.pi, stray_angle])
    )
    return np.array([d[0, 1], d[0, 2], d[1, 2], d[0, 3], d[1, 3], d[2, 3]])


@given(kappas, radii, radii, angles)
@example(0.0, 1.0, 1.0, 1.0)
@example(1e-12, 1.0, 1.0, 1.0)
def test_exact_configurations_give_their_curvature(kappa, half_base, height, angle):
    assert midpoint_curvature(*configuration(kappa, half_base, height, angle)[:4]) == pytest.approx(kappa, abs=1e-6)


@given(kappas, radii, radii, angles, st.floats(0, 0.3), st.floats(0, 2 * np.pi))
def test_bounds_contain_the_curvature_whatever_the_midpoint(kappa, half_base, height, angle, stray, stray_angle):
    lower, upper = curvature_bounds(configuration(kappa, half_base, height, angle, stray, stray_angle))
    assert lower - 1e-3 <= kappa <= upper + 1e-3


@pytest.mark.parametrize("kappa", [-2, 0, 1])
def test_bounds_close_in_as_the_midpoint_gets_better(kappa):
    widths = [np.diff(curvature_bounds(configuration(kappa, 1, 1, 1.5, stray, 1)))[0] for stray in (0.05, 0.005, 0)]
    assert widths[0] > 5 * widths[1] > 0
    assert widths[2] < 1e-4


def test_distances_that_no_space_allows():
    assert midpoint_curvature(2, 2, 2, 1) == -np.inf
    assert midpoint_curvature(2, 2, 2, 5) == pytest.approx((2 * np.pi / 6) ** 2)
    assert np.isnan(midpoint_curvature([1, 1, 0, np.nan, 1], [1, 1, 0, 1, 1], [3, 2, 0, 1, 1], [1, 0, 0, 1, -1])).all()
    assert truncate(-np.inf) == -10


def test_arrays_broadcast_and_units_scale():
    unit = np.array([[1e-3], [1], [1e4]])
    found = midpoint_curvature(2 * unit, 2 * unit, 2 * unit, np.array([1.6, 1.8]) * unit)
    assert found.shape == (3, 2)
    assert found * unit**2 == pytest.approx(np.tile(found[1], (3, 1)))
    assert found[1, 0] < 0 < found[1, 1]


def test_roots_of_the_coauthorship_quadruples(data):
    rows = pd.read_csv(data / "coauthors" / "quadruples.csv")
    found = midpoint_curvature(rows["dxy"], rows["dxz"], rows["dyz"], rows["dxm"])
    assert truncate(found) == pytest.approx(truncate(rows["kappa"].to_numpy()), abs=1e-4)


def test_delta_method_matches_simulated_noise():
    sides, deviations = configuration(-0.5, 1, 1.5, 1.3)[:4], np.array([1, 2, 3, 1.5]) / 1000
    noisy = sides + deviations * np.random.default_rng(0).normal(size=(4000, 4))
    assert midpoint_error(sides, deviations**2) == pytest.approx(midpoint_curvature(*noisy.T).std(), rel=0.05)


def test_search_finds_a_planted_midpoint_and_filters_flat_triangles():
    rng = np.random.default_rng(0)
    radius, angle = np.r_[1, 1, 0, rng.uniform(0.3, 2, 20)], np.r_[0, np.pi, 0, rng.uniform(0, 2 * np.pi, 20)]
    d = surface_distances(-1, radius, angle)
    best = best_midpoints(d, 1, 1.3)
    assert best.tolist() == [[0, 1, 2]]
    fat = [x for x in range(3, 23) if sum((s := sorted([d[x, 0], d[x, 1], d[0, 1]]))[:2]) >= 1.3 * s[2]]
    assert quadruples(d, best, 1.3)[:, 0].tolist() == fat
    assert midpoint_estimate(d, 1) == pytest.approx(truncate(-1.0))


def test_pooling_works_without_an_exact_midpoint():
    assert midpoint_estimate(scattered(0.5, 80)) == pytest.approx(0.5, abs=0.1)


def test_points_on_a_line_give_no_estimate():
    assert midpoint_estimate(np.abs(np.arange(9.0) - np.arange(9.0)[:, None])) is None
    assert midpoint_estimate(np.zeros((5, 5))) is None
