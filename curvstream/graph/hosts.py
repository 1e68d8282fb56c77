"""The table of hosts: a row per name, and whatever columns its users ask for."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import DTypeLike, NDArray

from curvstream.compiled import Bools, Ints


@dataclass
class HostTable:
    """A host's id is its row. Rows are added in the order of names, never of arrival, so ids repeat on a rerun."""

    names: list[str] = field(default_factory=list)
    columns: dict[str, NDArray[Any]] = field(default_factory=dict)
    admitted: int = 0

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def _rows(self) -> dict[str, int]:
        return dict(zip(self.names, range(len(self)), strict=True))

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
        return self._rows.get(name)

    def identify(self, names: pl.Series) -> Ints:
        """The id of each name. Unknown ones get a row."""
        distinct = names.unique().sort()
        rows, before = self._rows, len(self)
        listed = distinct.to_list()
        ids = np.array([rows.setdefault(name, len(rows)) for name in listed], np.int64)
        self.names.extend(compress(listed, (ids >= before).tolist()))
        self.serial[before:] = self.admitted + np.arange(len(self) - before)
        self.admitted += len(self) - before
        return ids[names.cast(pl.Enum(distinct)).to_physical().to_numpy()]

    def keep(self, kept: Bools) -> Ints:
        """Drop the other rows. Returns each old id's new one, or -1."""
        rows = np.flatnonzero(kept)
        self.columns = {name: values[rows[rows < len(values)]] for name, values in self.columns.items()}
        self.names = list(compress(self.names, kept.tolist()))
        vars(self).pop("_rows", None)
        return np.where(kept, np.cumsum(kept) - 1, -1)
