"""The one reader of delimited text: it finds the separator and the header, and splits lines into fields."""

import contextlib
import csv
import io
import re
from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl

from curvstream.errors import InputError
from curvstream.formats.binary import Octets
from curvstream.formats.catalog import GENERIC, candidates, plain
from curvstream.formats.layout import OVERFLOW, Layout, Place, find_layout, in_order, label, lacking, require
from curvstream.formats.streams import HEAD, MAX_FIELD_LINES
from curvstream.settings.reading import ReadingSettings

SEPARATORS = "\t;,| "
NO_VALUE = ["-", "?"]
NO_RECORD = r"""^\s*[#%]|^[\s,;|"\x1a\x{feff}]*$"""  # a comment or an empty row
NUMERIC_ROLES = ("time", "src_port", "dst_port", "bytes", "bytes_back")
_NUMBER = re.compile(r"-?\d+(\.\d+)?")
TIME = re.compile(r"['\[]?([A-Za-z]{3,9}[,. -]+){0,2}-?\d[\d\W_]*(\w{1,9}[\d\W]*){0,4}")


def split_line(line: str, separator: str) -> list[str]:
    """One line's fields, trimmed."""
    line = " ".join(line.split()) if separator == " " else line.replace("\r", "")
    if '"' in line:
        fields = next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True))
    else:
        fields = line.split(separator)
    return [field.strip() for field in fields]


def lines_of(block: bytes) -> pl.Series:
    return pl.read_lines(block if block.isascii() else block.decode(errors="replace").encode()).to_series()


def count_lines(block: bytes) -> int:
    return _count(block, "\n") + (not block.endswith(b"\n"))


def _count(block: bytes, letter: str) -> int:
    return sum(int(np.count_nonzero(piece == ord(letter))) for piece in _pieces(block))


def _pieces(block: bytes, overlap: int = 0) -> Iterator[Octets]:
    """Parts small enough to stay in the processor's cache, where NumPy is several times as fast as `bytes`."""
    octets, size = np.frombuffer(block, np.uint8), 1 << 18
    return (octets[start : start + size + overlap] for start in range(0, len(octets), size))


def to_block(lines: pl.Series) -> bytes:
    buffer = io.BytesIO()
    lines.to_frame().write_csv(buffer, include_header=False, quote_style="never")
    return buffer.getvalue()


def recognise(lines: list[str], settings: ReadingSettings) -> tuple[Layout, int]:
    """The layout of a feed that begins with these lines, and how many of them are titles and header."""
    listed = in_order(settings)
    for number, line in enumerate(lines):
        if not line[:1].isdigit() and (layout := read_header(line, settings)):
            above = number + 1 + "".join(lines[number + 1 : number + 2]).startswith("#types")
            return _sampled(layout, lines[above:]), above
        if line.strip() and not listed and (found := _declared(line, lines, settings)):
            return found
    if listed:
        return _headless(listed, "", lines, settings)
    forced = [(key, form) for key, form in candidates(settings.format).items() if settings.format and form.header]
    if forced and not settings.columns:
        return _headless(forced[0][1].header.split(), forced[0][0], lines, settings)
    rows = [line for line in lines if line.strip() and not re.match(r"\s*#(?!fields)", line)] or [""]
    splits = [split_line(line, separator) for line in rows[:5] for separator in SEPARATORS[:-1]]
    fields = max(splits, key=len) if max(map(len, splits)) > 1 else split_line(rows[0], " ")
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
    return _sampled(layout, lines[first:]), first


def _has_numbers(row: list[str]) -> bool:
    return any(field[:1].isdigit() for field in row)


def _sampled(layout: Layout, lines: list[str]) -> Layout:
    """Note the columns that look like numbers, which Polars can then parse as it splits."""
    layout.places = {role: places[:1] for role, places in layout.places.items()}
    rows = [split_line(line, layout.separator) for line in lines if not line.startswith("#")]
    for place in (place for role in NUMERIC_ROLES for place in layout.places.get(role, [])):
        values = {field for row in rows for field in row[int(place[0]) :][:1]} - {""}
        if values and all(map(_NUMBER.fullmatch, values)):
            layout.numeric[label(place)] = all(map(str.isdigit, values))
    return layout


def read_fields(block: bytes, layout: Layout) -> pl.DataFrame:
    """The columns that the layout uses, with one row for each line."""
    types: dict[str, type[pl.DataType]] = {label(p): pl.String for places in layout.places.values() for p in places}
    # To look for surplus fields is to split the whole row, which programs' own wide logs do not need.
    if layout.width and (layout.form is GENERIC or str(layout.width - 1) in types):
        types[str(layout.width)] = pl.String
    fields = split_block(block, layout.separator, types, layout.number_types)
    return fields.rename({str(layout.width): OVERFLOW}, strict=False) if layout.width else fields


def split_block(
    block: bytes, separator: str, types: Mapping[str, type[pl.DataType]], hoped: Mapping[str, type[pl.DataType]]
) -> pl.DataFrame:
    """Columns by number, with one row for each line. They have the `hoped` types if every row allows it."""
    if separator == " " and _has_wide_gaps(block):
        block = to_block(lines_of(block).str.replace_all(r"[ \t]+", " ").str.strip_chars())
    quoted = b'"' in block

    def scan(text: bytes, types: Mapping[str, type[pl.DataType]]) -> pl.DataFrame:
        schema = {str(n): types.get(str(n), pl.String) for n in range(1 + max(map(int, types)))}
        rows = pl.scan_csv(
            text,
            has_header=False,
            separator=separator,
            schema=schema,
            quote_char='"' if quoted else None,
            truncate_ragged_lines=True,
            extra_columns="ignore",
            missing_columns="insert",
            raise_if_empty=False,
        )
        return rows.select(*types).collect()

    if not quoted or not (_count(block, '"') % 2 or f'{separator} "'.encode() in block[:HEAD]):
        for attempt in ({**types, **hoped}, types)[not hoped :]:
            with contextlib.suppress(pl.exceptions.PolarsError):
                fields = scan(block, attempt)
                if not quoted or fields.height == count_lines(block):
                    return fields
                break
    lines = lines_of(block)
    return scan(to_block(requoted(lines, separator) if quoted else lines), types)


def _has_wide_gaps(block: bytes) -> bool:
    blanks = (piece <= ord(" ") for piece in _pieces(block, overlap=1))
    return b"\t" in block or block.startswith(b" ") or any((blank[1:] & blank[:-1]).any() for blank in blanks)


def _row_pattern(separator: str) -> str:
    gap = f"\\x{ord(separator):02x}"
    field = f'(?:"(?:[^"]|"")*"|[^"{gap}]*)'
    return f"^{field}(?:{gap}{field})*$"


def requoted(lines: pl.Series, separator: str) -> pl.Series:
    """Rewrite lines whose quotes would make Polars fail or run lines together.

    A field that goes on over several lines is joined onto its first, and the others are left empty.
    """
    odd = (~lines.str.contains(_row_pattern(separator))).arg_true().to_list()
    mended: dict[int, str] = {}
    for number in odd:
        if number in mended:
            continue
        line = lines[number]
        for extra, more in enumerate(lines[number + 1 : number + MAX_FIELD_LINES] if line.count('"') % 2 else [], 1):
            if more.count('"') % 2:
                joined = " ".join(lines[number : number + extra + 1])
                if re.match(_row_pattern(separator), joined):
                    line = joined
                    mended |= dict.fromkeys(range(number + 1, number + extra + 1), "")
                break
        fields = (field.replace('"', '""') for field in split_line(line, separator))
        mended[number] = separator.join(f'"{field}"' if field else "" for field in fields)
    order = sorted(mended)
    return lines.scatter(order, [mended[number] for number in order]) if order else lines


def ends_early(block: bytes, layout: Layout) -> bool:
    """Whether the last line was half written: it has no end, and fewer fields than a row."""
    if not layout.width or block.endswith(b"\n"):
        return False
    last = block[block.rfind(b"\n") + 1 :].decode(errors="replace")
    return len(split_line(last, layout.separator)) < layout.width
