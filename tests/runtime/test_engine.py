import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from curvstream.detect.results import Results
from curvstream.graph.history import History
from curvstream.graph.links import links_of
from curvstream.runtime import snapshot
from curvstream.runtime.engine import Engine, EngineState
from curvstream.settings import Settings
from tests.timeline import DESKS, HOUR, MONDAY, SCANNER, flows, hours_of, ordinary, run, scan, steps


@pytest.mark.parametrize("settings", [{}, {"window": "3h", "step": "1h"}])
def test_saving_after_every_step_and_shuffling_rows_change_nothing(settings):
    log, state, results = (ordinary(75), scan(60)), None, Results()
    for step, summary in steps(*log, **settings):
        engine = Engine(Settings(**settings), state)
        results.extend(engine.close(step, summary.sample(fraction=1, shuffle=True, seed=step)))
        state = snapshot.load(EngineState, snapshot.dump(engine.state))
    assert results.alerts
    assert results == run(*log, **settings)


def test_the_score_is_a_number_from_the_ninth_window_with_traffic():
    log = ordinary(14).filter(~pl.col("time").is_between(MONDAY + 2 * HOUR, MONDAY + 4 * HOUR, "left"))
    windows = [window for window in run(log).windows if window["flows"]]
    assert [window["score"] is None for window in windows] == [True] * 8 + [False] * 4
    assert [window["status"] for window in windows] == ["warming_up"] * 8 + ["ok"] * 4


@given(
    st.lists(st.tuples(st.integers(0, 30), st.integers(0, 14), st.integers(0, 14)), min_size=1, max_size=300),
    st.sampled_from(["1h", "3h"]),
)
def test_any_small_log_gives_strict_json(rows, window):
    log = pl.DataFrame([(hour * 3600.0, f"h{a}", f"h{b}") for hour, a, b in rows], ["time", "src", "dst"], orient="row")
    results = run(log, window=window, step="1h", false_alerts="1/2h")
    json.dumps(vars(results), allow_nan=False)
    assert np.all(np.diff([window["start"] for window in results.windows]) == 3600)


def test_a_flood_of_spoofed_hosts_cannot_push_out_the_real_ones():
    floods = [
        flows(hour, [f"100.{hour}.{n // 250}.{n % 250}" for n in range(3000)], DESKS[0]) for hour in range(30, 36)
    ]
    engine, results = Engine(Settings(remembered_hosts=500, remembered_links=2000)), Results()
    for step, summary in steps(ordinary(62), *floods, scan(60, DESKS[9])):
        results.extend(engine.close(step, summary))
        assert len(engine.history.hosts) <= 500
        assert len(engine.history.keys) <= 2000
    assert set(DESKS) <= set(engine.history.hosts.names)
    assert "history_full" in {event["kind"] for event in results.feed}
    assert hours_of(results.alerts) == [30, 60]


def test_idle_hosts_expire():
    engine = Engine(Settings(window="1d"))
    for step, summary in steps(
        *(flows(24 * day, ["steady", f"guest{day}"], "server") for day in range(300)), window="1d"
    ):
        engine.close(step, summary)
    assert {"steady", "guest299"} <= set(engine.history.hosts.names)
    assert len(engine.history.hosts) < 80


def test_hosts_beyond_the_inside_are_no_landmarks():
    everyone, some = (run(ordinary(20), inside=inside).windows[-1] for inside in ([], ["10.1.0.0/16"]))
    assert 8 <= some["landmarks"]["count"] < everyone["landmarks"]["count"]


def test_sites_keep_equal_addresses_apart():
    log = pl.concat([ordinary(62).with_columns(site=pl.lit(site)) for site in ("north", "south")])
    results = run(log, scan(60).with_columns(site=pl.lit("south")))
    assert results.alerts[0]["hosts"][0]["host"] == f"south/{SCANNER}"
    assert run(log, scan(60).with_columns(site=pl.lit("south")), suppress=[{"host": SCANNER}]).alerts == []


def test_a_scans_victims_are_not_taken_for_its_source():
    probes = scan(0).drop("dst_port").filter(pl.col("dst") != SCANNER)
    answers = probes.select("time", src="dst", dst="src")
    history = History(3600)
    links = links_of(steps(probes, answers)[0][1], history)
    assert {history.hosts.names[host] for host in links.src} == {SCANNER}
