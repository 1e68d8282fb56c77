import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from curvstream.formats.flows import OPAQUE_PORT, OPTIONAL, REQUIRED
from curvstream.graph.summary import SCHEMA, drain, merge, summarise, thinned
from curvstream.graph.tally import Tally
from curvstream.settings import Settings

SETTINGS = Settings(window="10s")
SPELLINGS = {"a": "a", "b": "b", "10.0.0.1": "10.0.0.1", "010.0.0.1": "10.0.0.1", "c" * 30: "c" * 30, "224.0.0.1": None}
HOST, PORT = st.sampled_from(list(SPELLINGS)), st.sampled_from([None, 22, 80, 50000])
FLOW = st.tuples(
    st.floats(-15, 25, width=16),
    HOST,
    HOST,
    PORT,
    PORT,
    st.none() | st.integers(0, 99),
    st.booleans(),
    st.sampled_from([None, "x"]),
)


def frame(rows):
    return pl.DataFrame(rows, schema=REQUIRED | OPTIONAL, orient="row")


def by_hand(rows):
    groups = {}
    for time, src, dst, src_port, dst_port, size, opened, site in rows:
        src, dst = SPELLINGS[src], SPELLINGS[dst]
        if src and dst and src != dst:
            flow = (time, src < dst, size or 0, 1 if opened == (src < dst) else -1, dst_port if opened else src_port)
            groups.setdefault((int(time // 10), site or "", *sorted([src, dst])), []).append(flow)
    summary = []
    for key, flows in groups.items():
        times, forward, sizes, votes, ports = zip(*flows, strict=True)
        ways = [[time for time, way in zip(times, forward, strict=True) if way == wanted] for wanted in (True, False)]
        firsts, ports = [min(way, default=None) for way in ways], [port for port in ports if port]
        ends = min(ports, default=None), max(ports, default=None)
        summary.append((*key, *map(len, ways), sum(sizes), sum(votes), *firsts, max(times), *ends))
    return pl.DataFrame(summary, schema=SCHEMA, orient="row")


@given(st.lists(FLOW, max_size=60), st.integers(0, 60))
def test_summaries_equal_plain_sums_and_merge_in_any_order(rows, cut):
    expected = by_hand(rows)
    assert_frame_equal(summarise(frame(rows), SETTINGS), expected, check_row_order=False)
    halves = [summarise(frame(part), SETTINGS) for part in (rows[cut:], rows[:cut])]
    assert_frame_equal(merge(halves), expected, check_row_order=False)


@pytest.mark.parametrize(
    ("src_port", "dst_port", "votes", "service"),
    [
        (50000, 443, 1, 443),
        (443, 50000, -1, 443),
        (2000, 80, 1, 80),
        (50000, 3389, 1, 3389),
        (137, 137, 0, 137),
        (40000, 50000, 0, 40000),
        (OPAQUE_PORT + 5, 445, 1, 445),
        (OPAQUE_PORT + 5, OPAQUE_PORT + 9, 0, OPAQUE_PORT + 5),
        (None, 22, 1, 22),
        (0, 0, 0, None),
        (None, None, 0, None),
    ],
)
def test_ports_say_who_initiated_where_the_feed_does_not(src_port, dst_port, votes, service):
    summary = summarise(frame([(1, "a", "b", src_port, dst_port, None, None, None)]), SETTINGS)
    assert summary.select("votes", "port_low", "port_high").rows() == [(votes, service, service)]


def test_a_tally_grows_and_gives_up_its_steps_one_at_a_time():
    rng, tally = np.random.default_rng(0), Tally(10)
    flows = pl.DataFrame({"time": rng.random(400_000) * 30, "src": rng.integers(300, size=400_000)})
    flows = flows.with_columns(
        src=pl.format("client-number-{}", "src"), dst=pl.Series(rng.integers(200, size=400_000)).cast(pl.String)
    )
    tally.add(flows[:1000])
    tally.add(flows[1000:300_000])
    early = drain(tally, SETTINGS, before=1)
    tally.add(flows[300_000:])
    assert set(early["step"]) == {0}
    found = merge([early, drain(tally, SETTINGS)]).select("step", dst="a", src="b", len="flows_ba")
    expected = flows.group_by((pl.col("time") // 10).alias("step"), "dst", "src").len()
    assert_frame_equal(found, expected, check_row_order=False, check_dtypes=False)
    assert len(tally) == 0


@pytest.mark.parametrize("limits", [(101, 5000), (5000, 100)])
def test_thinning_keeps_the_real_network_and_ignores_row_order(limits):
    real = [(1.0, f"client{number}", "server") for number in range(50)] * 3
    spoofed = [(1.0, f"forged{number}", "server") for number in range(1000)]
    summary = summarise(pl.DataFrame(real + spoofed, schema=REQUIRED, orient="row"), SETTINGS)
    kept = thinned(summary, *limits)
    assert (kept.height, kept["a"].str.starts_with("client").sum()) == (100, 50)
    assert_frame_equal(thinned(summary.reverse(), *limits), kept, check_row_order=False)
