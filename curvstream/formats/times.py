"""Times, however they are written, as seconds. Each value is read alone, so that batches can be cut anywhere."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from curvstream.errors import InputError
from curvstream.settings.reading import ReadingSettings

_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
_LIMIT = 1e11  # seconds; a larger number is in a smaller unit
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_ISO = re.compile(r"\d{4}([-/])\d\d\1\d\d([T ])\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:?\d\d)?")
_CLOCK = (
    r"(?:(?:t|[-_:]|,? (?:at )?)(?<hour>\d\d?)(?:[:.h]?(?<minute>\d\d)(?:[:.]?(?<second>\d\d(?:[.,]\d+)?))?)?"
    r" ?(?:(?<half>[ap])\.?m\.?)?)?"
    r" ?(?<utc>z|utc|gmt)?(?:(?<sign>[+-])(?<hours>\d\d?):?(?<minutes>\d\d)?(?: utc)?)?$"
)
_DATES = (
    r"(?<year>\d{4})[-/. ](?<month>\d\d?|[a-z]{3,9})[-/. ](?<day>\d\d?)",
    r"(?<year>\d{4})(?<month>\d\d)(?<day>\d\d)",
    r"(?<day>\d\d?)(?:st|nd|rd|th|\.)?[-/ ]?(?<month>[a-z]{3,9})\.?,?[-/ ]?(?<year>\d{4}|\d\d)",
    r"(?<month>[a-z]{3,9})\.?[- ](?<day>\d\d?)(?:st|nd|rd|th)?,?[- ](?<year>\d{4})",
    r"(?<day>\d\d?)\. ?(?<month>\d\d?)\. ?(?<year>\d{4}|\d\d)",
)
_EITHER_WAY = r"(?<day>\d\d?)[-/](?<month>\d\d?)(?:-|/)(?<year>\d{4}|\d\d)"


class UnsettledDates(InputError):
    """Dates that read both day first and month first, with nothing so far to say which."""


@dataclass
class Clock:
    """Reads one feed's times. It learns from the first date that reads only one way whether days come first."""

    settings: ReadingSettings
    day_first: bool | None = None
    contradiction: str | None = None  # a date that reads only the other way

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
        found = _ISO.fullmatch(values.first(ignore_nulls=True) or "")  # type: ignore[arg-type]
        seconds = self._iso(values, found) if found else self._scaled(values)
        if seconds.null_count() > values.null_count():
            rest = values.filter(seconds.is_null()).drop_nulls().unique(maintain_order=True)
            seconds = seconds.fill_null(values.replace_strict(rest, self._spelled(rest), default=None))
        return seconds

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

    def _iso(self, values: pl.Series, found: re.Match[str]) -> pl.Series:
        dash, gap, fraction, zone = found.groups()
        digits = len(fraction or ".") - 1
        pattern = f"%Y{dash}%m{dash}%d{gap}%H:%M:%S" + {0: "", 3: ".%3f", 6: ".%6f", 9: ".%9f"}.get(digits, "%.f")
        # A zone that is matched as plain text keeps Polars on its fast parser.
        parse = pl.first().str.to_datetime(pattern + (zone or ""), time_unit="us", strict=False, cache=False)
        stamps = values.to_frame().lazy().select(parse).collect(engine="streaming").to_series()  # on every core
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
            # An hour that daylight saving leaves out keeps the offset from before it.
            before = (stamps.dt.offset_by("-1h")).dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
            stamps = stamps.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
            stamps = stamps.fill_null(before.dt.offset_by("1h"))
        return _from_micros(stamps.dt.epoch("us"))

    def _spelled(self, values: pl.Series) -> pl.Series:
        """The slow way, for every spelling that we know."""
        text = values.str.to_lowercase().str.replace_all(r"\s+", " ").str.strip_chars(" '\"[]")
        seconds = self._scaled(to_numbers(text))
        text = text.str.replace(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ", "")
        text = text.str.replace(r"^([a-z]{3} \d\d?) ([\d:.]+(?: utc| gmt)?) (\d{4})$", "$1 $3 $2")
        # 24-01-02 might begin with its year.
        either = text.set(text.str.contains(r"^\d\d?-\d\d?-\d\d\b"), None)
        if (parts := _parts(either, _EITHER_WAY)) is not None:
            seconds = seconds.fill_null(self._either_way(values, parts))
        for date in _DATES:
            if seconds.has_nulls() and (parts := _parts(text, date)) is not None:
                seconds = seconds.fill_null(self._assembled(parts))
        return seconds

    def _either_way(self, values: pl.Series, parts: pl.DataFrame) -> pl.Series:
        by_day, by_month = self._assembled(parts), self._assembled(parts.rename({"day": "month", "month": "day"}))
        if self.settings.time_format in ("day-first", "month-first"):
            return by_day if self.settings.time_format == "day-first" else by_month
        telling = by_day.is_null() != by_month.is_null()
        if self.day_first is None and telling.any():
            self.day_first = by_day.filter(telling)[0] is not None
        if self.day_first is None and (unclear := values.filter(by_day != by_month)).len():
            raise UnsettledDates(
                f"the date in {unclear[0]!r} reads two ways, and no other row says which is meant; "
                "add --time-format day-first or --time-format month-first"
            )
        seconds = by_day if self.day_first else by_month
        self.contradiction = self.contradiction or next(iter(values.filter(telling & seconds.is_null())), None)
        return seconds

    def _assembled(self, parts: pl.DataFrame) -> pl.Series:
        def number(name: str) -> pl.Expr:
            return pl.col(name).cast(pl.Int64, strict=False)

        year, hour, half = number("year"), number("hour").fill_null(0), pl.col("half")
        year = pl.when(year >= 100).then(year).otherwise((year + 30) % 100 + 1970)
        named = pl.col("month").str.head(3).replace_strict(_MONTHS, range(1, 13), default=None)
        hour = pl.when(half.is_null() | (hour > 12)).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
        minute = number("minute").fill_null(0)
        second = pl.col("second").str.replace(",", ".").cast(pl.Float64, strict=False).fill_null(0)
        date = pl.format("{}-{}-{}", year, pl.coalesce(number("month"), named), "day")
        micros = (hour * 60 + minute) * 60 * 10**6 + (second * 1e9).round().cast(pl.Int64) // 1000
        offset = (number("hours") * 60 + number("minutes").fill_null(0)) * (1 - 2 * (pl.col("sign") == "-"))
        stamp = date.str.to_date("%Y-%m-%d", strict=False).dt.epoch("us") + micros
        stamps, offsets = parts.select(
            stamp=pl.when(hour <= 24, minute < 60, second < 61).then(stamp),
            offset=pl.coalesce(offset, pl.when(pl.col("utc").is_not_null()).then(0)) * 60 * 10**6,
        )
        return _from_micros(stamps - offsets).fill_null(self._instants(stamps.cast(pl.Datetime("us"))))


def to_numbers(text: pl.Series) -> pl.Series:
    """Numbers as people write them: padded, in groups of three digits, or with a decimal comma. Otherwise null."""
    value = pl.first().str.strip_chars()
    points = value.str.contains(r"^-?\d{1,3}(\.\d{3}){2,}(,\d+)?$|^-?\d{1,3}\.\d{3},\d+$")
    grouped = value.str.contains(r"^-?[1-9]\d{0,2}([,'\s]\d{3})+(\.\d+)?$")
    value = pl.when(points).then(value.str.replace_all(".", "", literal=True)).otherwise(value)
    value = pl.when(grouped).then(value.str.replace_all(",", "")).otherwise(value.str.replace(",", "."))
    value = value.str.replace_all(r"['\s](\d{3})", "$1")
    return text.to_frame().select(value.cast(pl.Float64, strict=False)).to_series()


def _parts(text: pl.Series, date: str) -> pl.DataFrame | None:
    pattern = f"^{date}{_CLOCK}".replace(r"\d", "[0-9]")
    return text.str.extract_groups(pattern).struct.unnest() if text.str.contains(pattern).any() else None


def _from_micros(micros: pl.Series) -> pl.Series:
    return pl.Series(micros.to_numpy() / 1e6, nan_to_null=True)
