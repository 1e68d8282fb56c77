"""Dates and numbers as people and spreadsheets write them, one value at a time."""

import math
import re
from collections.abc import Iterable
from datetime import date
from typing import NamedTuple

import polars as pl

from curvstream.errors import InputError

_MONTHS = {name: number for number, name in enumerate("jan feb mar apr may jun jul aug sep oct nov dec".split(), 1)}  # noqa: SIM905
_CLOCK = (
    r"(?:(?:t|[-_:]|,? (?:at )?)(?P<hour>\d\d?)(?:[:.h]?(?P<minute>\d\d)"
    r"(?:[:.]?(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?)? ?(?:(?P<half>[ap])\.?m\.?)?)?"
    r" ?(?P<utc>z|utc|gmt)?(?:(?P<sign>[+-])(?P<hours>[01]?\d):?(?P<minutes>\d\d)?(?: utc)?)?"
)
_EITHER_WAY, *_ONE_WAY = (
    re.compile(r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?" + day + _CLOCK, re.ASCII)
    for day in (
        # Not 24-01-02, which may begin with its year.
        r"(?!\d\d-\d\d-\d\d\b)(?P<day>\d\d?)[-/](?P<month>\d\d?)[-/](?P<year>\d{4}|\d\d)",
        r"(?P<year>\d{4})[-/. ](?P<month>\d\d?|[a-z]{3,9})[-/. ](?P<day>\d\d?)",
        r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)",
        r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[-/ ]?(?P<month>[a-z]{3,9})\.?,?[-/ ]?(?P<year>\d{4}|\d\d)",
        r"(?P<month>[a-z]{3,9})\.?[- ](?P<day>\d\d?)(?:st|nd|rd|th)?,?[- ](?P<year>\d{4})",
        r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4}|\d\d)",
    )
)
_YEAR_LAST = re.compile(r"([a-z]{3} \d\d?) ([\d:.]+(?: utc| gmt)?) (\d{4})$")  # as `date` prints it
_EPOCH = date(1970, 1, 1).toordinal()


class Reading(NamedTuple):
    """Microseconds since 1970. The two differ only for a date such as 01/02/2024; none where there is no such date."""

    day_first: int | None = None
    month_first: int | None = None
    has_zone: bool = False


def read_date(text: str) -> Reading:
    text = " ".join(text[:100].lower().split()).strip("'\"[]")
    if found := _EITHER_WAY.fullmatch(text):
        return _reading(found, (found["month"], found["day"]), (found["day"], found["month"]))
    text = _YEAR_LAST.sub(r"\1 \3 \2", text)
    for pattern in _ONE_WAY:
        if found := pattern.fullmatch(text):
            return _reading(found, *[(found["month"], found["day"])] * 2)
    return Reading()


def _reading(found: re.Match[str], *months_and_days: tuple[str, str]) -> Reading:
    year = int(found["year"]) if len(found["year"]) == 4 else (int(found["year"]) + 30) % 100 + 1970
    hour, minute, second, hours, minutes = (
        int(n or 0) for n in found.group("hour", "minute", "second", "hours", "minutes")
    )
    if found["half"] and hour <= 12:
        hour = hour % 12 + 12 * (found["half"] == "p")
    if (hour, minute, second) > (24, 0, 0) or minute > 59 or second > 60:
        return Reading()
    seconds = hour * 3600 + minute * 60 + second - (hours * 3600 + minutes * 60) * (-1 if found["sign"] == "-" else 1)
    clock = seconds * 10**6 + int((found["fraction"] or "")[:6].ljust(6, "0"))

    def micros(month: str, day: str) -> int | None:
        try:
            days = date(year, _MONTHS.get(month[:3]) or int(month), int(day)).toordinal() - _EPOCH
        except ValueError:
            return None
        return days * 86400 * 10**6 + clock

    first, other = (micros(*pair) for pair in months_and_days)
    return Reading(first, other, bool(found["utc"] or found["sign"]))


def refuse_day_numbers(values: Iterable[str]) -> None:
    """A spreadsheet's dates, which count days since 1900, would pass for relative seconds. Their fractions tell."""
    days = [float(value.replace(",", ".")) for value in values if re.fullmatch(r"[345]\d{4}[.,]\d{7,}", value)]
    endless = [day for day in days if abs(day - round(day, 6)) > 1e-8]
    if len(endless) >= 3 and all(abs(math.remainder(day * 86400e3, 1)) < 0.01 for day in days):
        raise InputError(
            f"times such as {min(endless)} look like a spreadsheet's day numbers; "
            "add --time-format excel, or --time-format s if they are seconds"
        )


def to_numbers(text: pl.Series, decimal_comma: bool = False) -> pl.Series:
    """Numbers that may be padded, in groups of three digits, or written with a decimal comma. Otherwise null.

    `decimal_comma` settles 1,234, which could be either.
    """
    numbers = text.cast(pl.Float64, strict=False)
    if numbers.null_count() > text.null_count():
        rest = text.filter(numbers.is_null()).drop_nulls().unique()
        plain = pl.Series([_ungrouped(value.strip(), decimal_comma) for value in rest]).cast(pl.Float64, strict=False)
        numbers = numbers.fill_null(text.replace_strict(rest, plain, default=None))
    return numbers


_GROUPED = re.compile(r"(-?[1-9]\d{0,2}([,.'\s])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?")


def _ungrouped(text: str, decimal_comma: bool) -> str:
    found = _GROUPED.fullmatch(text)
    if not found or (found[2] in ".,"[: 1 + decimal_comma] and text.count(found[2]) == 1 and not found[3]):
        return text.replace(",", ".")
    return f"{found[1].replace(found[2], '')}.{found[3] or 0}"
