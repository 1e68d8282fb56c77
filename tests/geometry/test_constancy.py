import numpy as np
import pytest

from curvstream import constant_curvature_test, estimate_curvature
from curvstream.geometry.constancy import overlap_pvalue, subsample_distances
from curvstream.geometry.distances import newton_distances
from curvstream.geometry.landmarks import Landmarks, count_links
from curvstream.simulate.latent import Population, adjacent_spheres, two_views
from tests.graphs import block_graph, scattered


def test_views_of_different_curvature_are_told_apart():
    test = constant_curvature_test(*two_views(1, hosts=3000))
    assert test.pvalue < 1e-3
    assert test.kappas == pytest.approx([0.5, 1.5], abs=0.3)


def test_adjacent_spheres_are_told_apart():
    assert constant_curvature_test(adjacent_spheres(1)).pvalue < 0.05


def test_true_nulls_are_seldom_rejected():
    views = [[people.graph(), people.graph()] for people in (Population(n, n % 3 - 1, 2500) for n in range(12))]
    assert sum(constant_curvature_test(*pair).pvalue < 0.05 for pair in views) <= 2
    assert sum(constant_curvature_test(pair[0]).pvalue < 0.05 for pair in views) <= 2


def test_the_papers_test_on_large_cliques():
    def view(kappa, seed):
        return block_graph(np.exp(-scattered(kappa, 30) - 0.1 * (1 - np.eye(30))), 50, seed)

    options = {"method": "paper", "subsamples": 100, "max_landmarks": 30}
    assert constant_curvature_test(view(1.5, 0), view(-1, 1), **options).pvalue < 0.05
    alone = constant_curvature_test(view(0.5, 0), **options)
    assert alone.pvalue > 0.05
    assert len(alone.kappas) == 3


def test_a_subsample_is_the_estimate_without_one_host_of_each_clique():
    graph = block_graph(np.exp(-scattered(0, 4, seed=3) - 1 + np.eye(4)), 4)
    source = estimate_curvature(graph, "paper", effects=False, triangle_constant=1).source
    members = source.landmarks.members()
    possible = [
        newton_distances(count_links(graph, Landmarks.of(list(map(np.delete, members, out))), effects=False))[0]
        for out in np.ndindex(*map(len, members))
    ]
    samples = subsample_distances(source, 20, np.random.default_rng(0))
    assert np.abs(samples[:, None] - possible).max((2, 3)).min(1).max() < 1e-3
    assert samples.std(0).max() > 0.05


def test_pvalue_is_twice_the_share_of_overlap():
    noise = np.random.default_rng(0).normal(size=20_000)
    for gap, expected in ((2 * 1.96, 0.05), (20, 1e-4)):
        bounds = np.array([noise, noise[::-1] + gap])
        assert overlap_pvalue(bounds, bounds) == pytest.approx(expected, rel=0.15)
    assert overlap_pvalue(bounds - 20, bounds + 20) == 1


def test_no_test_says_why():
    few = block_graph(np.exp(-scattered(0, 10)), 20)
    assert "too few landmarks" in constant_curvature_test(few).status
    test = constant_curvature_test(few, np.zeros((5, 5)))
    assert test.pvalue is None
    assert test.status.startswith("view 2: no cliques")
