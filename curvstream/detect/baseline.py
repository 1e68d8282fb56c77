"""What a signal usually reads in windows like this one, and how far out a reading lies.

Windows are alike if the network was as awake, at the same time of day and on the same kind of day. Going by activity
first makes a holiday a weekend, with no calendar.
"""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
from scipy.special import ndtri, stdtr

from curvstream.compiled import Floats, Ints

DAY, WEEK = 86400, 7 * 86400
FEWEST = 3  # readings before a level, and residuals before a scale
TAIL_FREEDOM = 8.0  # real residuals have heavier tails than a normal, however many are seen


@dataclass
class Seasons:
    """When each remembered window ended, on the local clock, and how awake the network was."""

    times: Floats = field(default_factory=lambda: np.empty(0))
    activity: Floats = field(default_factory=lambda: np.empty(0))

    def like(self, time: float, activity: float, step: int) -> "Precedents":
        apart = time - self.times
        hours = np.abs((apart + DAY / 2) % DAY - DAY / 2) / 3600
        awake = np.abs(activity - self.activity)
        other_day = _is_weekend(self.times - step / 2) != _is_weekend(np.array(time - step / 2))
        distance = (awake / 0.15) ** 2 + np.minimum(hours / 2, 1.5) ** 2 + other_day + apart / (2 * WEEK)
        same_time = hours * 3600 < step / 2
        return Precedents(
            nearest=np.argsort(distance, kind="stable"),
            daily=np.flatnonzero(same_time & (apart < 4 * DAY) & (step <= DAY / 4))[-3:],
            weekly=np.flatnonzero(np.abs(apart - WEEK) < step / 2),
            novelty=float(awake.min(initial=np.inf)) / 0.1 if len(awake) else 0.0,
        )

    def remember(self, time: float, activity: float, memory: int) -> None:
        self.times = np.append(self.times, time)[-memory:]
        self.activity = np.append(self.activity, activity)[-memory:]


@dataclass(frozen=True)
class Precedents:
    """Rows of the remembered windows."""

    nearest: Ints
    daily: Ints  # this time on the last three days
    weekly: Ints
    novelty: float  # how far the network's activity is from any seen


@dataclass(frozen=True)
class Judgement:
    value: float = np.nan
    residual: float = np.nan
    p: float | None = None
    rank: float = 0.0  # a normal score from the reading's rank among past ones, whatever their distribution
    deviation: float = np.nan


@dataclass
class Baseline:
    """One row per remembered window, NaN where there is none."""

    readings: Floats = field(default_factory=lambda: np.empty(0))  # all of them
    normal: Floats = field(default_factory=lambda: np.empty(0))  # those outside incidents, since the level last changed
    residuals: Floats = field(default_factory=lambda: np.empty(0))  # outside incidents
    deviations: Floats = field(default_factory=lambda: np.empty(0))  # outside incidents, and the first of each

    def judge(self, value: float, noise: float, like: Precedents, seasonal: bool, two_sided: bool) -> Judgement:
        rows = like.nearest if seasonal else slice(None, None, -1)
        normal, residuals = _present(self.normal[rows]), _present(self.residuals[rows])
        if len(normal) < FEWEST - 1:
            return Judgement(value)
        near = normal[: min(max(len(normal) // 8, 9), 40)] if seasonal else normal
        level = _median(near)
        residual = value - level
        if len(normal) < FEWEST or len(residuals) < FEWEST - 1:
            return Judgement(value, residual)
        residuals = residuals[: max(len(residuals) // 3, 60)] if seasonal else normal - level
        scale = _scale(residuals, noise, two_sided) * np.sqrt(1 + 1 / len(near) + seasonal * like.novelty**2)
        if seasonal:
            residual = self._after_jobs(value, residual, level, scale, like)
        deviation = residual / scale
        freedom = 1 / (1 / TAIL_FREEDOM + 1 / min(len(residuals), 2 * len(normal)))
        p = 2 * stdtr(freedom, -abs(deviation)) if two_sided else stdtr(freedom, -deviation)
        return Judgement(value, residual, max(float(p), 1e-300), self._rank(deviation), deviation)

    def remember(self, judgement: Judgement, held: int, rows: int) -> None:
        """`held` counts the windows in a row, this one included, in which the signal was part of an incident."""
        for name, added in (
            ("readings", judgement.value),
            ("normal", np.nan if held else judgement.value),
            ("residuals", np.nan if held else judgement.residual),
            ("deviations", np.nan if held > 1 else judgement.deviation),
        ):
            setattr(self, name, np.append(getattr(self, name), added)[-rows:])

    def restart(self, keep: int = 0) -> None:
        """Learn the level anew, from the last `keep` readings on. What is known of the noise is kept."""
        self.readings[: max(len(self.readings) - keep, 0)] = np.nan
        self.normal = self.readings.copy()

    def _after_jobs(self, value: float, residual: float, level: float, scale: float, like: Precedents) -> float:
        """A reading that stood out at this time on other days, or last week, is a scheduled job: compare with that."""
        for rows, needed in ((like.daily, 2), (like.weekly, 1)):
            earlier = _present(self.readings[rows])
            if len(earlier) >= needed and abs((job := _median(earlier)) - level) > 3 * scale:
                residual = min(residual, (value - job) * scale / max(scale, 0.2 * abs(job - level)), key=abs)
        return residual

    def _rank(self, deviation: float) -> float:
        past = _present(self.deviations)
        below = (np.count_nonzero(past < deviation) + np.count_nonzero(past <= deviation)) / 2
        score = float(ndtri((below + 0.5) / (len(past) + 1)))
        # A reading may outrank all others and still be well within the noise.
        return float(np.clip(score, -2 * abs(deviation), 2 * abs(deviation)))


def local_time(time: float, timezone: str) -> float:
    """Seconds on the wall clock, so that a season does not shift with daylight saving."""
    offset = datetime.fromtimestamp(min(max(time, 0), 2**35), ZoneInfo(timezone)).utcoffset() or timedelta()
    return time + offset.total_seconds()


def _scale(residuals: Floats, noise: float, two_sided: bool) -> float:
    """A root mean square in which no residual counts for more than three robust deviations."""
    sizes = np.abs(residuals) if two_sided or len(residuals) < 30 else residuals[residuals >= 0]
    if not len(sizes):
        return noise
    capped = np.minimum(sizes, 3 * max(1.48 * _median(sizes), noise))
    return max(float(np.sqrt(capped @ capped / len(capped))), noise)


def _is_weekend(times: Floats) -> Floats:
    return np.asarray((times // DAY + 3) % 7 >= 5)


def _present(values: Floats) -> Floats:
    return values[values == values]


def _median(values: Floats) -> float:
    ordered = np.sort(values)
    return float(ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2
