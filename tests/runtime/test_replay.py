import polars as pl
import pytest

from curvstream import InputError, replay
from curvstream.runtime import reading, shelf
from tests.frames import at, office
from tests.live import HOUR, START

LOG = office()


@pytest.fixture(scope="module")
def expected():
    return replay(LOG)


def test_windows_and_alerts_are_pandas_frames(expected):
    assert expected.windows["start"].tolist() == list(range(START, START + 40 * HOUR, HOUR))
    assert expected.windows["flows"].sum() == len(LOG)
    assert replay(at(1, 2)).alerts[["id", "time", "hosts"]].empty


@pytest.mark.parametrize("order", ["sorted", "reversed", "shuffled", "one straggler"])
def test_files_and_rows_in_any_order_give_the_sorted_result(expected, order, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "_FEW_LINKS", 100)  # so that scoring begins early, as it does on a large log
    monkeypatch.setattr(reading, "_MANY_LINKS", 3000)
    monkeypatch.setattr(reading, "ROWS_AT_ONCE", 600)
    monkeypatch.setattr(shelf, "HELD_ROWS", 2000)
    log = {
        "sorted": LOG,
        "reversed": LOG.reverse(),
        "shuffled": LOG.sample(fraction=1, shuffle=True, seed=0),
        "one straggler": pl.concat([LOG[1:], LOG[:1]]),
    }[order]
    for number, part in enumerate(log.iter_slices(7000)):
        part.write_csv(tmp_path / f"{number}.csv")
    assert replay(tmp_path).results == expected.results


def test_strays_and_flows_that_are_no_links_are_counted_and_change_nothing(expected):
    others = at(START, START, START).with_columns(dst=pl.Series(["224.0.0.1", "010.0.1.1", "192.0.2.9"]))
    found = replay(pl.concat([at(2_300_000_000, 0), LOG, others, at(0)]), exclude="192.0.2.0/24")
    assert (found.results, found.stray, found.unlinked) == (expected.results, 3, 3)


@pytest.mark.parametrize(
    ("flows", "settings", "message"),
    [
        (at(1)[:0], {}, "no flows"),
        (at(1).with_columns(dst="src"), {}, "same source and destination"),
        (at(1), {"exclude": "10.0.0.0/8"}, "--exclude"),
        (at(*range(0, 200 * 86400, 86400)), {"window": "1s"}, "empty windows"),
        (at(1), {"windw": "1h"}, "did you mean window"),
    ],
)
def test_input_that_can_give_no_result_is_refused(flows, settings, message):
    with pytest.raises(InputError, match=message):
        replay(flows, **settings)


def test_real_sparse_logs_lose_nothing(data):
    found = replay(data / "darpa1998" / "darpa.csv.gz", window="1d", columns="src,dst,time")
    assert (found.intake.flows, found.intake.others.rejected, found.stray) == (4_554_334, 10, 0)
    assert found.windows["flows"].sum() + found.unlinked == found.intake.flows
