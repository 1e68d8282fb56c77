import igraph
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.sparse import coo_matrix, triu
from scipy.spatial.distance import cdist
from scipy.special import expit

from curvstream import InputError, curvature_from_distances, estimate_curvature
from curvstream.simulate.latent import Population
from tests.graphs import block_graph, scattered, surface_distances

SMALL = block_graph(np.exp(-scattered(0.5, 24)), 15)


def test_fit_is_accurate_and_its_interval_covers_without_being_told_the_dimension():
    cases = [(kappa, dimension) for kappa in (-2, -0.5, 0, 1) for dimension in (2, 3, 4, 5)]
    found = [estimate_curvature(Population(n, kappa, 4000, d).graph()) for n, (kappa, d) in enumerate(cases)]
    kappas, dimensions = np.transpose(cases)
    low, high = np.transpose([estimate.interval for estimate in found])
    assert np.sqrt(np.mean(([estimate.kappa for estimate in found] - kappas) ** 2)) < 0.3
    assert np.mean((low < kappas) & (kappas < high)) > 0.8
    assert np.median(high - low) < 0.6
    assert np.mean([estimate.dimension for estimate in found] == dimensions) > 0.8


@pytest.mark.parametrize("options", [{}, {"converge": True}])
@pytest.mark.parametrize(("method", "tolerance"), [("fit", 0.1), ("pooled", 0.25), ("paper", 0.7)])
def test_every_method_on_large_cliques(method, tolerance, options):
    found = estimate_curvature(block_graph(np.exp(-scattered(0.7, 40)), 30), method, effects=False, **options)
    assert (found.status, found.distances.shape) == ("ok", (len(found.landmarks),) * 2)
    assert found.kappa == pytest.approx(0.7, abs=tolerance)
    assert found.interval[0] < 0.7 < found.interval[1]
    assert found.bounds[0] <= found.bounds[1]


def test_expit_link_finds_its_intercept():
    distances = surface_distances(-0.25, np.sqrt(np.linspace(1, 25, 24)), 2.4 * np.arange(24))
    chance = np.where(np.eye(24), 1, expit(2 - distances))
    assert estimate_curvature(block_graph(chance, 40), link="expit", max_landmarks=24).kappa == pytest.approx(
        -0.25, abs=0.06
    )


def test_every_kind_of_graph_gives_the_same_estimate():
    src, dst = triu(SMALL).nonzero()
    table = pd.DataFrame({"when": 1.5, "Target": dst, "Source": src}).sample(frac=1, random_state=0)
    graphs = [
        SMALL.toarray() * 2.5 + np.eye(360),
        coo_matrix(triu(SMALL)),
        igraph.Graph(edges=np.c_[src, dst].tolist() * 2, directed=True),
        table,
        table.astype(str).astype("category"),
        table.astype(object),
        pl.DataFrame({"a": src, "b": dst.astype(str)}),
        pd.DataFrame(SMALL.toarray()),
    ]
    assert {estimate_curvature(graph).kappa for graph in graphs} == {estimate_curvature(SMALL).kappa}


def test_landmarks_are_given_by_name():
    named = estimate_curvature(pd.DataFrame(np.char.add("host", np.transpose(SMALL.nonzero()).astype(str))))
    assert named.landmarks[0].tolist() == [f"host{row}" for row in estimate_curvature(SMALL).landmarks[0]]


@pytest.mark.parametrize("method", ["fit", "pooled", "paper"])
@pytest.mark.parametrize(
    ("graph", "cause"),
    [
        (np.zeros((0, 0)), "no cliques"),
        (pd.DataFrame({"src": [], "dst": []}), "no cliques"),
        (igraph.Graph.Tree(500, 3), "no cliques"),
        (np.ones((50, 50)), "too few cliques: 1"),
        (block_graph(np.eye(10), 6), "too few links between the 10 cliques"),
    ],
)
def test_no_estimate_says_why(graph, cause, method):
    found = estimate_curvature(graph, method)
    assert (found.kappa, found.interval, found.bounds, found.regions) == (None, None, None, [])
    assert cause in found.status


@pytest.mark.parametrize(
    ("graph", "options", "cause"),
    [
        (np.ones((3, 4)), {}, "square"),
        ("edges.csv", {}, "a graph must be"),
        (-np.ones((3, 3)), {}, "negative"),
        (np.full((3, 3), np.nan), {}, "missing"),
        (pd.DataFrame({"src": [1]}), {}, "two columns"),
        (pd.DataFrame({"src": ["a", "b"], "dst": ["c", None]}), {}, "row 2"),
        (SMALL, {"method": "best"}, "one of fit, pooled, paper"),
        (SMALL, {"triangle_constant": 2}, "triangle constant"),
        (SMALL, {"max_landmarks": 5000}, "256"),
        (SMALL, {"dimension": 1}, "dimension"),
    ],
)
def test_bad_graphs_and_options_name_the_cause(graph, options, cause):
    with pytest.raises(InputError, match=cause):
        estimate_curvature(graph, **options)


@pytest.mark.parametrize("kappa", [-3, -0.01, 0, 0.3, 1])
@pytest.mark.parametrize(("count", "unit"), [(10, 1), (40, 6371), (150, 1e-3)])
def test_exact_distances_give_their_curvature_in_any_unit(kappa, count, unit):
    assert curvature_from_distances(scattered(kappa, count) * unit).kappa * unit**2 == pytest.approx(kappa, abs=2e-3)


def test_dimension_of_a_distance_matrix():
    points = np.random.default_rng(0).normal(size=(40, 5))
    found = curvature_from_distances(cdist(points, points))
    assert (found.kappa, found.dimension) == pytest.approx((0, 5), abs=1e-3)


def test_four_points_with_a_midpoint_are_enough():
    found = curvature_from_distances(surface_distances(-1, np.array([1.5, 1, 1, 0]), np.array([1.5, 0, np.pi, 0])))
    assert (found.method, found.regions[0].midpoint) == ("paper", (1, 2, 3))
    assert (found.kappa, *found.bounds) == pytest.approx((-1, -1, -1), abs=1e-4)


def test_local_curvature_tells_two_joined_spaces_apart():
    radius, angle = np.array([0, 1, 1, *np.linspace(1.2, 1.6, 8)]), np.array([0, 0, np.pi, *np.linspace(1.3, 1.8, 8)])
    sphere, saddle = (surface_distances(kappa, radius, angle) for kappa in (1, -1))
    bridge = sphere[:, [-1]] + 9 + saddle[-1]
    regions = curvature_from_distances(np.block([[sphere, bridge], [bridge.T, saddle]]), "paper").regions
    assert sorted(region.kappa for region in regions[:2]) == pytest.approx([-1, 1], abs=1e-3)
    assert sorted(np.concatenate([region.landmarks for region in regions])) == list(range(22))


def test_distances_on_a_line_give_no_estimate():
    for distances in (np.abs(np.arange(20) - np.arange(20)[:, None]), np.zeros((20, 20))):
        assert curvature_from_distances(distances).status == "the points lie on one line, which fits any curvature"


@pytest.mark.parametrize(
    ("cell", "value", "cause"),
    [
        ((0, 1), 9, "not symmetric: row 1, column 2"),
        ((2, 1), -1, "negative"),
        ((3, 3), 1, "diagonal"),
        ((0, 2), np.inf, "infinite"),
    ],
)
def test_a_bad_distance_is_pointed_out(cell, value, cause):
    distances = scattered(0, 8)
    distances[cell] = value
    with pytest.raises(InputError, match=cause):
        curvature_from_distances(distances)


@pytest.mark.parametrize(
    ("matrix", "cause"),
    [(1 - np.eye(3), "3 points"), (np.ones((4, 5)), "square"), ([["a"]], "numbers"), (np.zeros((2001, 2001)), "2000")],
)
def test_a_matrix_of_the_wrong_shape_is_refused(matrix, cause):
    with pytest.raises(InputError, match=cause):
        curvature_from_distances(matrix)
