"""A replay's summaries, set aside, mostly on disk, until each step's turn, so that logs may come in any order."""

import os
from collections import Counter, defaultdict, deque
from typing import IO

import polars as pl

from curvstream.graph.steps import Step
from curvstream.graph.summary import by_step, count_flows, to_bytes
from curvstream.graph.watermark import stream_span
from curvstream.settings import Settings

HELD_ROWS = 1_300_000  # the latest stay in memory, about 130 bytes each
_PART_ROWS = 100  # what a part weighs when empty


class Shelf:
    """One thread may add while another reads."""

    def __init__(self, file: IO[bytes], settings: Settings) -> None:
        self.flows: Counter[int] = Counter()  # per step
        self._file, self._settings = file, settings
        self._parts: dict[int, list[pl.DataFrame | tuple[int, int]]] = defaultdict(list)  # or a size and an offset
        self._held: deque[tuple[int, int, pl.DataFrame]] = deque()  # the step and place of each part in memory
        self._rows = 0

    def add(self, summary: pl.DataFrame) -> None:
        for step, rows in by_step(summary).items():
            self._held.append((step, len(self._parts[step]), rows))
            # Polars deadlocks if one thread uses a frame that another is writing out. A clone shares only the data.
            self._parts[step].append(rows.clone())
            self._rows += rows.height + _PART_ROWS
            self.flows[step] += count_flows(rows)
        while self._rows > HELD_ROWS:
            step, place, rows = self._held.popleft()
            self._rows -= rows.height + _PART_ROWS
            offset, size = self._file.tell(), self._file.write(to_bytes(rows))
            self._file.flush()
            self._parts[step][place] = size, offset

    def stream(self) -> list[tuple[int, int]]:
        """The steps that are not stray, in order, each with its number of flows."""
        if not self.flows:
            return []
        first, last = stream_span(self.flows, self._settings.step_seconds)
        return sorted((step, flows) for step, flows in self.flows.items() if first <= step <= last)

    def read(self, number: int) -> Step:
        step = Step(number)
        for part in list(self._parts[number]):
            rows = pl.read_ipc_stream(os.pread(self._file.fileno(), *part)) if isinstance(part, tuple) else part
            step.add(rows, self._settings)
        return step
