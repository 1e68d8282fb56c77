"""How a delimited feed is laid out, from its first lines: the separator, any titles, and the header."""

import re

from curvstream.errors import InputError
from curvstream.formats.catalog import candidates, plain
from curvstream.formats.delimited import SEPARATORS, split_line
from curvstream.formats.layout import NUMERIC_ROLES, Layout, Place, find_layout, in_order, label, lacking, require
from curvstream.formats.spellings import refuse_day_numbers
from curvstream.settings.reading import ReadingSettings

_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_NAMES = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun"
TIME = re.compile(
    rf"(?i)['\[]?(({_NAMES})[a-z]*[,. -]+){{0,2}}-?\d.{{0,60}}"
)  # what may be one, unlike a column's name


def find_header(lines: list[str], settings: ReadingSettings) -> tuple[Layout, int]:
    """The layout of a feed that begins with these lines, and how many of them are titles and header."""
    listed = in_order(settings)
    for number, line in enumerate(lines):
        if not line[:1].isdigit() and (layout := read_header(line, settings)):
            above = number + 1 + "".join(lines[number + 1 : number + 2]).startswith("#types")
            return _sampled(layout, lines[above:], settings), above
        if line.strip() and not listed and (found := _declared(line, lines, settings)):
            return found
    if listed:
        return _headless(listed, "", lines, settings)
    forced = [(key, form) for key, form in candidates(settings.format).items() if settings.format and form.header]
    if forced and not settings.columns:
        return _headless(forced[0][1].header.split(), forced[0][0], lines, settings)
    rows = [line for line in lines if line.strip() and not re.match(r"\s*#(?!fields)", line)] or [""]
    splits = [split_line(line, separator) for line in rows[:5] for separator in SEPARATORS[:-1]]
    fields = (
        max(splits, key=lambda split: sum(map(bool, split))) if max(map(len, splits)) > 1 else split_line(rows[0], " ")
    )
    if len(fields) > 1 and not any(TIME.fullmatch(field) for field in fields):
        require(find_layout(_numbered(fields), settings), _numbered(fields), settings)
    raise InputError(
        f"no header or known format in {rows[0][:200]!r}; list what the columns hold with --columns "
        "(such as --columns src,dst,-,time), or name the format with --format"
    )


def read_header(line: str, settings: ReadingSettings) -> Layout | None:
    """The layout that this line declares, if it is a header that names all we need."""
    line = re.sub(r"^\s*(#fields\s|[#%] ?)", "", line)
    listed = in_order(settings)
    for separator in (separator for separator in SEPARATORS if separator in line):
        fields = split_line(line, separator)
        names = _numbered(fields)
        if len(fields) < 2 or (separator == " " and re.search(r"[,;|:]", line)):
            continue
        layout = find_layout(names, settings)
        if lacking(layout, settings) or not {*map(plain, listed)} <= {*map(plain, fields)}:
            continue
        as_listed = find_layout(_numbered(listed), settings).places
        if "time" in as_listed and as_listed["time"] == layout.places.get("time"):
            layout.places |= as_listed
        layout.separator, layout.width = separator, len(fields)
        return require(layout, names, settings)
    return None


def _numbered(names: list[str]) -> dict[str, Place]:
    places: dict[str, Place] = {}
    for number, name in enumerate(names):
        places.setdefault(name, [str(number)])
    return places


def _declared(line: str, lines: list[str], settings: ReadingSettings) -> tuple[Layout, int] | None:
    """A format that has no header, known by the look of a row."""
    for key, form in candidates(settings.format).items():
        for separator in (separator for separator in SEPARATORS if form.row and separator in line):
            fields = split_line(line, separator)
            if any(re.fullmatch(form.row, glue.join(fields).rstrip(glue)) for glue in ", "):
                return _headless(form.header.split(), key, lines, settings)
    return None


def _headless(names: list[str], key: str, lines: list[str], settings: ReadingSettings) -> tuple[Layout, int]:
    """Columns whose names we are told. Lines above the first that has a digit for a time are titles."""
    layout = find_layout(_numbered(names), settings, key)
    if missing := lacking(layout, settings):
        raise InputError(
            f"--columns names no column for {' or '.join(missing)}; list the columns in order, such as src,dst,-,time"
            + ("; add --time-format arrival if the rows have no times" if "time" in missing else "")
        )
    needed = 1 + max(int(layout.places[role][0][0]) for role in ("src", "dst", "time") if role in layout.places)
    at = int(layout.places["time"][0][0]) if "time" in layout.places else None

    def rows(separator: str) -> list[int]:
        split = (
            (n, split_line(line, separator))
            for n, line in enumerate(lines)
            if separator in line and line[0] not in "#%"
        )
        return [n for n, row in split if len(row) >= needed and (at is None or TIME.fullmatch(row[at]))]

    layout.separator, found = max(
        ((separator, rows(separator)) for separator in SEPARATORS), key=lambda fit: len(fit[1])
    )
    if not found:
        sample = next((line for line in reversed(lines[:3]) if line.strip()), "")
        flag = "--format" if key else "--columns"
        raise InputError(f"rows such as {sample[:200]!r} do not hold {','.join(names)}; check {flag}")
    layout.width = len(names) if key else 0
    # A row with a bad time is not a title: it has numbers.
    first = found[0]
    while first and len(row := split_line(lines[first - 1], layout.separator)) > 1 and _has_numbers(row):
        first -= 1
    return _sampled(layout, lines[first:], settings), first


def _has_numbers(row: list[str]) -> bool:
    return any(field[:1].isdigit() for field in row)


def _sampled(layout: Layout, lines: list[str], settings: ReadingSettings) -> Layout:
    """Note the columns that look like numbers, which Polars can then parse as it splits."""
    layout.places = {role: places[:1] for role, places in layout.places.items()}
    rows = [split_line(line, layout.separator) for line in lines if not line.startswith("#")]
    roles = [role for role in NUMERIC_ROLES if role != "time" or "%" not in (settings.time_format or "")]
    for place in (place for role in roles for place in layout.places.get(role, [])):
        values = {field for row in rows for field in row[int(place[0]) :][:1]} - {""}
        is_time, whole = place in layout.places.get("time", []), all(map(str.isdigit, values))
        if is_time and not settings.time_format:
            refuse_day_numbers(values)
        if values and all(map(_NUMBER.fullmatch, values)) and (whole or is_time or layout.separator != ";"):
            layout.numeric[label(place)] = whole
    return layout
