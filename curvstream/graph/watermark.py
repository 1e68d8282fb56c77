"""Which times belong to the stream, and when a step has had all its records."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np
import polars as pl

from curvstream.compiled import Bools, Floats, Ints
from curvstream.graph.relay import Relay, Stamp, relay
from curvstream.settings import Settings

_DAY = 86400
# A partition's clock is the median time of this many records: more than two NetFlow datagrams' worth.
RECENT = 65


def stream_span(
    records: Mapping[int, int], step_seconds: int, closed: int | None = None, live: bool = False
) -> tuple[int, int]:
    """The first and last step of the stream, from the number of records in each step. The others are stray.

    A long silence ends the stream, unless at least one record for each of its days lies beyond it. Input that has
    ended may be too small for that, so there a tenth of the records will do. In a `live` stream, those ahead must
    also outnumber the rest, or one exporter with a wrong clock could carry the stream away. `closed` is a step
    already known to be in the stream.

    >>> stream_span({0: 1, 490_000: 800, 490_060: 3, 631_000: 2}, 3600)
    (490000, 490060)
    """
    steps = np.array(sorted(records) if closed is None else [closed, *sorted(records)])
    before = np.cumsum([records.get(step, 0) for step in steps.tolist()])
    total, before = before[-1], before[:-1]
    centre = 0 if closed is not None else int(np.searchsorted(before, total / 2))
    ahead = np.arange(len(before)) >= centre
    beyond = np.where(ahead, total - before, before)
    needed = np.diff(steps) * step_seconds / _DAY
    if live:
        needed = np.maximum(needed, ahead * before)
    elif closed is None:
        needed = np.minimum(needed, (total - beyond) / 10)
    # Where most records have a step to themselves, silence is measured against their own pace.
    pace = np.median(np.diff(steps)) if len(steps) > max(8, total / 2) else 1
    breaks = np.flatnonzero((np.diff(steps) > _reach(step_seconds, pace)) & (beyond < needed))
    first = breaks[breaks < centre].max(initial=-1) + 1
    return int(steps[first]), int(steps[breaks[breaks >= centre].min(initial=len(before))])


def _reach(step_seconds: int, pace: float = 1) -> float:
    """The longest silence, in steps, that needs no confirming."""
    return max(7 * _DAY / step_seconds, 30 * pace)


@dataclass
class WatermarkState:
    closed: int | None = None  # the last step that was closed
    records: dict[str, int] = field(default_factory=dict)  # per open step; JSON's keys are text
    recent: dict[str, list[float]] = field(default_factory=dict)  # per partition, the last heard from at the end
    relays: dict[str, Relay] = field(default_factory=dict)  # per partition, in a feed of summaries
    late: int = 0
    stray: int = 0


@dataclass
class Verdict:
    """What became of open steps."""

    closed: list[int] = field(default_factory=list)
    stray: list[int] = field(default_factory=list)


class Watermark:
    """Closes a step once most of the recent records of every partition are more than the grace period past it.

    Every decision is made at a record, not at the end of a batch, so it does not matter how the input is cut.
    """

    def __init__(self, settings: Settings, state: WatermarkState) -> None:
        self.state = state
        self._step, self._grace = settings.step_seconds, settings.grace
        self._awaited: list[str] | None = None

    @property
    def time(self) -> float | None:
        """The latest time that most of some partition's recent records have reached."""
        clock = max(map(_clock, self.state.recent.values()), default=-np.inf)
        return clock if np.isfinite(clock) else None

    def observe(self, times: Floats, partition: str) -> tuple[Bools, Verdict]:
        """Take the times of a partition's next records. Says which of them to keep."""
        recent, self.state.relays = self.state.recent.pop(partition, []), {}
        history = np.concatenate([np.full(RECENT - len(recent), -np.inf), recent, times])
        steps = np.floor(times / self._step).astype(np.int64)
        keep, verdict, done = np.ones(len(times), bool), Verdict(), 0
        for row in self._ticks(history):
            self.state.recent[partition] = _finite(history[row : row + RECENT])
            if not self._may_close(self._slowest()):
                continue
            keep[done:row], done = self.admit(steps[done:row]), row
            latest = self.settle()
            if latest.stray:
                keep[:row] &= ~np.isin(steps[:row], latest.stray)
            verdict = Verdict(verdict.closed + latest.closed, verdict.stray + latest.stray)
        keep[done:] = self.admit(steps[done:])
        self.state.recent[partition] = _finite(history[-RECENT:])
        return keep, verdict

    def admit(self, steps: Ints, records: Ints | None = None) -> Bools:
        """Count records, one for each of these steps unless given. Says which are in time."""
        state = self.state
        closed = -np.inf if state.closed is None else state.closed
        counts = pl.DataFrame({"step": steps, "records": np.ones_like(steps) if records is None else records})
        for step, count in counts.group_by("step").sum().iter_rows():
            if step > closed:
                state.records[str(step)] = state.records.get(str(step), 0) + count
            elif closed - step > _reach(self._step):
                state.stray += count
            else:
                state.late += count
        return steps > closed

    def hear(self, times: Sequence[float], partition: str, stamp: Stamp) -> Verdict:
        """Move a partition's clock by the times of records that were admitted in bulk."""
        if times:
            self.state.recent[partition] = [*self.state.recent.pop(partition, []), *times][-RECENT:]
        relay(self.state.relays, partition, _clock(self.state.recent.get(partition, [])), stamp)
        return self.settle()

    def wait_for(self, partitions: Collection[str]) -> Verdict:
        """From now on wait for just these partitions. The others are idle."""
        self._awaited = list(partitions)
        if self.state.closed is not None:
            end, recent = (self.state.closed + 1) * self._step, self.state.recent
            self.state.recent = {
                name: times for name, times in recent.items() if name in partitions or max(times) >= end
            }
        return self.settle()

    def settle(self) -> Verdict:
        """Close the steps that the watermark has passed."""
        if not self.state.records or not self._may_close(slowest := self._slowest()):
            return Verdict()
        first, last = self._span(live=True)
        clocks = [slowest]
        if slowest == np.inf:
            # Nothing more is on its way, so the very last record counts too.
            recent = list(self.state.recent.values())
            clocks = [*map(_clock, recent), *(times[-1] for times in recent[-1:])]
        believed = [clock for clock in clocks if first * self._step <= clock < (last + 1) * self._step]
        if not believed:
            return Verdict()
        return self._close(int(self._due(max(believed))), first, max(last, self._reached()))

    def close_until(self, time: float) -> Verdict:
        """Close the steps that end by this time, whatever the partitions say, and then the empty ones after them."""
        verdict, until = Verdict(), np.floor(time / self._step)
        if self.state.records:
            first, last = self._span(live=False)
            if self.state.closed is not None:
                last = min(last, max(self._span(live=True)[1], self._reached()))
            verdict = self._close(int(min(until, last + 1)), first, last)
        closed = self.state.closed
        if closed is not None and closed < until - 1 <= self._reached() + _reach(self._step):
            self.state.closed = int(until) - 1
            verdict.closed.append(self.state.closed)
        return verdict

    def _close(self, until: int, first: int, last: int) -> Verdict:
        steps = sorted(map(int, self.state.records))
        closed = [step for step in steps if first <= step < until]
        if not closed:
            return Verdict()
        stray = [step for step in steps if not first <= step <= last]
        self.state.stray += sum(self.state.records.pop(str(step)) for step in stray)
        for step in closed:
            del self.state.records[str(step)]
        self.state.closed = closed[-1]
        return Verdict(closed, stray)

    def _span(self, live: bool) -> tuple[int, int]:
        records = {int(step): count for step, count in self.state.records.items()}
        return stream_span(records, self._step, self.state.closed, live)

    def _slowest(self) -> float:
        partitions = self.state.recent if self._awaited is None else self._awaited
        clocks = [each.clock for each in self.state.relays.values()]
        clocks = clocks or [_clock(self.state.recent.get(name, [])) for name in partitions]
        # Nothing waits for a partition whose clock is stuck far in the past.
        oldest, records = -np.inf, self.state.records
        if self.state.closed is not None:
            oldest = (self.state.closed - _reach(self._step)) * self._step
        elif records:
            oldest = int(max(records, key=lambda step: (records[step], step))) * self._step - 365 * _DAY
        return min((clock for clock in clocks if not -np.inf < clock < oldest), default=np.inf)

    def _reached(self) -> int:
        """The latest step that a partition is in. Records past a long silence are not stray while one is there."""
        steps = (int(max(_clock(times), times[-1]) // self._step) for times in self.state.recent.values())
        return max(steps, default=self.state.closed or 0)

    def _due(self, clock: Any) -> Any:
        """The first step that is still open at this time."""
        return np.floor((clock - self._grace) / self._step)

    def _may_close(self, clock: float) -> bool:
        return bool(self._due(clock) > (-np.inf if self.state.closed is None else self.state.closed + 1))

    def _ticks(self, history: Floats) -> list[int]:
        """After how many of the new records the partition's clock enters another step."""
        if not self._may_close(history.max()):
            return []
        due = pl.Series(self._due(history)).rolling_median(RECENT).to_numpy()[RECENT - 1 :]
        return (np.flatnonzero(due[1:] != due[:-1]) + 1).tolist()


def _clock(recent: Sequence[float]) -> float:
    return sorted(recent)[-1 - RECENT // 2] if len(recent) > RECENT // 2 else -np.inf


def _finite(times: Floats) -> list[float]:
    return cast(list[float], times[np.isfinite(times)].tolist())
