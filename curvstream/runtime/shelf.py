"""A replay's summaries, set aside on disk until each step's turn, so that logs may come in any order."""

import os
from collections import Counter, defaultdict
from typing import IO

import polars as pl

from curvstream.graph.steps import Step
from curvstream.graph.summary import by_step, count_flows, to_bytes
from curvstream.graph.watermark import stream_span
from curvstream.settings import Settings


class Shelf:
    """One thread may add while another reads."""

    def __init__(self, file: IO[bytes], settings: Settings) -> None:
        self.flows: Counter[int] = Counter()  # per step
        self._file, self._settings = file, settings
        self._places: dict[int, list[tuple[int, int]]] = defaultdict(list)

    def add(self, summary: pl.DataFrame) -> None:
        for step, rows in by_step(summary).items():
            offset = self._file.tell()
            size = self._file.write(to_bytes(rows))
            self._file.flush()
            self._places[step].append((size, offset))
            self.flows[step] += count_flows(rows)

    def stream(self) -> list[tuple[int, int]]:
        """The steps that are not stray, in order, each with its number of flows."""
        if not self.flows:
            return []
        first, last = stream_span(self.flows, self._settings.step_seconds)
        return sorted((step, flows) for step, flows in self.flows.items() if first <= step <= last)

    def read(self, number: int) -> Step:
        step = Step(number)
        for place in list(self._places[number]):
            step.add(pl.read_ipc_stream(os.pread(self._file.fileno(), *place)), self._settings.max_links)
        return step
