"""The host graph of one window, made from the steps that it spans."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from curvstream.compiled import Bools, Ints
from curvstream.graph.history import History
from curvstream.graph.links import Links
from curvstream.graph.pairs import neighbour_lists, pair_ends


@dataclass
class Step:
    """What a sliding window keeps of a step. `silence` is the longest stretch from `first` to `last` with no record."""

    number: int
    keys: Ints
    flows: int
    first: float
    last: float
    silence: float


@dataclass(frozen=True)
class Window:
    """A window's graph over the history's host ids.

    `links` are those of its newest step alone, so that overlapping windows do not report one event again and again.
    """

    history: History
    keys: Ints
    links: Links
    hidden: dict[str, Bools] = field(default_factory=dict)  # by signal, the links that it must overlook

    @property
    def size(self) -> int:
        """The number of host ids, in this window or not."""
        return len(self.history.hosts)

    @cached_property
    def adjacency(self) -> csr_array:
        starts, columns = neighbour_lists(*pair_ends(self.keys), self.size)
        return csr_array((np.ones(len(columns), np.float32), columns, starts), shape=(self.size, self.size))

    @cached_property
    def degree(self) -> Ints:
        return np.diff(self.adjacency.indptr)

    @cached_property
    def hosts(self) -> Ints:
        return np.flatnonzero(self.degree)

    @cached_property
    def activity(self) -> float:
        """How awake the network is: the log of the number of its established hosts in the window."""
        return float(np.log1p(np.count_nonzero(self.history.seen[self.hosts] > 0.05 * self.history.total())))

    def watched(self, signal: str) -> Bools:
        """Which links a signal may judge."""
        return ~self.hidden[signal] if signal in self.hidden else np.ones(len(self.links), np.bool_)

    def name(self, host: int | np.integer) -> str:
        return self.history.hosts.names[host]


def union(steps: list[Step]) -> Ints:
    """The keys of the links in any of the steps."""
    if len(steps) == 1:
        return steps[0].keys
    keys = np.sort(np.concatenate([np.empty(0, np.int64), *(step.keys for step in steps)]))
    return keys.compress(np.diff(keys, prepend=-1) != 0)
