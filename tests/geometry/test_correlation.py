import tracemalloc

import igraph
import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from benchmarks.papers.baselines import hsic_correlation
from curvstream import InputError, graph_correlation
from curvstream.simulate.pairs import correlated_pair
from tests.graphs import block_graph


def plain_kernel(graph, dimension, embedding):
    matrix = graph.toarray().astype(float)
    if embedding == "laplacian":
        matrix /= np.sqrt(np.outer(matrix.sum(0), matrix.sum(0)))
    values, vectors = np.linalg.eigh(matrix)
    top = np.argsort(np.abs(values))[-dimension:]
    return vectors[:, top] * values[top] @ vectors[:, top].T


def table(graph, names):
    return pd.DataFrame(np.array(names)[np.transpose(graph.nonzero())], columns=["src", "dst"])


@pytest.mark.parametrize("embedding", ["adjacency", "laplacian"])
@pytest.mark.parametrize(("nodes", "dimension"), [(12, 2), (60, 5), (300, 2), (300, 6)])
def test_equals_the_n_by_n_computation(nodes, dimension, embedding):
    pair = correlated_pair(0, nodes)[:2]
    found = graph_correlation(*pair, dimension=dimension, embedding=embedding, permutations=0)
    expected = hsic_correlation(*(plain_kernel(graph, dimension, embedding) for graph in pair))
    assert (found.covariance, found.statistic) == pytest.approx(expected, rel=1e-6)
    assert found.pvalue is None


def test_pvalue_is_that_of_relabelling_the_plain_kernels():
    pair, rng = correlated_pair(0, 30, "independent")[:2], np.random.default_rng(0)
    a, b = (plain_kernel(graph, 2, "adjacency") for graph in pair)
    null = [hsic_correlation(a, b[np.ix_(order, order)])[0] for order in (rng.permutation(30) for _ in range(199))]
    expected = (1 + np.sum(null >= hsic_correlation(a, b)[0])) / 200
    assert graph_correlation(*pair, dimension=2, permutations=199).pvalue == expected


def test_approaches_the_hsic_of_the_latent_positions():
    a, b, x, y = correlated_pair(0, 1000, "exponential")
    latent = hsic_correlation(np.exp(-((x - x[:, None]) ** 2)), np.exp(-np.abs(y - y[:, None])))[1]
    assert graph_correlation(a, b, permutations=0).statistic == pytest.approx(latent, abs=0.05)


def test_level_and_power():
    def rejected(relation, draws):
        pairs = (correlated_pair(seed, 80, relation)[:2] for seed in range(draws))
        return np.mean([graph_correlation(*pair, permutations=99).pvalue <= 0.05 for pair in pairs])

    assert 0.02 < rejected("independent", 300) < 0.08
    assert rejected("linear", 20) == 1


def test_dimension_is_the_number_of_groups_and_negative_eigenvalues_count():
    groups, sides = block_graph(np.where(np.eye(4), 0.4, 0.05), 100), block_graph(0.3 * (1 - np.eye(2)), 200)
    for embedding in ("adjacency", "laplacian"):
        found = graph_correlation(groups, sides, embedding=embedding)
        assert found.dimensions == (4, 2)
        assert found.statistic == pytest.approx(-(3**-0.5), abs=0.05)


def test_nodes_are_matched_by_name_whatever_their_order_or_type():
    a, b = correlated_pair(0, 60)[:2]
    expected = graph_correlation(a, b).statistic
    shuffled = igraph.Graph.DataFrame(
        table(b, np.arange(60).astype(str)).sample(frac=1, random_state=0), use_vids=False
    )
    extra = pd.concat([table(a, range(60)), pd.DataFrame({"src": [900], "dst": [3]})])
    assert graph_correlation(extra, shuffled).statistic == pytest.approx(expected)
    assert graph_correlation(a, table(b, range(60))).statistic == pytest.approx(expected)
    assert graph_correlation(a, a).statistic == pytest.approx(1)


def test_a_large_graph_needs_no_n_by_n_matrix():
    nodes, rng = 20_000, np.random.default_rng(0)
    ends = 2 * rng.integers(nodes // 2, size=(2, 2, 150_000)) + rng.integers(2, size=150_000)
    a, b = (csr_array((np.ones(150_000), tuple(links)), shape=(nodes, nodes)) for links in ends)
    tracemalloc.start()
    found, peak = graph_correlation(a, b, permutations=20), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.statistic > 0.8
    assert peak < nodes**2 / 8


def test_tied_eigenvalues_do_not_hang():
    ring = igraph.Graph.Ring(3000)
    assert graph_correlation(ring, ring, permutations=20).statistic == pytest.approx(1)


RING = igraph.Graph.Ring(8).get_adjacency_sparse()


@pytest.mark.parametrize(
    ("a", "b", "options", "cause"),
    [
        (table(RING, list("abcdefgh")), table(RING, list("ABCDEFGH")), {}, "share no nodes"),
        (table(RING, list("abcdefgh")), table(RING, list("abcDEFGH")), {}, "too few nodes: the graphs share 3"),
        (RING, np.ones((9, 9)), {}, "8 and 9 nodes and no names"),
        (RING, np.zeros((8, 8)), {}, "second graph has no links"),
        (np.ones((8, 8)), RING, {}, "first graph has every possible link"),
        (RING, RING, {"dimension": 1}, "more dimensions"),
        (RING, RING, {"dimension": 8}, "1 to 7"),
        (RING, RING, {"embedding": "spectral"}, "one of adjacency, laplacian"),
    ],
)
def test_bad_input_names_the_cause(a, b, options, cause):
    with pytest.raises(InputError, match=cause):
        graph_correlation(a, b, **options)
