"""A caller's Polars or pandas frame as a batch of flows."""

from typing import TYPE_CHECKING, TypeAlias

import polars as pl

from curvstream.errors import InputError
from curvstream.formats.flows import Batch, join
from curvstream.formats.parquet import read_rows
from curvstream.formats.times import Clock

if TYPE_CHECKING:
    import pandas as pd

Frame: TypeAlias = "pl.DataFrame | pd.DataFrame"
_FEW_ROWS = 10


def read_frame(frame: Frame, clock: Clock) -> Batch:
    """Columns are found by the same names, and times read by the same rules, as in a file."""
    if not len(frame):
        return Batch()
    if not isinstance(frame, pl.DataFrame):
        index = [name for name in frame.index.names if name is not None and name not in frame.columns]
        objects = {name: "str" for name, kind in frame.dtypes.items() if kind == "object"}
        frame = pl.from_pandas(frame.astype(objects).reset_index(index))
    batch = join(list(read_rows(frame.lazy(), "frame", clock, 0)))
    if batch.rejected > max(_FEW_ROWS, clock.settings.max_rejected * len(frame)):
        raise InputError(f"{batch.rejected:,} of {len(frame):,} rows cannot be read; {batch.examples[0]}")
    return batch
