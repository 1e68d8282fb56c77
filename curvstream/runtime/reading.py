"""Logs to summaries: the part of a replay that threads, machines and saved files can do ahead of the engine."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl

from curvstream.formats.flows import Batch
from curvstream.graph.summary import count_flows, drain
from curvstream.graph.tally import ROWS_AT_ONCE, Tally
from curvstream.graph.watermark import RECENT
from curvstream.runtime.saved import is_saved, read_saved
from curvstream.settings import Settings
from curvstream.sources.files import read_flows

_FEW_LINKS, _MANY_LINKS = 20_000, 1_500_000
_BATCHES_AHEAD = 3


@dataclass
class Intake:
    """How much has been read."""

    flows: int = 0
    bytes: int = 0
    due: float = -np.inf  # if the log is in order, the summaries so far hold all of the steps before this one
    others: Batch = field(default_factory=Batch)  # counts the records that were not flows


def summarise_files(
    files: Sequence[Path], settings: Settings, intake: Intake, others: Sequence[Path] = ()
) -> Iterator[pl.DataFrame]:
    """Summaries of logs and of saved summaries, each of a bounded size. `others` may hold NetFlow templates."""

    def on_bytes(count: int) -> None:
        intake.bytes += count

    saved = {file: is_saved(file) for file in files}
    for file in filter(saved.get, saved):
        for summary in read_saved(file, settings):
            intake.flows += count_flows(summary)
            yield summary
        on_bytes(file.stat().st_size)
    batches = (
        batch for file in saved if not saved[file] for batch in read_flows(file, settings, on_bytes, others or files)
    )
    # A thread that waits on a pipe would keep the program from ending.
    yield from summarise_batches(_ahead(batches) if all(map(Path.is_file, files)) else batches, settings, intake)


def summarise_batches(batches: Iterable[Batch], settings: Settings, intake: Intake) -> Iterator[pl.DataFrame]:
    """A summary whenever the log has moved to another step, so that scoring can begin, or the tally is large."""
    tally = Tally(settings.step_seconds)
    for batch in batches:
        intake.others.count(batch)
        for flows in batch.flows.iter_slices(ROWS_AT_ONCE):
            intake.flows += flows.height
            tally.add(flows)
            due = (np.median(flows["time"].tail(RECENT).to_numpy()) - settings.grace) // settings.step_seconds
            if len(tally) > _MANY_LINKS:
                yield drain(tally, settings)
            elif len(tally) > _FEW_LINKS and due > intake.due:
                intake.due = due
                yield drain(tally, settings, due)
    yield drain(tally, settings)


def _ahead(batches: Iterator[Batch]) -> Iterator[Batch]:
    """Read a few batches ahead on another thread."""
    pool = ThreadPoolExecutor(1)
    try:
        coming = deque(pool.submit(next, batches, None) for _ in range(_BATCHES_AHEAD))
        while batch := coming.popleft().result():
            coming.append(pool.submit(next, batches, None))
            yield batch
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
