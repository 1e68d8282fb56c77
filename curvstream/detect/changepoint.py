"""An online search for a lasting change in a signal's level, at a fixed cost per window.

The loss is the capped squared error of Fearnhead and Rigaill (2019), so that no single outlier makes or hides a change.
The loss saved by a shifted level is a log likelihood ratio, summed over all onsets by the Shiryaev-Roberts recursion.
With no change that sum grows by one per window on average, so its threshold is the wanted run between false alerts.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import ndtri

from curvstream.compiled import Floats

_CAP = 9.0  # three deviations
_SHIFTS = np.array([1.5, 2.75, -1.5, -2.75])  # a smaller lasting change is drift, which the baseline follows
OVERSHOOT = 3.0  # how far past its threshold the sum is, on average, when it first crosses


def _saved(scores: Floats) -> Floats:
    return np.asarray(np.exp((np.minimum(scores**2, _CAP) - np.minimum((scores - _SHIFTS) ** 2, _CAP)) / 2))


_MEAN = _saved(ndtri((np.arange(2000)[:, None] + 0.5) / 2000)).mean(0)


@dataclass
class Changepoint:
    """Overlapping windows are dealt in turn to as many chains as overlap, so that each chain sees independent ones."""

    sums: Floats = field(default_factory=lambda: np.zeros((0, len(_SHIFTS))))  # chains by shifts
    onsets: Floats = field(default_factory=lambda: np.zeros((0, len(_SHIFTS))))
    scores: Floats = field(default_factory=lambda: np.empty(0))
    turn: int = 0

    def update(self, score: float, time: float, overlap: int, two_sided: bool, ceiling: float) -> float:
        """Take a window's normal score. Returns the evidence of a change, in windows that it would take by chance."""
        if len(self.sums) != overlap:
            self.sums, self.onsets = np.zeros((2, overlap, len(_SHIFTS)))
        self.turn = (self.turn + 1) % overlap
        self.scores = np.append(self.scores[-500 * overlap :], score)
        sums, onsets = self.sums[self.turn], self.onsets[self.turn]
        onsets[sums < 1] = time
        ratios = (_saved(np.array(score)) / _MEAN) ** self._independence(overlap)
        sums[:] = np.minimum((1 + sums) * ratios * (two_sided | (_SHIFTS > 0)), ceiling)
        return float(self.sums.sum()) / (len(_SHIFTS) if two_sided else len(_SHIFTS) / 2)

    @property
    def onset(self) -> float:
        """The time given with the first window of the likeliest change."""
        return float(self.onsets.flat[self.sums.argmax()])

    def reset(self) -> None:
        self.sums[:] = 0

    def _independence(self, overlap: int) -> float:
        """What one window is worth where the signal wanders, so that each is partly the last one again."""
        scores = self.scores[:-1]
        if len(scores) < 30 * overlap:
            return 1.0
        correlation = scores[overlap:] @ scores[:-overlap] / max(scores @ scores, 1e-9)
        correlation = max(correlation - 2 * np.sqrt(overlap / len(scores)), 0)
        return float((1 - correlation) / (1 + correlation))
