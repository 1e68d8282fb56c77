"""What a signal usually reads, and how far out a reading lies."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri, stdtr

from curvstream.compiled import Floats
from curvstream.detect.seasons import Precedents
from curvstream.signals.records import UNDONE

_FEWEST = 3  # readings before a tail probability
_FREEDOM = 8.0  # real residuals have heavier tails than a normal, however many are seen
_IMAGINED = 8  # peaks that stand in for those not yet seen
_TELLING = 0.02  # a peak more likely than this is no evidence of a shift
_EXCESS_VARIANCE = {False: 0.1, True: 0.256}  # of a standard normal's part from 0.5 to 1.5, on one side or both
# The table's rows. All but the first are NaN for the windows of an incident.
_READING, _NORMAL, _RESIDUAL, _DEVIATION, _SCORE = range(5)


@dataclass(frozen=True)
class Judgement:
    value: float = np.nan
    residual: float = np.nan
    deviation: float = np.nan
    score: float = np.nan  # standard normal while nothing changes, whatever the signal's own distribution
    p: float | None = None
    fitted: float = 1.0  # `p` by the fitted curve alone


@dataclass
class Baseline:
    table: Floats  # a column per remembered window

    @classmethod
    def blank(cls, windows: int) -> Self:
        return cls(np.full((_SCORE + 1, windows), np.nan))

    def judge(self, value: float, noise: float, like: Precedents, two_sided: bool) -> Judgement:
        """Compare a figure of the whole network with similar windows, by Student's t."""
        normal, residuals = (_present(self.table[row, like.nearest]) for row in (_NORMAL, _RESIDUAL))
        if len(normal) < _FEWEST - 1:
            return Judgement(value)
        level = _median(normal[: min(max(len(normal) // 8, 9), 40)])
        if len(normal) < _FEWEST or not len(residuals):
            return Judgement(value, value - level)
        residuals = residuals[: max(len(residuals) // 3, 60)]
        # Less is known of a network that is more or less awake than it has been seen.
        unseen = like.awake[self.table[_NORMAL] == self.table[_NORMAL]].min() / 0.1
        scale = _scale(residuals, noise) * (1 + unseen**2) ** 0.5
        residual = self._after_jobs(value, level, scale, like)
        deviation = residual / scale
        freedom = 1 / (1 / _FREEDOM + 1 / min(len(residuals), 2 * len(normal)))
        fitted = max(2 * stdtr(freedom, -abs(deviation)) if two_sided else stdtr(freedom, -deviation), 1e-300)
        past = _present(self.table[_DEVIATION])
        # No reading is rarer than it has proved to be: a count that is nearly always 0 fits no curve.
        as_far = np.count_nonzero(np.abs(past) >= abs(deviation) - 0.1 if two_sided else past >= deviation - 0.1)
        below = (np.count_nonzero(past < deviation) + np.count_nonzero(past <= deviation)) / 2
        # A reading may outrank all others and still be well within the noise.
        score = min(max(ndtri((below + 0.5) / (len(past) + 1)), -2 * abs(deviation)), 2 * abs(deviation))
        return Judgement(
            value, residual, deviation, float(score), float(max(fitted, (as_far - 1) / (len(past) + 1))), fitted
        )

    def judge_peak(self, value: float, noise: float) -> Judgement:
        """Compare the largest of many hosts' figures, on a log scale, with all past windows.

        Such a peak has an exponential tail. Its rate is learned from the top quarter of past peaks, starting from
        a few imagined ones of size `noise`, or larger while little has been seen.
        """
        normal = _present(self.table[_NORMAL])
        normal = np.sort(normal[len(normal) // 6 :])  # the first are from when every host was new
        if len(normal) < _FEWEST:
            return Judgement(value)
        base = normal[3 * len(normal) // 4]
        excess = normal[normal > base] - base
        excess = np.minimum(excess, max(6 * _median(excess) if len(excess) >= 20 else 0, 3 * noise))
        above = len(excess) if value > base else np.count_nonzero(normal >= value)
        count = len(excess) + _IMAGINED
        imagined = _IMAGINED * noise * (1 + 8 / len(normal))
        tail = (1 + max(value - base, 0) / max(excess.sum() + imagined, 0.7 * noise * count)) ** -count
        p = max(float((above + 1) / (len(normal) + 1) * tail), 1e-300)
        return Judgement(value, score=min(float(-ndtri(p)), 3.0) if p < _TELLING else 0.0, p=p, fitted=p)

    def independence(self, lag: int, two_sided: bool) -> float:
        """What one window is worth where the signal wanders, so that each is partly an earlier one again."""
        scores = _present(self.table[_SCORE])
        if len(scores) < 30 * lag:
            return 1.0
        # Only runs of scores far enough out to be taken for a shift matter.
        excess = np.clip(scores, -1.5 if two_sided else 0, 1.5) - np.clip(scores, -0.5 if two_sided else 0, 0.5)
        excess -= excess.mean()
        # A signal that is nearly always still does not wander, though its few moves come in runs.
        spread = max(float(excess @ excess), _EXCESS_VARIANCE[two_sided] * len(excess))
        correlation = max(float(excess[lag:] @ excess[:-lag]) / spread - 2 * (lag / len(scores)) ** 0.5, 0)
        return float((1 - correlation) / (1 + correlation))

    def remember(self, judgement: Judgement, normal: bool, windows: int) -> None:
        value = judgement.value
        column = np.array([value, value, judgement.residual, judgement.deviation, judgement.score])
        if not normal:
            column[_NORMAL:] = np.nan
        self.table = np.concatenate([self.table, column[:, None]], axis=1)[:, -windows:]

    def take_back(self) -> None:
        """The windows just before an alert were probably its start. A short history cannot spare them."""
        if len(_present(self.table[_NORMAL])) > 10 * UNDONE:
            self.table[_NORMAL:, -UNDONE:] = np.nan

    def restart(self, keep: int) -> None:
        """Learn the level anew, from the last `keep` readings on. What is known of the noise is kept."""
        self.table[_READING, : max(self.table.shape[1] - keep, 0)] = np.nan
        self.table[_NORMAL] = self.table[_READING]

    def _after_jobs(self, value: float, level: float, scale: float, like: Precedents) -> float:
        """A reading that stood out at this time on other days, or last week, is a scheduled job: compare with that."""
        residual = value - level
        for columns, needed in ((like.daily, 2), (like.weekly, 1)):
            earlier = _present(self.table[_READING, columns])
            if len(earlier) >= needed and abs((job := _median(earlier)) - level) > 3 * scale:
                residual = min(residual, (value - job) * scale / max(scale, 0.2 * abs(job - level)), key=abs)
        return residual


def _scale(residuals: Floats, noise: float) -> float:
    """A root mean square in which no residual counts for more than three robust deviations."""
    sizes = np.abs(residuals)
    capped = np.minimum(sizes, 3 * max(1.48 * _median(sizes), noise))
    return max(float(capped @ capped / len(capped)) ** 0.5, noise)


def _present(values: Floats) -> Floats:
    return values.compress(values == values)


def _median(values: Floats) -> float:
    ordered = np.sort(values)
    return float(ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2
