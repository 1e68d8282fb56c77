import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array

from curvstream.geometry.landmarks import Landmarks
from curvstream.geometry.roles import count_role_links, find_roles
from curvstream.runtime.engine import Engine
from curvstream.settings import Settings
from curvstream.signals.landmarks import landmark_kind
from curvstream.simulate.scenarios import drifting
from tests.timeline import flows, ordinary, run, steps


@pytest.fixture(scope="module")
def social():
    tables, truth = drifting(1, 2500, 3, 50)
    return tables["flows"].with_columns(pl.col("time").cast(float)), tables["labels"], truth["curvatures"]


def test_roles_are_the_teams():
    engine = Engine(Settings())
    for step, summary in steps(ordinary(20)):
        engine.close(step, summary)
    names = np.array(engine.history.hosts.names)
    groups = [{name.rsplit(".", 1)[0] for name in names[members]} for members in find_roles(engine.history).members()]
    assert all(len(group) == 1 for group in groups)
    assert {f"10.1.{team}" for team in range(8)} <= set().union(*groups)


def test_role_links_match_a_plain_count():
    rng = np.random.default_rng(0)
    links = np.triu(rng.random((40, 40)) < 0.12, 1)
    links = (links | links.T).astype(np.float32)
    roles = Landmarks.of([np.arange(first, first + 6) for first in range(0, 24, 6)])
    member = np.zeros((40, 4))
    member[roles.hosts, roles.group] = 1
    ties = member.T @ (links + links @ np.diag(1 / (1 + (links.sum(0) / 10) ** 2)) @ links) @ member
    pairs = np.outer(*[links.any(0) @ member] * 2)
    counts = count_role_links(csr_array(links), roles)
    assert np.allclose(counts.pairs, pairs)
    assert np.allclose(counts.links, pairs * (1 - np.exp(-ties / pairs)))


def test_the_kind_follows_the_graph(social):
    assert landmark_kind(steps(social[0], window="1d")[0][1]) == "cliques"
    assert landmark_kind(steps(ordinary(8), window="8h")[0][1]) == "roles"
    assert landmark_kind(steps(flows(0, "hub", list("abcdefgh")))[0][1]) == "none"


def test_a_graph_without_landmarks_says_why():
    results = run(*(flows(hour, "hub", list("abcdefgh")) for hour in range(12)))
    assert {window["curvature"] for window in results.windows} == {None}
    assert results.windows[-1]["curvature_status"] == "too few cliques or roles"
    assert results.windows[-1]["score"] is not None


def test_held_cliques_track_the_curvature_and_alert_once_at_each_change(social):
    log, labels, truth = social
    results = run(log, window="1d")
    errors = np.array([window["curvature"] for window in results.windows]) - truth
    assert np.median(np.abs(errors)) < 0.3
    assert len(results.alerts) == len(labels)
    for alert, (start, end) in zip(results.alerts, labels.select("start", "end").rows(), strict=True):
        assert start < alert["time"] <= end
        assert "curvature" in alert["signals"]
        assert "moved" in alert["summary"]


def test_the_paper_preset_scores_curvature_alone_and_reports_its_baselines(social):
    last = run(social[0].filter(pl.col("time") < 14 * 86400), preset="paper").windows[-1]
    assert last["end"] - last["start"] == 4 * 86400
    assert set(last["signals"]) == {"curvature", "edge_density", "triangle_density"}
    assert last["score"] == pytest.approx(-np.log10(last["signals"]["curvature"]["p"]))
    assert (last["landmarks"]["kind"], last["curvature_interval"]) == ("cliques", None)


def test_a_network_of_few_roles_has_a_curvature_and_stays_quiet():
    log = ordinary(400).filter(pl.col("src").str.contains(r"^10\.1\.[01]\."))
    results = run(log)
    assert np.mean([window["curvature"] is not None for window in results.windows]) > 0.95
    assert not results.alerts
