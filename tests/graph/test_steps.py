import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from curvstream.graph.relay import Stamp
from curvstream.graph.steps import OpenState, OpenSteps
from curvstream.graph.summary import count_flows, summarise
from curvstream.graph.watermark import stream_span
from curvstream.runtime import snapshot
from curvstream.settings import Settings

HOUR, DAY, YEAR = 3600, 86400, 365 * 86400
NOW = 480_000 * HOUR
SETTINGS = Settings()


def flows(times):
    return pl.DataFrame({"time": np.asarray(times, float), "src": "a", "dst": "b"})


def steady(first, last):
    """A flow every 10 s through these hours."""
    return list(range(NOW + first * HOUR, NOW + last * HOUR, 10))


def hours(closed):
    return {step.number - NOW // HOUR: count_flows(step.summary(SETTINGS)) for step in closed}


def counts(steps):
    return steps.watermark.state.late, steps.watermark.state.stray


@pytest.fixture
def steps():
    return OpenSteps(SETTINGS, OpenState())


def test_a_step_waits_for_the_grace_period_and_later_records_are_counted(steps):
    assert steps.add(flows([*steady(0, 1), *[NOW + HOUR + 299] * 100, NOW + 5])) == []
    assert hours(steps.add(flows([NOW + HOUR + 300] * 33))) == {0: 361}
    assert steps.add(flows([NOW + 6])) == []
    assert (hours(steps.flush()), counts(steps)) == ({1: 133}, (1, 0))


@pytest.mark.parametrize("place", [0, 1, 500, 1440])
@pytest.mark.parametrize(
    "odd", [[0], [NOW + 18 * YEAR], [0] * 50, [NOW + 18 * YEAR] * 200, [0, NOW + 18 * YEAR], [-1e9]]
)
def test_strays_are_counted_and_change_nothing(steps, odd, place):
    times = steady(0, 4)
    closed = steps.add(flows(times[:place] + odd + times[place:]))
    assert hours(closed) == dict.fromkeys(range(3), 360)
    assert (hours(steps.flush()), counts(steps)) == ({3: 360}, (0, len(odd)))


def test_a_datagram_from_a_clock_that_is_hours_fast_closes_nothing(steps):
    times = steady(0, 4)
    closed = steps.add(flows(times[:100] + [NOW + 2 * HOUR] * 30 + times[100:])) + steps.flush()
    assert (hours(closed), counts(steps)) == ({0: 360, 1: 360, 2: 390, 3: 360}, (0, 0))


def test_bursts_from_an_exporter_that_lives_in_the_future_do_not_carry_the_stream_away(steps):
    closed = []
    for minute in range(240):
        closed += steps.add(flows([NOW + 18 * YEAR + 60 * minute] * 200 + [NOW + 60 * minute] * 500))
    assert hours(closed + steps.flush()) == dict.fromkeys(range(4), 30_000)
    assert counts(steps) == (0, 240 * 200)


@pytest.mark.parametrize("gap", [5, 60, 24 * 30, 24 * 365])
def test_a_jump_that_later_records_confirm_is_a_gap(steps, gap):
    closed = steps.add(flows(steady(0, 2) + steady(gap, gap + 3)))
    assert hours(closed) == dict.fromkeys([0, 1, gap, gap + 1], 360)
    assert (hours(steps.flush()), counts(steps)) == ({gap + 2: 360}, (0, 0))


@pytest.mark.parametrize(
    "times",
    [
        [NOW],
        [NOW, NOW + 3 * YEAR],
        [5, 100 * DAY, 300 * DAY],
        [NOW + 10 * DAY * number for number in range(100)],
        [*steady(0, 2), NOW + 3 * DAY],
    ],
)
def test_sparse_and_tiny_logs_lose_nothing(steps, times):
    assert sum(hours(steps.add(flows(times)) + steps.flush()).values()) == len(times)
    records = dict(zip(*np.unique(np.array(times) // HOUR, return_counts=True), strict=True))
    assert stream_span(records, HOUR) == (min(records), max(records))


def test_the_watermark_follows_the_slowest_partition_that_is_not_idle(steps):
    assert steps.wait_for(["fast", "slow", "silent"]) == []
    assert steps.add(flows(steady(0, 6)), "fast") + steps.add(flows(steady(0, 2)), "slow") == []
    assert hours(steps.wait_for(["fast", "slow"])) == {0: 720}
    assert hours(steps.add(flows(steady(2, 3)), "slow")) == {1: 720}
    assert hours(steps.wait_for(["fast"])) == {2: 720, 3: 360, 4: 360}
    assert counts(steps) == (0, 0)


def test_a_partition_that_is_past_a_long_gap_loses_nothing_while_another_lags(steps):
    steps.wait_for(["fast", "slow"])
    closed = steps.add(flows([*steady(0, 3), NOW + 1000 * HOUR]), "fast")
    closed += steps.add(flows(steady(0, 3) + steady(1000, 1001)), "slow") + steps.flush()
    assert hours(closed) == {0: 720, 1: 720, 2: 720, 1000: 361}


def test_a_partition_that_is_stuck_in_1970_holds_nothing_back(steps):
    closed = []
    for hour in range(4):
        closed += steps.add(flows([0] * 100), "stuck") + steps.add(flows(steady(hour, hour + 1)), "sound")
    assert (hours(closed), counts(steps)) == (dict.fromkeys(range(3), 360), (0, 400))


def test_an_idle_feed_goes_by_its_last_record_unless_that_is_stray(steps):
    assert steps.add(flows([*steady(0, 1), NOW + 18 * YEAR])) + steps.wait_for([]) == []
    steps.add(flows([NOW + 2 * HOUR]))
    assert (hours(steps.wait_for([])), counts(steps)) == ({0: 360}, (0, 1))


def test_the_wall_clock_closes_steps_but_makes_no_years_of_empty_ones(steps):
    assert steps.advance(NOW) == []
    steps.add(flows([0, *steady(0, 1)]))
    assert steps.advance(NOW + HOUR - 1) == []
    assert hours(steps.advance(NOW + 3 * HOUR)) == {0: 360, 2: 0}
    assert steps.advance(NOW + 3 * HOUR) + steps.advance(NOW + YEAR) == []


def test_summaries_close_steps_as_their_flows_would(steps):
    def add(times):
        return steps.add_summary(summarise(flows(times), SETTINGS), times, "0", Stamp(1, 0, idle=False))

    assert hours(add([0, *steady(0, 2)])) == {0: 360}
    assert hours(add([NOW, NOW, *steady(2, 3)])) == {1: 360}
    assert counts(steps) == (2, 1)


@settings(max_examples=15)
@given(st.integers(0, 10_000), st.lists(st.integers(0, 1500), max_size=8))
def test_cuts_and_restarts_change_nothing(seed, cuts):
    rng = np.random.default_rng(seed)
    times = NOW + np.cumsum(rng.choice([20, 5 * HOUR, 40 * DAY], 1500, p=[0.996, 0.003, 0.001]))
    times += rng.choice([0, -200, -2 * HOUR, HOUR, -NOW, 9 * YEAR], 1500, p=[0.7, 0.2, 0.04, 0.02, 0.02, 0.02])

    def run(pieces):
        state, closed = OpenState(), []
        for piece in pieces:
            steps = OpenSteps(SETTINGS, state)
            closed += steps.add(flows(piece))
            state = snapshot.load(OpenState, snapshot.dump(steps.snapshot()))
        early, rest = hours(closed), hours(steps.flush())
        assert sum(early.values()) + sum(rest.values()) + sum(counts(steps)) == len(times)
        return early, rest, counts(steps)

    assert run(np.split(times, sorted(cuts))) == run([times])


def test_a_snapshot_is_not_changed_by_later_flows(steps):
    steps.add(flows(steady(0, 1)))
    state = steps.snapshot()
    before = snapshot.dump(state)
    hours(steps.add(flows([NOW, *steady(1, 3)])))
    assert snapshot.dump(state) == before


def test_a_flood_of_spoofed_addresses_is_held_to_the_cap_and_spares_the_network():
    steps = OpenSteps(Settings(max_hosts=1001), OpenState())
    for wave in range(20):
        sources = [f"real{number}" for number in range(100)] * 2 + [f"forged{wave}-{number}" for number in range(900)]
        steps.add(pl.DataFrame({"time": float(NOW), "src": sources, "dst": "server"}))
        assert sum(map(len, steps.snapshot().steps[0].parts)) <= 12_000
    [step] = steps.flush()
    real = step.summary(steps.settings).filter(pl.col("a").str.starts_with("real"))
    assert (real["flows_ab"].to_list(), step.dropped) == ([40] * 100, 20 * 900 - 900)
