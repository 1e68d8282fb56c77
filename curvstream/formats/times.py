"""Times, however they are written, as seconds. Each value is read alone, so that batches can be cut anywhere."""

import re
from dataclasses import dataclass
from typing import cast

import numpy as np
import polars as pl

from curvstream.errors import InputError
from curvstream.formats.spellings import read_date, to_numbers
from curvstream.settings.reading import ReadingSettings

_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
_YEAR_1000 = -30_610_224_000 * 10**6
_NUMBER = re.compile(r"[\d.]+")
_SAY_ORDER = "add --time-format day-first or --time-format month-first"
_LIMIT = 1e11  # seconds; a larger number is in a smaller unit
_FIXED = re.compile(
    r"(\d{4}|\d\d)([-/])\d\d\2(?:\d{4}|\d\d)([T -])\d\d:\d\d(:\d\d)?(\.\d+)?( [AP]M)?(Z|[+-]\d\d:?\d\d)?"
)


class UnsettledDates(InputError):
    """Dates that read both day first and month first, with nothing so far to say which."""


@dataclass
class Clock:
    """Reads one feed's times. It learns from the first date that reads only one way whether days come first."""

    settings: ReadingSettings
    day_first: bool | None = None
    decimal_comma: bool = False
    contradiction: str | None = None  # a date that reads only the other way

    def __post_init__(self) -> None:
        self.day_first = {"day-first": True, "month-first": False}.get(self.settings.time_format or "", self.day_first)

    def seconds(self, values: pl.Series) -> pl.Series:
        """Null where a value is not a time."""
        pattern = self.settings.time_format or ""
        if values.dtype.is_temporal():
            return self._instants(values.cast(pl.Datetime) if values.dtype == pl.Date else values)
        if "%" in pattern:
            return self._patterned(values.cast(pl.String).str.strip_chars(), pattern)
        if values.dtype.is_numeric():
            return self._scaled(values)
        values = values.cast(pl.String)
        if (first := cast("str | None", values.first(ignore_nulls=True))) is None:
            return values.cast(pl.Float64)
        seconds = self._scaled(values) if _NUMBER.fullmatch(first) else self._fixed(values, first)
        if seconds is None or seconds.null_count() > values.null_count():
            unread = values if seconds is None else values.filter(seconds.is_null())
            rest = unread.drop_nulls().unique(maintain_order=True)
            spelled = values.replace_strict(rest, self._spelled(rest), default=None, return_dtype=pl.Float64)
            seconds = spelled if seconds is None else seconds.fill_null(spelled)
        return seconds

    def refuse_contradiction(self) -> None:
        """In a file, one such date puts all the others in doubt."""
        if self.contradiction:
            raise InputError(
                f"{self.contradiction!r} has its day and month the other way round from the rest; {_SAY_ORDER}"
            )

    def _scaled(self, values: pl.Series) -> pl.Series:
        numbers = values.cast(pl.Float64, strict=False)
        unit, array = self.settings.time_format or "", numbers.to_numpy()
        if unit == "excel":
            return self._instants(((numbers - 25569) * 86400e3).round().cast(pl.Datetime("ms"), strict=False))
        # NumPy divides exactly, so a time on a window's edge stays there.
        if unit in _PER_SECOND:
            array = array / _PER_SECOND[unit]
        elif not array.size or -_LIMIT < array.min() <= array.max() < _LIMIT:
            return numbers
        else:
            stamps = (array >= 19700101e6) & (array < 21000101e6)  # such as 20240131235959, and not the year 2611
            array = array / np.where(array < 1e14, np.where(array < _LIMIT, 1, 1e3), np.where(array < 1e17, 1e6, 1e9))
            if stamps.any():
                written = self._patterned(numbers.cast(pl.Int64, strict=False).cast(pl.String), "%Y%m%d%H%M%S")
                array = np.where(stamps, written.to_numpy(), array)
        return pl.Series(np.where(np.abs(array) < _LIMIT, array, np.nan), nan_to_null=True)

    def _fixed(self, values: pl.Series, first: str) -> pl.Series | None:
        """The fast way, for times of fixed width that are laid out like the first."""
        found = _FIXED.fullmatch(first)
        if not found or (len(found[1]) == 2 and (self.day_first is None or not first[6:10].isdigit())):
            return None
        start, dash, gap, second, fraction, half, zone = (part or "" for part in found.groups())
        date = ("%Y", "%m", "%d") if len(start) == 4 else ("%d", "%m", "%Y") if self.day_first else ("%m", "%d", "%Y")
        digits = {0: "", 4: ".%3f", 7: ".%6f", 10: ".%9f"}.get(len(fraction), "%.f")
        # A zone that is matched as plain text keeps Polars on its fast parser.
        pattern = f"{dash.join(date)}{gap}{'%I' if half else '%H'}:%M{second and ':%S'}{digits}{half and ' %p'}{zone}"
        repeated = values.head(64).n_unique() < 16
        parse = pl.first().str.to_datetime(pattern, time_unit="us", strict=False, cache=repeated)
        stamps = values.to_frame().lazy().select(parse).collect(engine="streaming").to_series()  # on every core
        if (stamps.to_physical().min() or 0) < _YEAR_1000:  # type: ignore[operator]
            return None  # a year of two digits
        if not zone:
            return self._instants(stamps)
        offset = 0 if zone == "Z" else int(zone[:3]) * 3600 + int(zone[0] + zone[-2:]) * 60
        return _from_micros(stamps.to_physical() - offset * 10**6)

    def _patterned(self, values: pl.Series, pattern: str) -> pl.Series:
        try:
            stamps = values.str.to_datetime(pattern.replace(".%f", "%.f"), time_unit="us", strict=False)
        except pl.exceptions.PolarsError as error:
            raise InputError(f"--time-format {pattern!r} cannot be used: {str(error).splitlines()[0]}") from error
        return self._instants(stamps.dt.replace_time_zone("UTC") if "%s" in pattern else stamps)

    def _instants(self, stamps: pl.Series) -> pl.Series:
        if not getattr(stamps.dtype, "time_zone", None) and (zone := self.settings.timezone) != "UTC":
            local, stamps = stamps, _in_zone(stamps, zone)
            if stamps.null_count() > local.null_count():  # the hour that daylight saving leaves out
                stamps = stamps.fill_null(_in_zone(local.dt.offset_by("-1h"), zone).dt.offset_by("1h"))
        return _from_micros(stamps.dt.epoch("us"))

    def _spelled(self, values: pl.Series) -> pl.Series:
        """The slow way, for every spelling that we know."""
        readings = [read_date(value) for value in values]
        two_way = [
            (value, reading) for value, reading in zip(values, readings, strict=True) if reading[0] != reading[1]
        ]
        telling = [(value, reading.month_first is None) for value, reading in two_way if None in reading[:2]]
        if self.day_first is None and telling:
            self.day_first = telling[0][1]
        if self.day_first is None and two_way:
            raise UnsettledDates(
                f"the date in {two_way[0][0]!r} reads two ways, and no other row says which; {_SAY_ORDER}"
            )
        if not self.settings.time_format:
            self.contradiction = next(
                (value for value, order in telling if order != self.day_first), self.contradiction
            )
        micros = pl.Series([reading[not self.day_first] for reading in readings], dtype=pl.Int64)
        zoned = pl.Series([reading.has_zone for reading in readings])
        seconds = _from_micros(micros).zip_with(zoned, self._instants(micros.cast(pl.Datetime("us"))))
        return (
            seconds.fill_null(self._scaled(to_numbers(values, self.decimal_comma))) if seconds.has_nulls() else seconds
        )


def _in_zone(stamps: pl.Series, zone: str) -> pl.Series:
    return stamps.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")


def _from_micros(micros: pl.Series) -> pl.Series:
    return pl.Series(micros.to_numpy() / 1e6, nan_to_null=True)
