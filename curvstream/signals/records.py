"""How surprising it is that a host breaks its own record, learned from how often hosts like it do so.

Hosts are alike if they have been seen about as long, and have records of about the same size. Thousands of them
give tail probabilities within days that one host's history would not give in years.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from curvstream.compiled import Bools, Floats, Ints, compiled
from curvstream.graph.window import Window

_AGES = np.array([0.5, 2, 6, 20])  # steps seen
_SIZES = np.array([0.5, 4, 32])
_DOUBLINGS = 24
_PRIOR = 0.125  # the chance of one more doubling, where none was ever seen
_RECORD_DAYS = 21  # half-life of a record, so that a weekly job keeps its own
_TABLE_DAYS = 28
UNDONE = 3  # how many steps before an alert are taken to be part of its incident


@dataclass
class Records:
    """`reached[kind, age, size, j]` counts the host-steps that were at least 2^(j-1) times the record plus one."""

    name: str
    reached: list[Floats] = field(default_factory=list)  # the settled counts, then those of the last few steps

    def of(self, window: Window, kinds: int) -> Floats:
        """Each host's record of each kind."""
        return window.history.hosts.column(f"{self.name}_record", width=kinds)

    def surprise(self, window: Window, hosts: Ints, amounts: Floats) -> Floats:
        """Minus the log of the chance that any of these hosts goes as far, for each amount (hosts by kinds)."""
        reached = self._table(amounts.shape[1])
        onward = (reached[..., 1:] + _PRIOR) / (reached[..., :-1] + 1)
        groups = self._groups(window, hosts, amounts)
        return _look_up(-np.log(onward).cumsum(-1), *groups) - float(np.log(max(len(hosts), 1)))

    def learn(self, window: Window, hosts: Ints, amounts: Floats, blamed: Bools) -> None:
        history, kinds = window.history, amounts.shape[1]
        if blamed.any():
            # An incident's first steps and lesser hosts go unblamed, and would dull the tails for the next one.
            del self.reached[1:]
        else:
            self.reached.append(np.zeros_like(self._table(kinds)))
            _count(self.reached[-1], *self._groups(window, hosts, amounts))
            if len(self.reached) > 1 + UNDONE:
                # The first days, when every link was new, must fade faster than the rest.
                fading = min(history.fading(_TABLE_DAYS), 1 - 3 / (history.clock + 1))
                self.reached[0] = self.reached[0] * fading + self.reached.pop(1)
        records, trusted = self.of(window, kinds), ~blamed[hosts]
        records *= np.float32(history.fading(_RECORD_DAYS))
        records[hosts[trusted]] = np.maximum(records[hosts[trusted]], amounts[trusted])

    def _table(self, kinds: int) -> Floats:
        shape = (kinds, len(_AGES) + 1, len(_SIZES) + 1, _DOUBLINGS + 1)
        return sum(self.reached, np.zeros(shape))

    def _groups(self, window: Window, hosts: Ints, amounts: Floats) -> tuple[Ints, Ints, Floats]:
        records = self.of(window, amounts.shape[1])[hosts]
        ages = np.searchsorted(_AGES, window.history.seen[hosts])
        return ages, np.searchsorted(_SIZES, records), amounts / (1 + np.rint(records))


@compiled
def _look_up(surprises: Floats, ages: Ints, sizes: Ints, ratios: Floats) -> Floats:
    found = np.zeros(ratios.shape)
    for host, kind in np.ndindex(ratios.shape):
        if ratios[host, kind] >= 1:
            doublings = min(math.log2(ratios[host, kind]), _DOUBLINGS - 1.001)
            row, whole = surprises[kind, ages[host], sizes[host, kind]], int(doublings)
            found[host, kind] = row[whole] + (doublings - whole) * (row[whole + 1] - row[whole])
    return found


@compiled
def _count(reached: Floats, ages: Ints, sizes: Ints, ratios: Floats) -> None:
    for host, kind in np.ndindex(ratios.shape):
        row, level = reached[kind, ages[host], sizes[host, kind]], 0
        while level == 0 or (level <= _DOUBLINGS and ratios[host, kind] >= 2.0 ** (level - 1)):
            row[level] += 1
            level += 1
