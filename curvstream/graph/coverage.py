"""Whether the feed delivered a whole window. Missing data must not pass for a change in the network."""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import polars as pl

from curvstream.compiled import Floats
from curvstream.graph.window import Step

_SILENCE = 0.15  # the share of a window that must be silent
_CHANCE = 20  # that many mean spacings of silence are no accident
_THIN = 0.2  # of the links of the quietest usual windows
_MEMORY = 400
_TICKS = 256


@dataclass
class Coverage:
    silences: Floats = field(default_factory=lambda: np.empty(0))
    sizes: Floats = field(default_factory=lambda: np.empty(0))
    thin_run: int = 0

    def trouble(self, steps: list[Step], start: float, end: float, links: int) -> str | None:
        """Why this window is partial, if it is. What recurs, such as a silent night, soon counts as usual."""
        edges = [(start, start), *((step.first, step.last) for step in steps), (end, end)]
        between = max(later[0] - earlier[1] for earlier, later in pairwise(edges))
        silence = max(between, *(step.silence for step in steps)) / (end - start)
        silent = silence > max(_SILENCE, _CHANCE / max(links, 1), 2 * _quantile(self.silences, 0.75))
        earlier = self.sizes[: len(self.sizes) - self.thin_run]
        thin = links < _THIN * _quantile(earlier, 0.05) - 3
        self.silences = np.append(self.silences[-_MEMORY:], silence)
        if silent:
            return f"no records came for {silence:.0%} of the window"
        self.sizes = np.append(self.sizes[-_MEMORY:], links)
        self.thin_run = self.thin_run + 1 if thin else 0
        return f"the feed thinned to {links:,} links, from a usual {np.median(earlier):,.0f}" if thin else None

    def accept_thinning(self) -> None:
        self.sizes, self.thin_run = self.sizes[-self.thin_run :], 0


def timing(summary: pl.DataFrame) -> tuple[float, float, float]:
    """The first and last time in a step's summary, and about the longest silence between them."""
    columns = [summary[name].drop_nulls().to_numpy() for name in ("first_ab", "first_ba", "last")]
    first = float(min(times.min(initial=np.inf) for times in columns))
    last = float(max(times.max(initial=-np.inf) for times in columns))
    tick, used = max((last - first) / _TICKS, 1e-9), np.zeros(_TICKS + 1, np.bool_)
    for times in columns:
        used[((times - first) / tick).astype(np.intp)] = True
    busy = np.flatnonzero(used)
    return first, last, tick * (int(np.diff(busy).max(initial=1)) - 1)


def _quantile(values: Floats, share: float) -> float:
    return float(np.sort(values)[int(share * len(values))]) if len(values) else 0.0
