"""One feed's text or messages, block after block, as batches of flows."""

import codecs
import contextlib
import copy
import itertools
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import polars as pl

from curvstream.errors import InputError
from curvstream.formats import delimited, records
from curvstream.formats.fields import FAULT, IGNORE, NOT_JSON, SKIP, to_batch, to_flows
from curvstream.formats.flows import Batch, join
from curvstream.formats.headers import find_header, read_header
from curvstream.formats.layout import Layout
from curvstream.formats.lines import NO_RECORD, lines_of, to_block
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
        self.arrival: float | None = None  # the present, if not set

    @property
    def state(self) -> dict[str, Any]:
        """What a new decoder needs to go on from here, in JSON's types."""
        return {"layout": self.layout and asdict(self.layout), "day_first": self.clock.day_first, "line": self.line}

    def copy(self, line: int) -> "Decoder":
        """A decoder that goes its own way from here, with this many lines behind it."""
        twin = copy.copy(self)
        twin.clock, twin.line = copy.copy(self.clock), line
        return twin

    def lines(self, block: bytes) -> Batch:
        """Whole lines of a live feed. What cannot be read is rejected, with the reason; nothing is raised."""
        try:
            return self.decode(block)
        except InputError as error:
            lines, batch = lines_of(block), Batch()
            if self.layout is None and len(lines) > _SAMPLE_LINES:
                with contextlib.suppress(InputError):  # the feed may only have begun with junk
                    self._recognise(to_block(lines.tail(_SAMPLE_LINES)))
                    return self.decode(block)
            if len(unread := (~lines.str.contains(NO_RECORD)).arg_true()):
                batch.reject(f"{self.name} line {self.line + unread[0] + 1}", "not recognised", count=len(unread))
                batch.examples = [replace(batch.examples[0], reason=str(error))]
            self.line += len(lines)
            return batch

    def messages(self, messages: Sequence[bytes]) -> Batch:
        """Messages of a live feed. Each holds lines, a JSON document, or one of goflow2's protobuf messages."""
        from curvstream.formats import protobuf

        if self.layout is None and any(map(protobuf.is_protobuf, [*messages[:_SAMPLE_LINES], *messages[-1:]])):
            self.line += len(messages)
            return protobuf.read_messages(messages, self.settings.site, self.line - len(messages))
        block = b"\n".join(messages)
        if block.count(b"\n") >= len(messages) or block.startswith((b"[", b'{"records"')):
            block = b"\n".join(map(_as_lines, messages))
        return self.lines(block + b"\n") if messages else Batch()

    def decode(self, block: bytes) -> Batch:
        """Whole lines. If they cannot be recognised, this raises `InputError` and reads none of them."""
        block = block.removeprefix(codecs.BOM_UTF8)
        line = self.line
        if self.layout is None and (not block or block.isspace()):
            self.line += block.count(b"\n")
            return Batch()
        above = 0 if self.layout else self._recognise(block)
        assert self.layout
        start, end, self.line = 0, block.rfind(b"\n", 0, -1) + 1, line + above
        for _ in range(above):
            start = block.find(b"\n", start) + 1 or len(block)
        closed = block.startswith(b"#close", end)  # Zeek's last line would send its whole block down the slow path
        block = block[start : end if closed else None]
        try:
            batch = Batch() if not block else self._embedded(block) if self.layout.embedded else self._rows(block)
        except UnsettledDates:
            self.line = line
            raise
        self.line += closed
        batch.format = self.layout.name
        return batch

    def _recognise(self, block: bytes) -> int:
        """Gives the number of lines above the data."""
        end = block.find(b"\n", HEAD)
        lines = block[: end if end > 0 else None].decode(errors="replace").split("\n")[:_SAMPLE_LINES]
        filled = [line.lstrip() for line in lines if line.strip()]
        if any(line.startswith('{"') for line in filled) or 2 * sum(line[0] == "{" for line in filled) > len(filled):
            try:
                self.layout, above = records.recognise(lines, self.settings), 0
            except InputError as error:
                try:
                    self.layout, above = find_header([line[:HEAD] for line in lines], self.settings)
                except InputError:
                    raise error from None
        else:
            self.layout, above = find_header([line[:HEAD] for line in lines], self.settings)
        return above

    def _flows(self, block: bytes, layout: Layout) -> pl.DataFrame:
        fields = (delimited if layout.separator else records).read_fields(block, layout)
        return to_flows(fields, layout, self.clock, self.arrival or time.time())

    def _rows(self, block: bytes, headers: bool = True) -> Batch:
        layout = self.layout
        assert layout
        rows = self._flows(block, layout)
        cut_short = delimited.ends_early(block, layout)
        if FAULT not in rows.columns and not cut_short and not (layout.separator and b"#" in block):
            self.line += rows.height
            return Batch(rows)
        lines, faults = lines_of(block), _faults(rows)
        if cut_short:
            faults = faults.scatter(len(faults) - 1, "the last line is cut short")
        footer = f"|^(?:{layout.form.footer})\\s*$" if layout.form.footer else ""
        as_read = delimited.requoted(lines.clone(), layout.separator) if layout.separator and b'"' in block else lines
        ignored = as_read.str.contains(NO_RECORD + footer)
        if layout.separator:
            wordy = lines.filter(faults.is_not_null())
            wordy = (
                wordy.filter(~wordy.str.contains(r"(?:^|[\s,;|])\d")).unique(maintain_order=True).head(_SAMPLE_LINES)
            )
            found = {line: new for line in wordy if (new := read_header(line[:HEAD], self.settings))}
            if headers and any(replace(new, numeric={}) != replace(layout, numeric={}) for new in found.values()):
                return self._sections(lines, found)
            ignored |= lines.is_in(list(found))
        return self._counted(rows, faults.set(ignored, IGNORE), pl.int_range(len(lines), eager=True), lines, len(lines))

    def _sections(self, lines: pl.Series, headers: Mapping[str, Layout]) -> Batch:
        """Lines among which the header changes, as when logs are run together."""
        cuts = [0, *lines.is_in(list(headers)).arg_true(), len(lines)]
        batches = []
        for start, end in itertools.pairwise(dict.fromkeys(cuts)):
            self.layout = headers.get(lines[start], self.layout)
            batches.append(self._rows(to_block(lines[start:end]), headers=False))
        return join(batches)

    def _embedded(self, block: bytes) -> Batch:
        """JSON records that carry delimited rows as strings."""
        assert self.layout
        lines = lines_of(block)
        index, texts = records.embedded_rows(lines, self.layout.embedded)
        rows = self._flows(to_block(texts.fill_null("")), self.layout)
        whole = lines.str.strip_chars_end().str.ends_with("}")
        if FAULT not in rows.columns and whole.all():
            self.line += len(lines)
            return Batch(rows)
        faults = _faults(rows).set(texts.is_null(), SKIP)
        if not whole.all():
            faults = faults.set(~whole.gather(index), NOT_JSON)
            faults = faults.set(lines.str.contains(NO_RECORD).gather(index), IGNORE)
        return self._counted(rows, faults, index, texts.fill_null(lines.gather(index)), len(lines))

    def _counted(self, rows: pl.DataFrame, faults: pl.Series, index: pl.Series, texts: pl.Series, lines: int) -> Batch:
        numbers = index.cast(pl.Int64) + self.line + 1
        self.line += lines
        return to_batch(rows.with_columns(faults.alias(FAULT)), f"{self.name} {self.unit}", numbers, texts)


def _faults(rows: pl.DataFrame) -> pl.Series:
    return rows[FAULT] if FAULT in rows.columns else pl.repeat(None, rows.height, dtype=pl.String, eager=True)


def _as_lines(message: bytes) -> bytes:
    message = message.rstrip(b"\r\n")
    if (b"\n" in message or not message.startswith(b"{") or message.startswith(b'{"records"')) and (
        level := records.document_level(message[:HEAD])
    ) is not None:
        from curvstream.formats.documents import to_lines

        try:
            return b"".join(to_lines([message], level)).rstrip()
        except InputError:
            return message.replace(b"\n", b" ")
    return message
