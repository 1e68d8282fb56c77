"""One feed's text, block after block, as batches of flows."""

import codecs
import itertools
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import polars as pl

from curvstream.errors import InputError
from curvstream.formats import delimited
from curvstream.formats.fields import FAULT, IGNORE, to_batch, to_flows
from curvstream.formats.flows import Batch, join
from curvstream.formats.layout import Layout
from curvstream.formats.streams import HEAD
from curvstream.formats.times import Clock, UnsettledDates
from curvstream.settings.reading import ReadingSettings

_SAMPLE_LINES = 100


class Decoder:
    """Recognises a feed's format and remembers its header. Use one for each file or partition.

    >>> Decoder(ReadingSettings()).lines(b"time,src,dst\\n7,a,b\\n").flows.rows()
    [(7.0, 'a', 'b')]
    """

    def __init__(self, settings: ReadingSettings, name: str = "feed", state: Mapping[str, Any] | None = None) -> None:
        state = state or {}
        self.settings, self.name = settings, name
        self.layout = Layout(**state["layout"]) if state.get("layout") else None
        self.clock = Clock(settings, state.get("day_first"))
        self.line: int = state.get("line", 0)
        self.unit = "line"
        self.arrival: float | None = None

    @property
    def state(self) -> dict[str, Any]:
        """What a new decoder needs to go on from here, in JSON's types."""
        return {"layout": self.layout and asdict(self.layout), "day_first": self.clock.day_first, "line": self.line}

    def lines(self, block: bytes) -> Batch:
        """Whole lines of a live feed. What cannot be read is rejected, with the reason; nothing is raised."""
        try:
            return self.decode(block)
        except InputError as error:
            lines, batch = delimited.lines_of(block), Batch()
            if len(records := (~lines.str.contains(delimited.NO_RECORD)).arg_true()):
                batch.reject(self._where(self.line + records[0] + 1), "not recognised", count=len(records))
                batch.examples = [type(batch.examples[0])(batch.examples[0].where, str(error), "")]
            self.line += len(lines)
            return batch

    def messages(self, messages: Sequence[bytes]) -> Batch:
        """Messages of a live feed, each holding whole records."""
        return self.lines(b"\n".join(message.rstrip(b"\r\n") for message in messages) + b"\n")

    def decode(self, block: bytes) -> Batch:
        """Whole lines. If they cannot be recognised, this raises `InputError` and reads none of them."""
        block = block.removeprefix(codecs.BOM_UTF8)
        line, layout = self.line, self.layout
        try:
            if self.layout is None:
                block = self._recognise(block)
            batch = self._rows(block) if block else Batch()
        except UnsettledDates:
            self.line, self.layout = line, layout
            raise
        batch.format = self.layout.name if self.layout else ""
        return batch

    def _recognise(self, block: bytes) -> bytes:
        lines = block[:HEAD].decode(errors="replace").split("\n")[:_SAMPLE_LINES]
        if not block.strip():
            self.line += block.count(b"\n")
            return b""
        self.layout, above = delimited.recognise(lines, self.settings)
        if self.clock.day_first is None:
            self.clock.day_first = self.layout.form.day_first
        self.line += above
        return block.split(b"\n", above)[-1] if block.count(b"\n", 0, HEAD) >= above else b""

    def _rows(self, block: bytes, headers: bool = True) -> Batch:
        assert self.layout
        layout = self.layout
        fields = delimited.read_fields(block, layout)
        rows = to_flows(fields, layout, self.clock, self.arrival or time.time())
        if FAULT not in rows.columns and b"#" not in block:
            self.line += rows.height
            return Batch(rows)
        lines = delimited.lines_of(block)
        faults = rows[FAULT] if FAULT in rows.columns else pl.repeat(None, rows.height, dtype=pl.String, eager=True)
        ignored = lines.str.contains(
            delimited.NO_RECORD + (f"|^(?:{layout.form.footer})\\s*$" if layout.form.footer else "")
        )
        wordy = lines.filter(faults.is_not_null() & ~lines.str.contains(r"(?:^|[\s,;|])\d")).unique(maintain_order=True)
        found = {line: new for line in wordy.head(100) if (new := delimited.read_header(line, self.settings))}
        if headers and any((new.places, new.separator) != (layout.places, layout.separator) for new in found.values()):
            return self._sections(lines, found)
        faults = faults.set(ignored | lines.is_in(list(found)), IGNORE)
        numbers = pl.int_range(self.line + 1, self.line + 1 + len(lines), eager=True)
        self.line += len(lines)
        return to_batch(rows.with_columns(faults.alias(FAULT)), f"{self.name} {self.unit}", numbers, lines)

    def _sections(self, lines: pl.Series, headers: Mapping[str, Layout]) -> Batch:
        """Lines among which the header changes, as when logs are run together."""
        cuts = [0, *lines.is_in(list(headers)).arg_true(), len(lines)]
        batches = []
        for start, end in itertools.pairwise(dict.fromkeys(cuts)):
            self.layout = headers.get(lines[start], self.layout)
            batches.append(self._rows(delimited.to_block(lines[start:end]), headers=False))
        return join(batches)

    def _where(self, number: int) -> str:
        return f"{self.name} {self.unit} {number}"
