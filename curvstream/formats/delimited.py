"""The one reader of delimited text: it splits lines into the fields that a layout uses."""

import contextlib
import csv
import re
from collections.abc import Mapping

import polars as pl

from curvstream.formats.catalog import GENERIC
from curvstream.formats.layout import OVERFLOW, Layout, label
from curvstream.formats.lines import as_text, count, count_lines, lines_of, pieces, to_block
from curvstream.formats.streams import HEAD, MAX_FIELD_LINES

SEPARATORS = "\t;,| "
_COMPILED_FROM = 4 << 20  # bytes; smaller logs do not repay loading the compiled splitter


def split_line(line: str, separator: str) -> list[str]:
    """One line's fields, trimmed."""
    line = " ".join(line.split()) if separator == " " else line.replace("\r", "")
    if '"' in line:
        fields = next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True))
    else:
        fields = line.split(separator)
    return [field.strip() for field in fields]


def read_fields(block: bytes, layout: Layout) -> pl.DataFrame:
    """The columns that the layout uses, with one row for each line."""
    types: dict[str, type[pl.DataType]] = {label(p): pl.String for places in layout.places.values() for p in places}
    # To look for surplus fields is to split the whole row, which programs' own wide logs do not need.
    width = layout.width if layout.form is GENERIC or str(layout.width - 1) in types else 0
    if len(block) >= _COMPILED_FROM and (fields := _split_compiled(block, layout, set(types), width)) is not None:
        return fields
    if width:
        types[str(layout.width)] = pl.String
    fields = split_block(block, layout.separator, types, layout.number_types)
    return fields.rename({str(layout.width): OVERFLOW}, strict=False) if layout.width else fields


def _split_compiled(block: bytes, layout: Layout, used: set[str], width: int) -> pl.DataFrame | None:
    from curvstream.formats.plain import split_plain

    wholes = {name for name, whole in layout.numeric.items() if whole}
    ports = {label(place) for role in ("src_port", "dst_port") for place in layout.places.get(role, [])}
    ports = ports if layout.name == "lanl2017" else ports & wholes
    if layout.separator == " " and _has_wide_gaps(block):
        return None
    texts, numbers, tokens = ([*map(int, names)] for names in (used - wholes - ports, wholes - ports, ports))
    return split_plain(block, layout.separator, texts, numbers, tokens, width)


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
            as_text(text),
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

    if not quoted or not (count(block, '"') % 2 or f'{separator} "'.encode() in block[:HEAD]):
        for attempt in ({**types, **hoped}, types)[not hoped :]:
            with contextlib.suppress(pl.exceptions.PolarsError):
                fields = scan(block, attempt)
                if not quoted or fields.height == count_lines(block):
                    return fields
                break
    lines = lines_of(block)
    return scan(to_block(requoted(lines, separator) if quoted else lines), types)


def _has_wide_gaps(block: bytes) -> bool:
    blanks = (piece <= ord(" ") for piece in pieces(block, overlap=1))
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
