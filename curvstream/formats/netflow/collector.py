"""What is remembered of each exporter, and the walk through its datagrams."""

import math
import struct
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from curvstream.formats.binary import RECORD, to_frame
from curvstream.formats.flows import Batch
from curvstream.formats.netflow import sflow
from curvstream.formats.netflow.templates import (
    V5,
    Element,
    Malformed,
    Template,
    decode_records,
    read_templates,
    whole_records,
)
from curvstream.settings.reading import ReadingSettings

Datagram = tuple[str, float, bytes]  # the exporter's address, the time of arrival, the payload
MAX_EXPORTERS = 10_000  # counting each observation domain
MAX_TEMPLATES = 100_000
MAX_TEMPLATES_EACH = 1_000
MAX_SAMPLERS_EACH = 256
MAX_EVENTS = 100  # between two drains
IDLE = 86400  # seconds of silence after which an exporter's place may go to another
NO_TEMPLATE = "a data set with no template (give the file that holds the templates too)"
COUNTERS = (
    *("datagrams", "malformed", "undecoded_sets", "refused"),
    *("lost_flows", "lost_datagrams", "reordered", "sequence_resets", "rate_changes"),
)
_V5, _V9, _IPFIX, _SET = map(struct.Struct, ("!2xH4I2H", "!4x4I", "!2xH3I", "!HH"))


class _Refused(Exception):
    """A new exporter, past the cap."""


@dataclass
class _Exporter:
    """One observation domain of one device."""

    seen: float
    templates: dict[int, Template] = field(default_factory=dict)
    rates: dict[int, int] = field(default_factory=dict)  # by sampler
    boot: float | None = None  # milliseconds since the epoch
    expected: int | None = None  # the next sequence number
    uptime: int = 0
    behind: int = 0  # datagrams in a row with earlier numbers than expected


class Collector:
    """Decodes datagrams, and never raises for a bad one. `counters` only grow; `drain_events` gives feed records."""

    def __init__(self, settings: ReadingSettings, state: Mapping[str, Any] | None = None) -> None:
        self.settings = settings
        self.counters = dict.fromkeys(COUNTERS, 0)
        self.find_template: Callable[[str, int], Template | None] = lambda exporter, number: None
        self.exporters = {
            key: _Exporter(
                saved["seen"],
                {
                    n: Template(size, tuple(map(tuple, at)), tuple(runs), *flags)
                    for n, (size, at, runs, *flags) in saved["templates"]
                },
                dict(saved["rates"]),
                saved["boot"],
            )
            for key, saved in (state or {}).items()
        }
        self._templates = sum(len(exporter.templates) for exporter in self.exporters.values())
        self._events: list[dict[str, Any]] = []
        self._begin()

    @property
    def state(self) -> dict[str, Any]:
        """Templates and sampling rates, in JSON's types."""
        return {
            key: {
                "seen": e.seen,
                "templates": list(e.templates.items()),
                "rates": list(e.rates.items()),
                "boot": e.boot,
            }
            for key, e in self.exporters.items()
        }

    def drain_events(self) -> list[dict[str, Any]]:
        events, self._events = self._events, []
        return events

    def decode(self, datagrams: Iterable[Datagram]) -> Batch:
        """Their flows, in order. A bad datagram, or a set with no template, counts as one rejected record."""
        readers = {b"\0\5": self._v5, b"\0\t": self._v9, b"\0\n": self._ipfix, b"\0\0": self._sflow}
        for address, self._now, data in datagrams:
            self.counters["datagrams"] += 1
            try:
                if not (read := readers.get(data[:2])):
                    raise Malformed("not NetFlow v5 or v9, IPFIX or sFlow v5")
                read(address, data)
            except (Malformed, struct.error) as error:
                cause = str(error) if isinstance(error, Malformed) else "cut short"
                self._reject("malformed", address, "a malformed datagram", cause)
            except _Refused:
                self._reject("refused", address, f"more than {MAX_EXPORTERS:,} exporters")
        batch = self._finish()
        self._begin()
        return batch

    def _begin(self) -> None:
        self._batch, self._now, self._flows = Batch(format="netflow"), 0.0, 0
        # Sets wait here, with those of every exporter that has the same template, to be decoded at once.
        self._sets: dict[Template, list[tuple[bytes, int, int, float, float]]] = defaultdict(list)
        self._samples: dict[int, tuple[Any, ...]] = {}

    def _finish(self) -> Batch:
        records = np.empty(self._flows, RECORD)
        for template, sets in self._sets.items():
            bodies, counts, firsts, exported, uptime = zip(*sets, strict=True)
            rows = np.repeat(np.array(firsts) + counts - np.cumsum(counts), counts) + np.arange(sum(counts))
            times = (np.repeat(np.array(values, float), counts) for values in (exported, uptime))
            records[rows] = decode_records(template, b"".join(bodies), *times)
        records[list(self._samples)] = np.array(list(self._samples.values()), RECORD)
        if self._flows:
            self._batch.flows = to_frame(records, self.settings.site)
        return self._batch

    def _v5(self, address: str, data: bytes) -> None:
        count, uptime, seconds, nanos, sequence, engine, sampling = _V5.unpack_from(data)
        if len(data) < (end := _V5.size + count * V5.size):
            raise Malformed("cut short")
        exporter = self._exporter(key := f"{address} v5 {engine}")
        self._follow(exporter, sequence, count, uptime, "lost_flows")
        self._rate(key, exporter, 0, sampling & 0x3FFF or 1)
        self._queue(V5, data[_V5.size : end], count, seconds and seconds + nanos // 10**6 / 1e3, uptime)

    def _v9(self, address: str, data: bytes) -> None:
        uptime, seconds, sequence, domain = _V9.unpack_from(data)
        exporter = self._exporter(key := f"{address} v9 {domain}")
        self._follow(exporter, sequence, 1, uptime, "lost_datagrams")
        self._walk(key, exporter, data, _V9.size, seconds, uptime)

    def _ipfix(self, address: str, data: bytes) -> None:
        length, seconds, sequence, domain = _IPFIX.unpack_from(data)
        if not _IPFIX.size <= length <= len(data):
            raise Malformed("cut short")
        exporter = self._exporter(key := f"{address} ipfix {domain}")
        records = None
        try:
            records = self._walk(key, exporter, data[:length], _IPFIX.size, seconds, None)
        finally:
            self._follow(exporter, sequence, records, 0, "lost_flows")

    def _sflow(self, address: str, data: bytes) -> None:
        if data[2:4] != b"\0\5":
            raise Malformed("not NetFlow v5 or v9, IPFIX or sFlow v5")
        agent, sequence, uptime, at = sflow.read_header(data)
        exporter = self._exporter(key := f"{address} sflow {agent}")
        self._follow(exporter, sequence, 1, uptime, "lost_datagrams")
        for sample in sflow.read_samples(data, at):
            if sample and sample.packet:
                self._rate(key, exporter, sample.source, sample.rate)
                self._samples[self._flows] = (self._now, *sample.packet[:4], sample.size, -1)
                self._flows += 1
            else:
                self._batch.skipped += 1

    def _walk(
        self, key: str, exporter: _Exporter, data: bytes, at: int, seconds: int, uptime: int | None
    ) -> int | None:
        """Go through the sets of a v9 or IPFIX message. Gives its number of data records, if that can be known."""
        ipfix, records, known = uptime is None, 0, True
        while at + _SET.size <= len(data):
            number, length = _SET.unpack_from(data, at)
            if not number and not length:  # padding
                break
            if length < _SET.size or at + length > len(data):
                raise Malformed("a set runs past the end")
            body, at = data[at + _SET.size : at + length], at + length
            if number < 256:
                if number // 2 == ipfix:  # 0 and 1 in v9, 2 and 3 in IPFIX
                    for found in read_templates(body, ipfix, bool(number % 2)):
                        self._learn(key, exporter, *found)
            elif template := exporter.templates.get(number) or self.find_template(key, number):
                body, count = whole_records(template, body)
                records += count
                if template.is_options or template.has_rate:
                    self._note(
                        key, exporter, template, body, min(count, MAX_SAMPLERS_EACH if template.is_options else 1)
                    )
                if template.has_flows:
                    since_boot = math.nan if exporter.boot is None else seconds * 1e3 - exporter.boot
                    self._queue(template, body, count, seconds, since_boot if uptime is None else uptime)
                else:
                    self._batch.skipped += count
            else:
                known = False
                self._reject("undecoded_sets", key, NO_TEMPLATE, f"template {number}")
        return records if known else None

    def _queue(self, template: Template, body: bytes, count: int, exported: float, uptime: float) -> None:
        if count:
            self._sets[template].append((body, count, self._flows, exported or self._now, uptime))
            self._flows += count

    def _exporter(self, key: str) -> _Exporter:
        exporter = self.exporters.pop(key, None)
        if exporter is None and len(self.exporters) >= MAX_EXPORTERS:
            oldest = next(iter(self.exporters))
            if self._now - self.exporters[oldest].seen < IDLE:
                raise _Refused
            self._templates -= len(self.exporters.pop(oldest).templates)
        exporter = self.exporters[key] = exporter or _Exporter(self._now)
        exporter.seen = self._now
        return exporter

    def _learn(self, key: str, exporter: _Exporter, number: int, template: Template) -> None:
        if exporter.templates.pop(number, None) is None:
            if len(exporter.templates) >= MAX_TEMPLATES_EACH:  # some devices take new ids at each restart
                del exporter.templates[next(iter(exporter.templates))]
            elif self._templates >= MAX_TEMPLATES:
                self._reject("refused", key, f"more than {MAX_TEMPLATES:,} templates")
                return
            else:
                self._templates += 1
        exporter.templates[number] = template

    def _note(self, key: str, exporter: _Exporter, template: Template, body: bytes, count: int) -> None:
        """Take what records say of the exporter itself."""
        for index in range(count):
            values = template.values(body[index * template.size : (index + 1) * template.size])
            exporter.boot = values.get(Element.BOOT_MS) or exporter.boot
            rate = values.get(Element.SAMPLING_INTERVAL) or values.get(Element.RANDOM_INTERVAL)
            if taken := values.get(Element.PACKET_INTERVAL):
                rate = rate or (taken + values.get(Element.PACKET_SPACE, 0)) // taken
            if rate:
                sampler = values.get(Element.SAMPLER) or values.get(Element.SELECTOR) or values.get(Element.INGRESS)
                self._rate(key, exporter, sampler or index, rate)

    def _rate(self, key: str, exporter: _Exporter, sampler: int, rate: int) -> None:
        before = exporter.rates.get(sampler)
        if before == rate or (before is None and len(exporter.rates) >= MAX_SAMPLERS_EACH):
            return
        exporter.rates[sampler] = rate
        if before is not None:
            self.counters["rate_changes"] += 1
            if len(self._events) < MAX_EVENTS:
                address = key.split()[0]
                summary = f"Exporter {address} now samples 1 packet in {rate:,}; it was 1 in {before:,}."
                self._events.append(
                    {"time": self._now, "kind": "sampling_rate", "summary": summary, "exporter": address}
                )

    def _follow(self, exporter: _Exporter, sequence: int, step: int | None, uptime: int, loss: str) -> None:
        """Tell loss from reordering and from a restart. `step` is how far this datagram moves the sequence."""
        gap = 0 if exporter.expected is None else _signed(sequence - exporter.expected)
        if gap:
            restarted = _signed(uptime - exporter.uptime) < -60_000 or abs(gap) > 1 << 24 or (gap < 0 and sequence <= 1)
            if gap < 0 and not restarted and exporter.behind < 8:
                exporter.behind += 1
                self.counters["reordered"] += 1
                return
            if restarted or gap < 0:
                self.counters["sequence_resets"] += 1
            else:
                self.counters[loss] += gap
        exporter.expected, exporter.uptime, exporter.behind = None if step is None else sequence + step, uptime, 0

    def _reject(self, counter: str, key: str, reason: str, text: str = "") -> None:
        self.counters[counter] += 1
        self._batch.reject(f"datagram {self.counters['datagrams']} from {key.split()[0]}", reason, text)


def _signed(difference: int) -> int:
    return (difference + (1 << 31)) % (1 << 32) - (1 << 31)
