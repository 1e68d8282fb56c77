"""The streaming detector: flows in as they come, windows and alerts out. It does no I/O."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from curvstream.detect.results import Results
from curvstream.formats.flows import Batch
from curvstream.formats.times import Clock
from curvstream.graph.steps import OpenState, OpenSteps, Step
from curvstream.runtime.engine import Engine, EngineState
from curvstream.runtime.frames import Frame, read_frame
from curvstream.settings import Settings


@dataclass
class DetectorState:
    engine: EngineState
    open: OpenState = field(default_factory=OpenState)


class Detector:
    """Says what a replay would say of the records that come within the grace period, however they are batched.

    `steps` and `score` are its two halves, which may run on two threads.

    >>> import polars as pl
    >>> detector = Detector(Settings(window="10m"))
    >>> flows = pl.DataFrame({"time": range(1500), "src": "laptop", "dst": "server"})
    >>> [window["end"] for window in detector.feed(flows).windows]
    [600]
    >>> [window["end"] for window in detector.flush().windows]
    [1200, 1800]
    """

    def __init__(self, settings: Settings | None = None, state: DetectorState | None = None) -> None:
        self.settings = settings or Settings()
        self.engine = Engine(self.settings, state.engine if state else None)
        self.steps = OpenSteps(self.settings, state.open if state else OpenState())
        self.unread = Batch()  # counts the rows of frames that were not flows
        self._clock = Clock(self.settings)

    @property
    def state(self) -> DetectorState:
        """All that a new detector needs to go on from here. Save it before feeding more."""
        return DetectorState(self.engine.state, self.steps.snapshot())

    @property
    def late(self) -> int:
        """How many flows came after their window had closed."""
        return self.steps.watermark.state.late

    @property
    def stray(self) -> int:
        """How many flows were dated far from the stream."""
        return self.steps.watermark.state.stray

    def feed(self, frame: Frame, partition: str = "") -> Results:
        """Take a partition's next flows, as a Polars or pandas frame with a time, a source and a destination."""
        batch = read_frame(frame, self._clock)
        self.unread.count(batch)
        return self.score(self.steps.add(batch.flows, partition))

    def wait_for(self, partitions: Collection[str]) -> Results:
        """Hold windows open for the slowest of just these partitions. Until this is called, for all that were fed."""
        return self.score(self.steps.wait_for(partitions))

    def advance(self, time: float) -> Results:
        """Close the windows that end by this time, as when the feed has fallen silent."""
        return self.score(self.steps.advance(time))

    def flush(self) -> Results:
        """Close every window: the input has ended."""
        return self.score(self.steps.flush())

    def score(self, steps: Iterable[Step]) -> Results:
        """Run the engine on closed steps, in order."""
        results, settings = Results(), self.settings
        for step in steps:
            results.extend(self.engine.close(step.number, step.summary(settings)))
            if step.dropped:
                text = (
                    f"More than {settings.max_hosts:,} hosts or {settings.max_links:,} links in one step: "
                    f"{step.dropped:,} links of the quietest hosts were left out. Look for spoofed addresses, or raise "
                    "--max-hosts or --max-links."
                )
                end = (step.number + 1) * settings.step_seconds
                results.feed.append({"time": end, "kind": "overflow", "summary": text, "links": step.dropped})
        return results
