"""Edge lists and matrices from files, for `curvature` and `correlate`."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import typer
from numpy.typing import NDArray

from curvstream.compiled import Floats
from curvstream.errors import InputError
from curvstream.formats.spellings import to_numbers
from curvstream.formats.tables import Table, read_table
from curvstream.geometry.graphs import END_NAMES, Graph, as_graph, from_matrix


def read_graph(path: Path, columns: str | None) -> Graph | Floats:
    """An edge list or a matrix of 0 and 1 as a graph; any other matrix as distances."""
    table = read_table(path)
    ends = [table.find(*names) for names in END_NAMES]
    if columns or None not in ends or not _is_matrix(table):
        return _edge_list(table, _named_columns(table, columns) if columns else ends)
    matrix, names = _matrix(table)
    return from_matrix(matrix, names) if np.isin(matrix, (0, 1)).all() else matrix


def print_json(result: dict[str, Any]) -> None:
    """Strict JSON, in which an infinite curvature or bound is null."""

    def finite(value: str) -> float | None:
        return float(value) if math.isfinite(float(value)) else None

    typer.echo(json.dumps(json.loads(json.dumps(result), parse_constant=finite)))


def _is_matrix(table: Table) -> bool:
    """Numbers throughout but for a row and a column of names, and either square or with zeros down the diagonal."""
    rows, width = table.cells.shape
    if min(rows, width) < 3:
        return False
    corner = table.cells[1:21, 1:21]
    numbers = np.column_stack([to_numbers(column).to_numpy() for column in corner])
    zeros = any(len(line := numbers.diagonal(shift)) >= 3 and not line.any() for shift in (0, -1))
    return bool(np.isnan(numbers).mean() < 0.5 and (rows - width in (0, 1) or zeros))


def _matrix(table: Table) -> tuple[Floats, NDArray[Any] | None]:
    """Names may stand above the numbers, or above and beside them."""
    (rows, width), header = table.cells.shape, _first_row(table)
    numbers = to_numbers(header)
    beside = numbers[0] is None and not (numbers % 1).sum() and (rows == width or header[0] is None)
    names = table.cells[1:, 0] if beside else header if rows > width else None
    body, columns = table if names is None else table.body(), list(range(beside, width))
    if names is not None and beside and names.sort().equals(header[1:].sort()):
        columns = (1 + header[1:].arg_sort().gather(names.rank("ordinal") - 1)).to_list()
    matrix = np.column_stack([body.numbers(column).to_numpy() for column in columns])
    if matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"{table.name}: a matrix must be square, not {len(matrix)} rows of {matrix.shape[1]} numbers")
    return matrix, None if names is None else names.to_numpy()


def _first_row(table: Table) -> pl.Series:
    return pl.Series(table.cells.row(0), dtype=pl.String)


def _named_columns(table: Table, columns: str) -> list[int | None]:
    ends = [table.find(name) for name in columns.split(",")]
    if len(ends) != 2 or None in ends:
        raise InputError(f"--columns takes two names from the first row of {table.name}, {table.cells.row(0)[:12]}")
    return ends


def _edge_list(table: Table, ends: list[int | None]) -> Graph:
    if table.cells.width < 2:
        raise InputError(f"{table.name} has one column; an edge list needs two nodes on each row")
    first, second = ends
    if first is None or second is None:
        first, second = 0, 1
        if table.looks_headed or _has_lone_first_row(table):
            typer.echo(f"{table.name}: linking the columns {table.cells.row(0)[:2]}; see --columns", err=True)
            table = table.body()
    else:
        table = table.body()
    if table.cells.is_empty():
        raise InputError(f"{table.name} has a header but no links")
    return as_graph(pl.DataFrame({"src": table.text(first), "dst": table.text(second)}))


def _has_lone_first_row(table: Table) -> bool:
    """Words that no later row holds are a header, or else a link that touches nothing."""
    top, below = _first_row(table)[:2], table.cells[1:, :2]
    recur = any(column.is_in(top.to_list()).any() for column in below)
    return len(below) > 10 and not recur and bool(top.str.contains(r"^\pL").all())
