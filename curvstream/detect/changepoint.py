"""An online search for a lasting change in a signal's level, at a fixed cost per window.

The loss is the capped squared error of Fearnhead and Rigaill, so that no single outlier makes or hides a change.
The loss saved by a shifted level is a log likelihood ratio, summed over all onsets by the Shiryaev-Roberts recursion.
With no change that sum grows by one per window on average, so its threshold is the wanted run between false alerts.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import ndtri

from curvstream.compiled import Floats

_CAP = 9.0  # three deviations
_SHIFTS = np.array([1.5, 2.75, -1.5, -2.75])  # a smaller lasting change is drift, which the baseline follows
OVERSHOOT = 3.0  # how many times its threshold the sum is, on average, when it first crosses


def _saved(scores: Floats | float) -> Floats:
    return np.asarray(np.exp((np.minimum(scores**2, _CAP) - np.minimum((scores - _SHIFTS) ** 2, _CAP)) / 2))


_MEAN = _saved(ndtri((np.arange(2000)[:, None] + 0.5) / 2000)).mean(0)


@dataclass
class Changepoint:
    """Overlapping windows are dealt in turn to as many chains as overlap, so that each chain sees independent ones."""

    sums: Floats = field(default_factory=lambda: np.zeros((0, 0)))  # chains by shifts
    onsets: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    turn: int = 0

    def update(self, score: float, time: float, chains: int, two_sided: bool, worth: float, ceiling: float) -> None:
        """Take a window's normal score, worth this much of an independent one. Past `ceiling`, more is no news."""
        shifts = len(_SHIFTS) if two_sided else len(_SHIFTS) // 2
        if not self.sums.size:
            self.sums, self.onsets = np.zeros((2, chains, shifts))
        self.turn = (self.turn + 1) % chains
        sums, onsets = self.sums[self.turn], self.onsets[self.turn]
        onsets[sums < 1] = time
        sums[:] = np.minimum((1 + sums) * (_saved(score) / _MEAN)[:shifts] ** worth, ceiling)

    @property
    def evidence(self) -> float:
        """How many windows it would take to gather as much by chance."""
        return float(self.sums.sum()) / max(self.sums.shape[1], 1)

    @property
    def onset(self) -> float:
        """The time given with the first window of the likeliest change."""
        return float(self.onsets.flat[self.sums.argmax()])

    def reset(self) -> None:
        self.sums[:] = 0
