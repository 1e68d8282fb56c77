"""Small side files (edge lists, matrices, labels), read as forgivingly as flow logs."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from curvstream.errors import InputError
from curvstream.formats import delimited
from curvstream.formats.catalog import plain
from curvstream.formats.headers import TIME
from curvstream.formats.lines import NO_RECORD, lines_of, to_block
from curvstream.formats.spellings import read_date, refuse_day_numbers, to_numbers
from curvstream.formats.streams import HEAD, name_of, open_stream
from curvstream.formats.times import Clock
from curvstream.settings.reading import ReadingSettings

MAX_BYTES = 1 << 30


@dataclass(frozen=True)
class Table:
    """Trimmed cells, null where empty, without titles, comments and empty rows. A header is still the first row."""

    name: str
    cells: pl.DataFrame  # the columns are named "0", "1" and so on
    lines: pl.Series  # where each row is in the file
    decimal_comma: bool

    def find(self, *names: str) -> int | None:
        """The column that the first row calls by one of these names, whatever its case, spacing and punctuation."""
        header = [plain(cell or "") for cell in self.cells.row(0)]
        return next((header.index(plain(name)) for name in names if plain(name) in header), None)

    @property
    def looks_headed(self) -> bool:
        """Whether the first row has words above a column of numbers or dates. Of a table of words, ask `find`."""
        return _is_above(self.cells.row(0), self.cells.slice(1, 20).rows())

    def body(self) -> "Table":
        """The table without its first row."""
        return Table(self.name, self.cells.slice(1), self.lines.slice(1), self.decimal_comma)

    def text(self, column: int) -> pl.Series:
        """A column in which no cell may be empty."""
        return self._checked(column, self._column(column), "a value", False)

    def numbers(self, column: int, optional: bool = False) -> pl.Series:
        """A column of numbers, `inf` and `nan` among them. If optional, empty cells are null."""
        cells = self._column(column)
        if self.decimal_comma and cells.str.contains(",").any():  # then 1.200 is a thousand and more
            cells = cells.str.replace(r"^(-?[0-9]{1,3})\.([0-9]{3})$", "$1$2")
        return self._checked(column, to_numbers(cells, self.decimal_comma), "a number", optional)

    def times(self, column: int, settings: ReadingSettings, optional: bool = False) -> pl.Series:
        """A column of times, in seconds, by the rules for flow logs."""
        cells = self._column(column)
        try:
            refuse_day_numbers([] if settings.time_format else cells.drop_nulls().head(100))
            seconds = Clock(settings, decimal_comma=self.decimal_comma).seconds(cells)
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from error
        return self._checked(column, seconds, "a time (see --time-format)", optional)

    def _column(self, column: int) -> pl.Series:
        if column >= self.cells.width:
            raise InputError(f"{self.name} has no column {column + 1}; check its separators")
        return self.cells[:, column]

    def _checked(self, column: int, values: pl.Series, kind: str, optional: bool) -> pl.Series:
        cells = self._column(column)
        for row in (values.is_null() & (cells.is_not_null() | (not optional))).arg_true().head(1):
            found = repr(cells[row][:100]) if cells[row] else "nothing"
            raise InputError(f"{self.name} line {self.lines[row]}: column {column + 1} should hold {kind}, not {found}")
        return values


def read_table(path: Path) -> Table:
    """A delimited file or `-`, compressed or not. It has at least one row."""
    with open_stream(path) as stream:
        text = bytearray()
        for block in stream.lines():
            text += block
            if len(text) > MAX_BYTES:
                raise InputError(f"it is larger than the limit of {MAX_BYTES >> 30} GiB for a table")
        lines = lines_of(bytes(text))
        kept = (~lines.str.contains(NO_RECORD + '|^"?sep=."?$')).arg_true()
        if kept.is_empty():
            raise InputError("it has no rows")
    lines = lines.gather(kept)
    separator, width = _shape([line[:HEAD] for line in lines.head(50)])
    if width > 1 and separator != " ":
        width = max(
            width,
            len(
                delimited.split_line(lines[lines.str.count_matches(separator, literal=True).arg_max() or 0], separator)
            ),
        )
    types = dict.fromkeys(map(str, range(width)), pl.String)
    cells = delimited.split_block(to_block(lines), separator, types, {})
    cells = cells.select(pl.all().str.strip_chars().replace("", None))
    filled = cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    cells, kept = cells.filter(filled), kept.filter(filled)
    titles = _titles(cells.head(50).rows())
    columns = [column for column in cells.slice(titles) if column.null_count() < len(column)]
    cells = pl.DataFrame({str(number): column for number, column in enumerate(columns)})
    return Table(name_of(path), cells, kept.slice(titles) + 1, decimal_comma=separator == ";")


def _shape(lines: list[str]) -> tuple[str, int]:
    """The separator that splits the most lines alike, and the widest row that it gives."""

    def widths(separator: str) -> list[int]:
        return [len(delimited.split_line(line, separator)) for line in lines]

    def fit(separator: str) -> float:
        alike = max(Counter(width for width in widths(separator) if width > 1).values(), default=0)
        return alike / 3 if separator == " " else alike  # titles, names and dates hold spaces too

    separator = max(delimited.SEPARATORS, key=fit)
    if separator == " " and any(read_date(lines[-1])):  # one column of times
        separator = "\t"
    return separator, max(widths(separator))


def _titles(rows: list[tuple[str | None, ...]]) -> int:
    """How many rows lie above the header, or above the data if there is none."""
    filled = [sum(cell is not None for cell in row) for row in rows]
    usual = Counter(reversed(filled)).most_common(1)[0][0]
    first = next(number for number, count in enumerate(filled) if count >= min(2, usual))
    while first + 2 < len(rows) and _is_above(rows[first + 1], rows[first + 2 :]):
        first += 1
    return first


def _is_above(row: tuple[str | None, ...], below: list[tuple[str | None, ...]]) -> bool:
    def is_value(cell: str | None) -> bool:
        return bool(cell and (TIME.fullmatch(cell) or re.fullmatch(r"(?i)[-+]?(inf|nan|\.\d+)", cell)))

    columns = [[cell for cell in column if cell] for column in zip(*below, strict=True)]
    numeric = [number for number, column in enumerate(columns) if column and all(map(is_value, column))]
    return bool(numeric) and not any(is_value(row[number]) for number in numeric)
