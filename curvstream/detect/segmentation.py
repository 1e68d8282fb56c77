"""Changes in the level of a finished series, found despite outliers (Fearnhead and Rigaill)."""

from collections.abc import Callable
from itertools import pairwise
from typing import Literal

import numpy as np
import ruptures
from numpy.typing import ArrayLike

from curvstream.compiled import Floats
from curvstream.errors import InputError
from curvstream.geometry.choices import check_choice

Loss = Literal["capped", "huber", "absolute"]
# Of a residual in standard deviations. In each, a needless change gains about as much as in squared error.
_LOSSES: dict[str, Callable[[Floats], Floats]] = {
    "capped": lambda z: np.minimum(z**2, 9),
    "huber": lambda z: z**2 - np.maximum(np.abs(z) - 1.345, 0) ** 2,
    "absolute": lambda z: 1.6 * np.abs(z),
}
_SHORTEST = 3
_BLOCKS = 400
_LEVELS = 400


class _Cost(ruptures.base.BaseCost):  # type: ignore[misc]
    """A segment's loss at the best of a grid of levels, from running totals."""

    model, min_size = "robust", _SHORTEST

    def __init__(self, loss: Callable[[Floats], Floats], block: int) -> None:
        self.loss, self.block = loss, block

    def fit(self, signal: Floats) -> None:
        levels = np.unique(np.round(signal, 1))
        self.signal, self.levels = signal, levels[:: 1 + len(levels) // _LEVELS]
        blocks = np.split(signal, range(self.block, len(signal), self.block))
        losses = [self.loss(block[:, None] - self.levels).sum(0) for block in blocks]
        self.totals = np.cumsum([np.zeros(len(self.levels)), *losses], axis=0)

    def losses(self, start: int, end: int) -> Floats:
        return np.asarray(self.totals[-(-end // self.block)] - self.totals[start // self.block])

    def error(self, start: int, end: int) -> float:
        return float(self.losses(start, end).min())


def segment(series: ArrayLike, loss: Loss = "capped", penalty: float | None = None) -> list[int]:
    """The positions at which a new level begins. Missing values are passed over.

    The "capped" loss ignores outliers of any size; "huber" and "absolute" only moderate ones. Each change must save
    `penalty` in loss, by default 3 log(n). A level must last 3 values, and in a long series about a 400th of it.

    >>> segment([0.1, -0.1, 0.0, 50.0, 0.1, -0.2, 0.0, 2.1, 1.9, 2.0, 2.2, 1.9])
    [7]
    """
    check_choice("loss", loss, _LOSSES)
    values = np.asarray(series, float)
    if values.ndim != 1:
        raise InputError(f"a series must be one row of numbers, not of shape {values.shape}")
    known = np.flatnonzero(~np.isnan(values))
    scores = _standardise(values[known])
    if not scores.any():
        return []
    cost = _Cost(_LOSSES[loss], -(-len(scores) // _BLOCKS))
    search = ruptures.Pelt(custom_cost=cost, jump=cost.block).fit(scores)
    ends = search.predict(3 * np.log(len(scores)) if penalty is None else penalty)
    if cost.block == 1:
        return [int(known[end]) for end in ends[:-1]]
    # Changes were found between blocks. Move each to the best place nearby.
    levels = [cost.levels[cost.losses(start, end).argmin()] for start, end in pairwise([0, *ends])]
    changes = set()
    for end, (before, after) in zip(ends, pairwise(levels), strict=False):
        near = np.arange(end - cost.block, min(end + cost.block, len(scores) - 1))
        changes.add(near[np.cumsum(cost.loss(scores[near] - before) - cost.loss(scores[near] - after)).argmin()] + 1)
    return [int(known[change]) for change in sorted(changes)]


def _standardise(values: Floats) -> Floats:
    """In units of the noise, which is judged from successive differences so that changes do not inflate it."""
    finite = values[np.isfinite(values)]
    if len(finite) < 2 * _SHORTEST:
        return np.empty(0)
    steps = np.abs(np.diff(finite))
    noise = np.median(steps) / 0.954 or steps.mean() or 1
    return np.asarray(np.clip((values - np.median(finite)) / noise, -1e9, 1e9))
