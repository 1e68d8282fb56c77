import numpy as np
import pytest
from scipy.stats import kstest

from curvstream import estimate_curvature
from curvstream.simulate.latent import Population, drifting
from curvstream.simulate.spaces import distance, from_tangent, translate, uniform_in_ball
from tests.graphs import surface_distances


@pytest.mark.parametrize("kappa", [-2, 0, 1e-9, 1.5])
def test_distances_follow_the_law_of_haversines_and_survive_translation(kappa):
    radius, angle = np.linspace(0, 2, 9), np.arange(9.0)
    points = from_tangent(radius[:, None] * np.c_[np.cos(angle), np.sin(angle)], kappa)
    for moved in (points, translate(points, points[5], kappa)):
        assert distance(moved[:, None], moved, kappa) == pytest.approx(
            surface_distances(kappa, radius, angle), abs=1e-7
        )


@pytest.mark.parametrize(
    ("kappa", "area"), [(0, np.square), (1, lambda r: 1 - np.cos(r)), (-1, lambda r: np.cosh(r) - 1)]
)
def test_points_are_uniform_by_area(kappa, area):
    radii = np.linalg.norm(uniform_in_ball(np.random.default_rng(0), 3000, 2, 2.5, kappa), axis=1)
    assert kstest(area(radii) / area(2.5), "uniform").pvalue > 0.01


def test_links_appear_at_the_models_rate():
    people = Population(0, -1, hosts=2000)
    points, graph = people.points(-1), people.graph().toarray()
    chance = np.exp(people.effects + people.effects[:, None] - distance(points[:, None], points, -1))
    np.fill_diagonal(chance, 0)
    assert (graph == graph.T).all()
    for band in (chance < 0.01, (chance > 0.01) & (chance < 0.3), chance > 0.3):
        assert graph[band].sum() == pytest.approx(chance[band].sum(), rel=0.04)
    assert (Population(0, -1, hosts=2000).graph().toarray() == graph).all()


def test_a_drifting_sequence_has_the_curvatures_asked_for():
    kappas = [1.0, 0.15, 1.3]
    found = [estimate_curvature(graph).kappa for graph in drifting(0, kappas, hosts=3000)]
    assert found == pytest.approx(kappas, abs=0.25)
