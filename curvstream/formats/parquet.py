"""Parquet files, whose columns are recognised like any header."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import IO, Any

import polars as pl

from curvstream.errors import InputError
from curvstream.formats.fields import FAULT, to_batch, to_flows
from curvstream.formats.flows import Batch
from curvstream.formats.layout import Place, find_layout, in_order, label, require
from curvstream.formats.records import leaves, pick
from curvstream.formats.times import Clock, UnsettledDates

_ROWS = 1 << 20


def read_parquet(file: IO[bytes], name: str, clock: Clock, arrival: float) -> Iterator[Batch]:
    try:
        yield from read_rows(pl.scan_parquet(file), name, clock, arrival)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(f"it cannot be read as Parquet: {str(error).splitlines()[0]}") from error


def read_rows(table: pl.LazyFrame, name: str, clock: Clock, arrival: float) -> Iterator[Batch]:
    """The flows in any table. Rows are counted from 1."""
    schema, settings = table.collect_schema(), clock.settings
    names: dict[str, Place] = {".".join(place): place for place, _ in leaves(_tree(schema))}
    if (listed := in_order(settings)) and not set(listed) <= set(names):
        names = {new: [old] for new, old in zip(listed, schema, strict=False)}
    layout = require(find_layout(names, settings), names, settings)
    places = {label(place): place for group in layout.places.values() for place in group}
    table = table.select(pl.selectors.by_name({place[0] for place in places.values()}))
    starts = range(0, table.select(pl.len()).collect().item(), _ROWS)

    def rows(start: int) -> pl.DataFrame:
        return to_flows(pick(table.slice(start, _ROWS).collect(), places), layout, clock, arrival)

    for start in starts:
        try:
            flows = rows(start)
        except UnsettledDates:
            for later in starts:
                with contextlib.suppress(UnsettledDates):
                    if clock.day_first is None:
                        rows(later)
            flows = rows(start)
        if FAULT in flows.columns:
            batch = to_batch(flows, f"{name} row", pl.int_range(start + 1, start + 1 + flows.height, eager=True))
        else:
            batch = Batch(flows)
        clock.refuse_contradiction()
        batch.format = "parquet"
        yield batch


def _tree(schema: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _tree(kind.to_schema()) if isinstance(kind, pl.Struct) else kind for name, kind in schema.items()}
