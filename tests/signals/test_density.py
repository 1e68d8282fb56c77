import igraph
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from curvstream.graph.pairs import neighbour_lists, pair_ends, pair_keys
from curvstream.signals.density import count_triangles
from tests.timeline import flows, ordinary, run, server


def both_counts(pairs, size):
    pairs = np.array(pairs, int).reshape(-1, 2)
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    ours = count_triangles(*neighbour_lists(*pair_ends(np.unique(pair_keys(*pairs.T))), size))
    return ours, len(igraph.Graph(size, pairs.tolist()).simplify().list_triangles())


@given(st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11)), max_size=60))
def test_small_graphs_are_counted_exactly(pairs):
    ours, theirs = both_counts(pairs, 12)
    assert ours == theirs


def test_a_dense_graph_is_sampled_closely():
    ours, theirs = both_counts(np.random.default_rng(0).integers(600, size=(40_000, 2)), 600)
    assert ours != theirs
    assert ours == pytest.approx(theirs, rel=0.02)


def test_a_lasting_triangle_or_two_is_no_event():
    trio = [flows(hour, ["a", "b", "c"], ["b", "c", "a"]) for hour in range(100, 140)]
    assert not run(ordinary(140), *trio, signals=["triangle_density"]).alerts


def test_a_change_of_density_names_the_host_behind_it():
    crowd = flows(60, [f"10.9.{n // 250}.{n % 250}" for n in range(3000)], server(0, 0))
    [alert] = run(ordinary(62), crowd, signals=["edge_density"]).alerts
    assert [entry["host"] for entry in alert["hosts"]] == [server(0, 0)]
