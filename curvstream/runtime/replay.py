"""Score historical logs. Files and rows may be in any order: the result is that of the sorted log."""

import itertools
import tempfile
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any

import polars as pl

from curvstream.detect.results import Record, Results
from curvstream.errors import InputError
from curvstream.formats.times import Clock
from curvstream.outputs.text import spell_time
from curvstream.runtime.detector import Detector
from curvstream.runtime.engine import MOST_GAP_WINDOWS
from curvstream.runtime.frames import Frame, read_frame
from curvstream.runtime.reading import Intake, summarise_batches, summarise_files
from curvstream.runtime.saved import each_once
from curvstream.runtime.shelf import Shelf
from curvstream.settings import Settings
from curvstream.sources.files import find_files

if TYPE_CHECKING:
    import pandas as pd

MAX_EMPTY_STEPS = 1_000_000
_ALERT = ["id", "time", "onset", "kind", "severity", "score", "signals", "summary", "hosts", "edges"]


@dataclass
class Replay:
    """What a replay has found. The frames have the columns of the output files of the same names."""

    settings: Settings = field(repr=False)
    intake: Intake = field(default_factory=Intake)
    results: Results = field(default_factory=Results, repr=False)
    stray: int = 0  # flows dated far from the rest
    unlinked: int = 0  # flows that are excluded, or join no two hosts
    total_windows: int | None = None  # known once all is read

    @cached_property
    def windows(self) -> "pd.DataFrame":
        return _table(self.results.windows)

    @cached_property
    def alerts(self) -> "pd.DataFrame":
        return _table(self.results.alerts, _ALERT)

    @cached_property
    def incidents(self) -> "pd.DataFrame":
        return _table(self.results.incidents, ["id", "event", "time"])

    @cached_property
    def feed(self) -> "pd.DataFrame":
        return _table(self.results.feed, ["time", "kind", "summary"])


def replay(
    paths_or_frame: "str | PathLike[str] | Iterable[str | PathLike[str]] | Frame", window: str = "1h", **settings: Any
) -> Replay:
    """Score files, folders or globs, or a Polars or pandas frame of flows. Keywords are settings.

    >>> flows = pl.DataFrame({"time": range(0, 7200, 10), "src": "laptop", "dst": "server"})
    >>> replay(flows, window="30m").windows["flows"].tolist()
    [180, 180, 180, 180]
    """
    from curvstream.settings.load import checked

    source: Any = paths_or_frame
    run = Replay(checked({"window": window, **settings}))
    if hasattr(source, "columns"):
        summaries = summarise_batches([read_frame(source, Clock(run.settings))], run.settings, run.intake)
    else:
        paths = [source] if isinstance(source, str | PathLike) else source
        summaries = summarise_files(each_once(find_files(map(str, paths))), run.settings, run.intake)
    score(summaries, run)
    return run


def score(summaries: Iterable[pl.DataFrame], run: Replay) -> Detector:
    """Fill in `run`, and return the detector as the last window left it.

    Most logs are in order, so steps are scored while later ones are read. If a scored step then turns out to have
    more flows, or to be stray, scoring starts again when all is read.
    """
    with tempfile.TemporaryFile() as file:
        shelf = Shelf(file, run.settings)
        with _Scorer(shelf, run) as scorer:
            for summary in summaries:
                shelf.add(summary)
                if scorer.sound:
                    scorer.follow([(step, flows) for step, flows in shelf.stream() if step < run.intake.due])
            stream = shelf.stream()
            _account(run, stream, shelf.flows.total())
            scorer.follow(stream)
            if scorer.sound:
                return scorer.finish()
        with _Scorer(shelf, run) as scorer:
            scorer.follow(stream)
            return scorer.finish()


class _Scorer:
    """Scores steps on another thread, for as long as what it has scored proves to be how the stream begins."""

    def __init__(self, shelf: Shelf, run: Replay) -> None:
        run.results = self._results = Results()
        self.sound = True
        self._shelf, self._detector = shelf, Detector(run.settings)
        self._pool = ThreadPoolExecutor(1)
        self._begun: list[tuple[int, int]] = []
        self._work: list[Future[None]] = []

    def __enter__(self) -> "_Scorer":
        return self

    def __exit__(self, *error: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    def follow(self, stream: list[tuple[int, int]]) -> None:
        self.sound &= stream[: len(self._begun)] == self._begun and _empty_steps(stream) <= MAX_EMPTY_STEPS
        if self.sound:
            self._work += [self._pool.submit(self._score, step) for step, _ in stream[len(self._begun) :]]
            self._begun = stream

    def finish(self) -> Detector:
        for work in self._work:
            work.result()
        self._detector.steps.watermark.state.closed = self._begun[-1][0]
        return self._detector

    def _score(self, step: int) -> None:
        self._results.extend(self._detector.score([self._shelf.read(step)]))


def _account(run: Replay, stream: list[tuple[int, int]], linked: int) -> None:
    """Count what was left out, and refuse input that cannot give a result."""
    others, settings = run.intake.others, run.settings
    if not run.intake.flows:
        why = others.examples[0] if others.examples else f"{others.skipped:,} records of other kinds were skipped"
        raise InputError("there are no flows in the input" + (f"; {why}" if others.rejected or others.skipped else ""))
    if not stream:
        raise InputError(
            f"none of the {run.intake.flows:,} flows joins two hosts: each is excluded, has the same source and "
            "destination, or is a broadcast or multicast; check --columns, --exclude and --subnet"
        )
    if _empty_steps(stream) > MAX_EMPTY_STEPS:
        gap = max(itertools.pairwise(step for step, _ in stream), key=lambda pair: pair[1] - pair[0])
        start, end = (spell_time(step * settings.step_seconds, settings.timezone) for step in gap)
        raise InputError(
            f"the input would make more than {MAX_EMPTY_STEPS:,} empty windows (there is nothing from {start} to "
            f"{end}); check --time-format, or use a longer --window"
        )
    run.unlinked, run.stray = run.intake.flows - linked, linked - sum(flows for _, flows in stream)
    run.total_windows = len(stream) + _empty_steps(stream)


def _empty_steps(stream: list[tuple[int, int]]) -> int:
    return sum(min(later - step - 1, MOST_GAP_WINDOWS) for (step, _), (later, _) in itertools.pairwise(stream))


def _table(records: list[Record], columns: list[str] | None = None) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(records, columns=None if records else columns)
