"""The table of hosts: a row per name, and whatever columns its users ask for."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import DTypeLike, NDArray

from curvstream.compiled import Bools, Ints
from curvstream.graph.numbering import Numbering, hashed


@dataclass
class HostTable:
    """A host's id is its row. Rows are added in the order of names, never of arrival, so ids repeat on a rerun."""

    names: list[str] = field(default_factory=list)
    columns: dict[str, NDArray[Any]] = field(default_factory=dict)
    admitted: int = 0

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def _rows(self) -> Numbering:
        (rows := Numbering()).add(hashed(pl.Series(self.names, dtype=pl.String)))
        return rows

    def column(self, name: str, dtype: DTypeLike = np.float32, width: int | None = None) -> NDArray[Any]:
        """A writable column that is zero for a new host. The table grows it, and drops rows with their hosts."""
        values = self.columns.get(name)
        if values is None or len(values) < len(self):
            grown = np.zeros((len(self) * 5 // 4, *([width] if width else [])), dtype)
            if values is not None:
                grown[: len(values)] = values
            values = self.columns[name] = grown
        return values[: len(self)]

    @property
    def serial(self) -> Ints:
        """A number that stays with a host when rows are dropped."""
        return self.column("serial", np.int64)

    def find(self, name: str) -> int | None:
        return next(iter(np.flatnonzero(self._rows.keys == hashed(pl.Series([name]))).tolist()), None)

    def identify(self, names: pl.Series) -> Ints:
        """The id of each name. Unknown ones get a row."""
        rows, before = self._rows, len(self)
        numbers, founders = rows.add(hashed(names))
        ids = np.arange(len(rows))
        if len(founders):
            fresh = names.gather(founders)
            order = fresh.arg_sort().to_numpy()
            ids[before:] = before + np.argsort(order)
            rows.replace(np.concatenate([rows.keys[:before], rows.keys[before:][order]]))
            self.names += fresh.gather(order).to_list()
            self.serial[before:] = self.admitted + np.arange(len(order))
            self.admitted += len(order)
        return ids[numbers]

    def keep(self, kept: Bools) -> Ints:
        """Drop the other rows. Returns each old id's new one, or -1."""
        if not kept.all():
            rows = np.flatnonzero(kept)
            self._rows.replace(self._rows.keys[rows])
            self.columns = {name: values[rows[rows < len(values)]] for name, values in self.columns.items()}
            self.names = list(compress(self.names, kept.tolist()))
        return np.where(kept, np.cumsum(kept) - 1, -1)
