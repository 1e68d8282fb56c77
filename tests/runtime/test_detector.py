from ipaddress import ip_address

import numpy as np
import pandas as pd
import polars as pl
import pytest

from curvstream import Detector, InputError, Settings, replay
from curvstream.runtime import snapshot
from curvstream.runtime.detector import DetectorState
from tests.frames import at, office
from tests.live import HOUR, START


def streamed(frames, **settings):
    detector = Detector(Settings(**settings))
    results = detector.feed(frames[0])
    for frame in frames[1:]:
        results.extend(detector.feed(frame))
    results.extend(detector.flush())
    return results


@pytest.mark.parametrize("settings", [{}, {"window": "3h", "step": "1h"}])
def test_a_stream_within_the_grace_period_says_what_a_replay_says(settings):
    log = office().filter(~pl.col("time").is_between(START + 20 * HOUR, START + 23 * HOUR))
    arrival = log["time"] + np.random.default_rng(0).integers(300, size=len(log))
    feed = pl.concat([at(0), log[arrival.arg_sort()], at(2_300_000_000)])
    assert streamed(list(feed.iter_slices(997)), **settings) == replay(log, **settings).results


def test_a_restart_from_saved_state_changes_nothing():
    log, first = office(), Detector()
    results = first.feed(log[:15_000])
    second = Detector(Settings(), snapshot.load(DetectorState, snapshot.dump(first.state)))
    results.extend(second.feed(log[15_000:]))
    results.extend(second.flush())
    assert results == streamed([log])


def test_frames_as_users_have_them():
    log = office(3)
    table = log.to_pandas()
    dated = table.assign(time=pd.to_datetime(table["time"], unit="s"))
    expected = streamed([log])
    for frame in (
        dated,
        dated.set_index("time"),
        dated.set_index("time", drop=False),
        dated.assign(time=dated["time"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")),
        table.rename(columns={"src": "Source IP", "dst": "Destination IP", "time": "Timestamp"}),
        table.assign(src=table["src"].map(ip_address), dst=table["dst"].astype("category"), note=[1, "x"] * 900),
        log.with_columns(pl.col("time") * 1000),
    ):
        assert streamed([frame[:0], frame]) == expected


def test_a_few_bad_rows_are_counted_and_many_are_an_error():
    detector = Detector()
    detector.feed(
        pl.DataFrame(
            {"time": [1, None, float("nan"), float("inf"), 5], "src": "a", "dst": [*"bbbb", None]}, strict=False
        )
    )
    assert detector.unread.rejected == 4
    with pytest.raises(InputError, match="50 of 50 rows cannot be read"):
        detector.feed(pl.DataFrame({"time": ["soon"] * 50, "src": "a", "dst": "b"}))
    with pytest.raises(InputError, match="dst"):
        detector.feed(pl.DataFrame({"time": [1], "src": "a"}))
    assert [window["flows"] for window in detector.flush().windows] == [1]


def test_links_past_the_cap_are_reported():
    [event] = [event for event in streamed([office(31)], max_links=250).feed if event["kind"] == "overflow"]
    assert event["time"] == START + 31 * HOUR
    assert "--max-links" in event["summary"]
