"""Which past windows are like this one: the network as awake, the same time of day, the same kind of day.

Going by activity first makes a holiday a weekend, with no calendar.
"""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np

from curvstream.compiled import Bools, Floats, Ints
from curvstream.graph.history import DAY

WEEK = 7 * DAY
_AS_AWAKE = 0.3


@dataclass(frozen=True)
class Precedents:
    """Rows of the remembered windows."""

    nearest: Ints  # all of them, the most alike first
    daily: Ints  # this time on the last three days that were as awake
    weekly: Ints  # this time last week
    awake: Floats  # how far each one's activity is from this one's


@dataclass
class Seasons:
    """When each remembered window ended, on the local clock, and how awake the network was."""

    times: Floats = field(default_factory=lambda: np.empty(0))
    activity: Floats = field(default_factory=lambda: np.empty(0))

    def like(self, time: float, activity: float, step: int) -> Precedents:
        apart = time - self.times
        hours = np.abs((apart + DAY / 2) % DAY - DAY / 2) / 3600
        awake = np.abs(activity - self.activity)
        other_day = _is_weekend(self.times - step / 2) != _is_weekend(np.array(time - step / 2))
        distance = (awake / 0.15) ** 2 + np.minimum(hours / 2, 1.5) ** 2 + other_day + apart / (2 * WEEK)
        comparable = awake < _AS_AWAKE  # or a weekend's noon would pass for a job on Monday
        return Precedents(
            nearest=np.argsort(distance, kind="stable"),
            daily=np.flatnonzero((hours * 3600 < step / 2) & comparable & (apart < WEEK) & (step <= DAY / 4))[-3:],
            weekly=np.flatnonzero((np.abs(apart - WEEK) < step / 2) & comparable),
            awake=awake,
        )

    def remember(self, time: float, activity: float, memory: int) -> None:
        self.times = np.append(self.times, time)[-memory:]
        self.activity = np.append(self.activity, activity)[-memory:]


def local_time(time: float, timezone: str) -> float:
    """Seconds on the wall clock, so that a season does not shift with daylight saving."""
    offset = datetime.fromtimestamp(min(max(time, 0), 2**35), ZoneInfo(timezone)).utcoffset() or timedelta()
    return time + offset.total_seconds()


def _is_weekend(times: Floats) -> Bools:
    return np.asarray((times // DAY + 3) % 7 >= 5)
