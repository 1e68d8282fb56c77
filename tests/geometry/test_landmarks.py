import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from curvstream import InputError
from curvstream.geometry.cliques import find_cliques
from curvstream.geometry.exact import exact_cliques
from curvstream.geometry.graphs import as_graph
from curvstream.geometry.landmarks import Landmarks, count_links, host_weights, lasting
from curvstream.geometry.settling import find_landmarks
from tests.graphs import block_graph, scattered

SIZES = [12, 9, 7, 5]
PLANTED = block_graph(np.where(np.diag([1, 1, 1, 1, 0]), 1, 0.03), [*SIZES, 200])
GROUPS = np.split(np.arange(sum(SIZES)), np.cumsum(SIZES)[:-1])


def as_lists(groups):
    return [hosts.tolist() for hosts in groups]


@given(st.integers(1, 150), st.floats(0, 1), st.integers(3, 6), st.integers(1, 30))
def test_cliques_are_complete_disjoint_and_largest_first(hosts, density, min_size, limit):
    graph = block_graph(np.array([[density]]), hosts)
    found = find_cliques(graph, min_size, limit)
    sizes = [len(members) for members in found.members()]
    assert len(set(found.hosts)) == len(found.hosts)
    assert len(sizes) <= limit
    assert sizes == sorted(sizes, reverse=True)
    for members in found.members():
        assert graph[members][:, members].nnz == len(members) * (len(members) - 1) >= min_size * (min_size - 1)


def test_greedy_and_exact_search_find_planted_cliques():
    assert as_lists(find_cliques(PLANTED, 5).members()) == as_lists(GROUPS)
    assert as_lists(exact_cliques(PLANTED, 6, 64, seconds=300).members()) == as_lists(GROUPS[:3])


def test_exact_search_stops_at_its_time_limit():
    with pytest.raises(InputError, match=r"more than 0\.5 s"):
        exact_cliques(block_graph(1 - np.eye(40), 3), 5, 64, seconds=0.5)  # 3^40 maximal cliques


def test_shapes_that_explode_a_clique_listing():
    leaves = np.arange(1, 200_000)
    star = as_graph(csr_array((np.ones(len(leaves)), (0 * leaves, leaves)), shape=(200_000, 200_000))).adjacency
    assert len(find_landmarks(star)) == len(find_landmarks(csr_array((0, 0)))) == 0
    assert len(find_landmarks(block_graph(1 - np.eye(2), 500))) == 0
    assert np.bincount(find_landmarks(block_graph(np.ones((1, 1)), 1000)).group).tolist() == [1000]
    assert np.bincount(find_cliques(block_graph(1 - np.eye(40), 3)).group).tolist() == [40] * 3


def test_counts_are_the_links_between_members():
    dense, landmarks = PLANTED.toarray(), Landmarks.of(GROUPS)
    counts = count_links(PLANTED, landmarks, effects=False)
    assert counts.links.tolist() == [[dense[np.ix_(a, b)].sum() for b in GROUPS] for a in GROUPS]
    assert counts.pairs == pytest.approx(np.outer(SIZES, SIZES) - np.diag(SIZES))
    assert not counts.effects.any()
    totals = [dense[hosts].sum() / dense[hosts].sum(1).max() for hosts in GROUPS]
    assert np.triu(count_links(PLANTED, landmarks).exposure, 1) == pytest.approx(np.triu(np.outer(totals, totals), 1))


def test_host_effects_are_recovered_under_both_links():
    weight, landmark = np.array([1, 0.5, 0.2]), Landmarks.of([np.arange(3)])
    for logistic, chance in ((False, 0.8 * weight), (True, 3 * weight / (1 + 3 * weight))):
        rows = csr_array(np.random.default_rng(0).random((3, 20_000)) < chance[:, None])
        assert host_weights(rows, landmark, logistic) == pytest.approx(weight, rel=0.06)


def test_settling_gathers_the_hosts_that_a_clique_leaves_out():
    distances = scattered(0, 16) + 0.7 * (1 - np.eye(16))
    graph = block_graph(np.exp(-distances), 40, weight=np.tile(np.linspace(0.4, 1, 40), 16))
    cliques, settled = find_cliques(graph, limit=16), find_landmarks(graph, limit=16)
    assert len(settled.hosts) > 1.5 * len(cliques.hosts)
    assert np.mean([np.bincount(hosts // 40).max() / len(hosts) for hosts in settled.members()]) > 0.95


def test_landmarks_last_through_thinning_until_their_hosts_scatter_or_leave():
    chance = np.where(np.eye(6), 0.5, 0.1)
    chance[1, 1], chance[2], chance[:, 2] = 0.05, 0, 0
    landmarks = Landmarks.of(np.arange(180).reshape(6, 30))
    kept = lasting(count_links(block_graph(chance, 30), landmarks))
    assert kept.tolist() == [True, False, False, True, True, True]
    assert as_lists(landmarks.select(kept).members()) == np.arange(180).reshape(6, 30)[kept].tolist()
