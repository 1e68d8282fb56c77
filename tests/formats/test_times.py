import io
import os
from datetime import UTC, datetime, timedelta, timezone

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from curvstream.errors import InputError
from curvstream.formats.times import Clock
from curvstream.settings import Settings

INSTANT = datetime(2024, 3, 14, 15, 9, tzinfo=UTC).timestamp()
SPELLINGS = [
    *("1710428940", "1710428940000", "1710428940000000", "1710428940000000000", "1.71042894e9", "1,710,428,940"),
    *("2024-03-14T15:09:00Z", "2024-03-14 15:09", "2024-03-14T20:39:00.000+05:30", "2024-03-14 11:39:00 -0330"),
    *("2024/03/14 15:09:00.000000", "20240314150900", "20240314T150900Z", "2024-03-14 15:09:00,000 UTC"),
    *("14/03/2024 15:09", "3/14/24 3:09 PM", "03/14/2024-15:09", "14.03.2024 15:09:00", "14-Mar-24 15:09"),
    *("Thu, 14 Mar 2024 15:09:00 GMT", "March 14, 2024 at 3:09 pm", "Thu Mar 14 15:09:00 2024"),
    *("[14/Mar/2024:16:09:00 +0100]", "2024-03-14 03:09:00 PM"),
]


def seconds(*values, **settings):
    return Clock(Settings(**settings)).seconds(pl.Series(values)).to_list()


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_of_one_instant(spelling):
    assert seconds(spelling) == [INSTANT]
    assert seconds("2024-03-14T15:09:00Z", spelling) == seconds("1710428940", spelling) == [INSTANT] * 2


@pytest.mark.parametrize(
    "text", ["inf", "NaN", "1e40", "2024-02-30", "2024-03-14 25:00", "24-03-14", "15:09", "2024-03-14 15:09 EST"]
)
def test_what_is_not_a_time(text):
    assert seconds(text) == [None]
    assert seconds("2024-03-14 15:09", text) == [INSTANT, None]


@given(st.datetimes(datetime(1975, 1, 1), datetime(2090, 1, 1)), st.integers(-720, 840))
def test_agrees_with_the_standard_library(moment, offset):
    moment = moment.replace(tzinfo=timezone(timedelta(minutes=offset)))
    assert seconds(moment.isoformat(), moment.strftime("%d %b %Y %I:%M:%S.%f %p %z")) == [moment.timestamp()] * 2


@given(st.integers(10**8 + 1, 4 * 10**9))
def test_a_whole_second_is_exact_in_every_unit(second):
    assert seconds(*(second * 1000**power for power in range(4))) == [second] * 4


@pytest.mark.parametrize(
    ("time_format", "text", "expected"),
    [
        ("ms", "1500", 1.5),
        ("excel", "45365.63125", INSTANT),
        ("%y-%m-%d %H:%M:%S.%f", "24-03-14 15:09:00.5", INSTANT + 0.5),
        ("%Y%m%d", "19700102", 86400),
        ("day-first", "01/02/1970", 31 * 86400),
        ("month-first", "01/02/1970 00:00", 86400),
    ],
)
def test_time_format(read, time_format, text, expected):
    assert read(f"time,src,dst\n{text},a,b\n", time_format=time_format).flows["time"].to_list() == [expected]


def test_a_zone_applies_only_to_times_without_one():
    assert (
        seconds("2024-03-14 16:09:00", "2024-03-14T15:09:00Z", "1710428940", "14.3.2024 16:09", timezone="Europe/Paris")
        == [INSTANT] * 4
    )


def test_no_row_is_lost_when_the_clocks_change():
    skipped, repeated = seconds("2024-03-31 02:30:00", "2024-10-27 02:30:00", timezone="Europe/Paris")
    assert [skipped, repeated] == seconds("2024-03-31T01:30:00Z", "2024-10-27T00:30:00Z")


@pytest.mark.parametrize("size", [40, 1 << 20])
@pytest.mark.parametrize(("last", "day"), [("06/13/1998", datetime(1998, 6, 1)), ("13/06/1998", datetime(1998, 1, 6))])
def test_the_whole_file_settles_the_order_of_day_and_month(read, block_size, size, last, day):
    block_size(size)
    batch = read("time,src,dst\n" + "06/01/1998-00:00,a,b\n" * 9 + f"07/32/1998-00:00,a,b\n{last}-00:00,a,b\n")
    assert batch.flows["time"].to_list()[:-1] == [day.replace(tzinfo=UTC).timestamp()] * 9
    assert batch.examples[0].where.endswith("line 11")


def test_parquet_is_settled_by_the_whole_file_too(read, monkeypatch):
    monkeypatch.setattr("curvstream.formats.parquet._ROWS", 1)
    pl.DataFrame({"time": ["01/02/1970", "01/13/1970"], "src": 1, "dst": 2}).write_parquet(buffer := io.BytesIO())
    assert read(buffer.getvalue()).flows.rows() == [(86400, "1", "2"), (12 * 86400, "1", "2")]


@pytest.mark.parametrize("dates", [("06/01/1998", "06/02/1998"), ("13/06/1998", "06/13/1998")])
def test_dates_that_read_two_ways_are_an_error(read, dates):
    with pytest.raises(InputError, match="--time-format day-first"):
        read("time,src,dst\n" + "".join(f"{date},a,b\n" for date in dates))


def test_a_date_and_a_time_in_two_columns(read):
    assert read("Date,Time,src,dst\n2024-03-14,15:09,a,b\n").flows["time"].to_list() == [INSTANT]


def test_records_with_no_time_may_take_their_file_s(read, tmp_path):
    (path := tmp_path / "hour").write_text("src,dst\na,b\n")
    os.utime(path, (INSTANT, INSTANT))
    assert read(path, time_format="arrival").flows.rows() == [(INSTANT, "a", "b")]
