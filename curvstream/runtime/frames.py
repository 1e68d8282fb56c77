"""A caller's Polars or pandas frame as a batch of flows."""

from typing import TYPE_CHECKING, TypeAlias

import polars as pl

from curvstream.formats.fields import FAULT, to_batch, to_flows
from curvstream.formats.flows import Batch
from curvstream.formats.layout import find_layout, require
from curvstream.formats.times import Clock
from curvstream.settings import Settings

if TYPE_CHECKING:
    import pandas as pd

Frame: TypeAlias = "pl.DataFrame | pd.DataFrame"


def read_frame(frame: Frame, settings: Settings) -> Batch:
    """Columns are found by the same names, and times read by the same rules, as in a file."""
    if not len(frame):
        return Batch()
    if not isinstance(frame, pl.DataFrame):
        frame = pl.from_pandas(frame, include_index=True)
    names = {name: [name] for name in frame.columns}
    rows = to_flows(frame, require(find_layout(names, settings), names, settings), Clock(settings), 0)
    return to_batch(rows, "row", pl.int_range(len(rows), eager=True)) if FAULT in rows else Batch(rows)
