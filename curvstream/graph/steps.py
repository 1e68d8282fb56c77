"""The steps that are still open: flows go in as they come, and each step comes out whole, in order."""

import copy
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from curvstream.graph.relay import Stamp
from curvstream.graph.summary import SCHEMA, by_step, drain, merge, thinned
from curvstream.graph.tally import Tally
from curvstream.graph.watermark import Verdict, Watermark, WatermarkState
from curvstream.settings import Settings


@dataclass
class Step:
    """A step's flows so far."""

    number: int
    parts: list[pl.DataFrame] = field(default_factory=list)
    dropped: int = 0  # links left out to stay under `max_hosts` and `max_links`

    def add(self, summary: pl.DataFrame, settings: Settings) -> None:
        self.parts = [*self.parts, summary]
        # Merging only when the rest outgrow the first part keeps the total work linear.
        if (
            sum(map(len, self.parts)) > min(2 * len(self.parts[0]) + 10_000, 1.5 * settings.max_links)
            or len(self.parts) > 500
        ):
            self.summary(settings)

    def summary(self, settings: Settings) -> pl.DataFrame:
        """One row per link."""
        whole = self.parts[0] if len(self.parts) == 1 else merge([SCHEMA.to_frame(), *self.parts])
        self.parts = [thinned(whole, settings.max_hosts, settings.max_links)]
        self.dropped += whole.height - self.parts[0].height
        return self.parts[0]


@dataclass
class OpenState:
    watermark: WatermarkState = field(default_factory=WatermarkState)
    steps: list[Step] = field(default_factory=list)


class OpenSteps:
    """Each method returns the steps that it closed. They are the caller's, and may go to another thread."""

    def __init__(self, settings: Settings, state: OpenState) -> None:
        self.watermark = Watermark(settings, copy.deepcopy(state.watermark))
        self.settings = settings
        self._steps = {step.number: copy.copy(step) for step in state.steps}
        self._tally = Tally(settings.step_seconds)

    def snapshot(self) -> OpenState:
        """The state as it is now. Later calls do not change it."""
        self._drain()
        return OpenState(copy.deepcopy(self.watermark.state), [copy.copy(step) for step in self._steps.values()])

    def add(self, flows: pl.DataFrame, partition: str = "") -> list[Step]:
        """Take a partition's next flows, as in a `Batch`."""
        if flows.is_empty():
            return []
        keep, verdict = self.watermark.observe(flows["time"].to_numpy(), partition)
        self._apply(Verdict(stray=verdict.stray))
        self._tally.add(flows if keep.all() else flows.filter(keep))
        if len(self._tally) > min(self.settings.max_hosts, self.settings.max_links):
            self._drain()
        return self._apply(Verdict(verdict.closed))

    def add_summary(self, summary: pl.DataFrame, times: Sequence[float], partition: str, stamp: Stamp) -> list[Step]:
        """Take a summary of a partition's next flows, and the times of the last of those, in the feed's order."""
        flows = summary["flows_ab"] + summary["flows_ba"]
        self._keep(summary.filter(self.watermark.admit(summary["step"].to_numpy(), flows.to_numpy())))
        return self._apply(self.watermark.hear(times, partition, stamp))

    def wait_for(self, partitions: Collection[str]) -> list[Step]:
        """Follow the slowest of just these partitions; with none, the latest time. At first, all seen are awaited."""
        return self._apply(self.watermark.wait_for(partitions))

    def advance(self, time: float) -> list[Step]:
        """Close every step that ends by this time, with traffic or without."""
        return self._apply(self.watermark.close_until(time), empty_too=True)

    def flush(self) -> list[Step]:
        """Close every step: the input has ended."""
        return self._apply(self.watermark.close_until(np.inf))

    def _apply(self, verdict: Verdict, empty_too: bool = False) -> list[Step]:
        if verdict.closed or verdict.stray:
            self._drain(max(verdict.closed + verdict.stray) + 1)
        for number in verdict.stray:
            self._steps.pop(number, None)
        return [
            self._steps.pop(number, Step(number)) for number in verdict.closed if empty_too or number in self._steps
        ]

    def _drain(self, before: float = np.inf) -> None:
        if len(self._tally):
            self._keep(drain(self._tally, self.settings, before))

    def _keep(self, summary: pl.DataFrame) -> None:
        for number, rows in by_step(summary).items():
            self._steps.setdefault(number, Step(number)).add(rows, self.settings)
