"""Templates, and the records that they describe, decoded a column at a time (RFC 3954, RFC 7011)."""

import functools
import struct
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from curvstream.compiled import Floats, Ints, compiled
from curvstream.formats.binary import MAPPED, RECORD, Octets, Records

MAX_VARIABLE_FIELDS = 128
_REVERSE_ENTERPRISE = 29305  # RFC 5103
_REVERSE = 1 << 16
_NTP_EPOCH = 2208988800


class Element(IntEnum):
    """The information elements that we read, by their IANA numbers."""

    OCTETS, SRC_PORT, SRC_4, INGRESS, DST_PORT, DST_4 = 1, 7, 8, 10, 11, 12
    END_UPTIME, START_UPTIME, SRC_6, DST_6 = 21, 22, 27, 28
    SAMPLING_INTERVAL, SAMPLER, RANDOM_INTERVAL, TOTAL_OCTETS = 34, 48, 50, 85
    START_S, END_S, START_MS, END_MS, START_US, START_NS, START_DELTA_US, BOOT_MS = (
        150,
        151,
        152,
        153,
        154,
        156,
        158,
        160,
    )
    INITIATOR_OCTETS, RESPONDER_OCTETS, BIFLOW_DIRECTION = 231, 232, 239
    SELECTOR, PACKET_INTERVAL, PACKET_SPACE, OBSERVED_MS = 302, 305, 306, 323
    REVERSE_OCTETS, REVERSE_TOTAL_OCTETS = _REVERSE + 1, _REVERSE + 85


_WANTED = frozenset(Element)
_ADDRESS_SIZES: dict[int, int] = {Element.SRC_4: 4, Element.DST_4: 4, Element.SRC_6: 16, Element.DST_6: 16}
_ABOUT_EXPORTER = {Element.SAMPLING_INTERVAL, Element.RANDOM_INTERVAL, Element.PACKET_INTERVAL}


class Malformed(Exception):
    """A datagram that breaks its protocol."""


class Template(NamedTuple):
    """Where the fields that we read lie in a record, once those of variable length are taken out."""

    size: int
    fields: tuple[tuple[int, int, int], ...]  # element, offset, length
    runs: tuple[int, ...] = ()  # the fixed bytes before, between and after variable fields; empty if it has none
    has_flows: bool = True
    is_options: bool = False
    has_rate: bool = False

    def values(self, record: bytes) -> dict[int, int]:
        return {element: int.from_bytes(record[start : start + length]) for element, start, length in self.fields}


V5 = Template(48, ((8, 0, 4), (12, 4, 4), (1, 20, 4), (22, 24, 4), (21, 28, 4), (7, 32, 2), (11, 34, 2)))


@functools.lru_cache(maxsize=1024)  # exporters repeat their templates all day
def read_templates(body: bytes, ipfix: bool, options: bool) -> list[tuple[int, Template]]:
    """The templates of one set, with their ids."""
    found, at = [], 0
    while at + 4 <= len(body):
        number, count = struct.unpack_from("!HH", body, at)
        at += 4
        if not count and (ipfix or not options or not number):
            continue  # padding, or a withdrawal, which has no force over UDP
        scopes = 0
        if options:
            (more,) = struct.unpack_from("!H", body, at)
            at += 2
            if not ipfix:  # lengths in bytes, and scopes that are numbered apart from other fields
                scopes, count = count // 4, (count + more) // 4
        fields = []
        for index in range(count):
            element, length = struct.unpack_from("!HH", body, at)
            at += 4
            if ipfix and element & 0x8000:
                (enterprise,) = struct.unpack_from("!I", body, at)
                at += 4
                element = _REVERSE + (element & 0x7FFF) if enterprise == _REVERSE_ENTERPRISE else 0
            fields.append((0 if index < scopes else element, length))
        if number < 256:
            raise Malformed(f"template id {number}")
        found.append((number, _template(fields, options)))
    return found


def _template(fields: list[tuple[int, int]], options: bool) -> Template:
    places: dict[int, tuple[int, int, int]] = {}
    size, runs = 0, [0]
    for element, length in fields:
        if length == 0xFFFF:
            runs.append(0)
            continue
        if element in _WANTED and (length == _ADDRESS_SIZES[element] if element in _ADDRESS_SIZES else 0 < length <= 8):
            places.setdefault(element, (element, size, length))
        size += length
        runs[-1] += length
    if len(runs) > MAX_VARIABLE_FIELDS or (not size and len(runs) == 1):
        raise Malformed("a template with no size, or too many fields of variable length")
    addressed = {Element.SRC_4, Element.DST_4} <= places.keys() or {Element.SRC_6, Element.DST_6} <= places.keys()
    return Template(
        size,
        tuple(places.values()),
        tuple(runs) if len(runs) > 1 else (),
        has_flows=addressed and not options,
        is_options=options,
        has_rate=bool(_ABOUT_EXPORTER & places.keys()),
    )


def whole_records(template: Template, body: bytes) -> tuple[bytes, int]:
    """A set's records at the template's fixed size, without padding, and how many they are."""
    if not template.runs:
        count = len(body) // template.size
        return body[: count * template.size], count
    fixed = np.empty(len(body), np.uint8)
    count = _drop_variable(np.frombuffer(body, np.uint8), np.array(template.runs), fixed)
    return fixed[: count * template.size].tobytes(), count


@compiled
def _drop_variable(body: Octets, runs: Ints, fixed: Octets) -> int:
    at = kept = count = 0
    while True:
        for index in range(len(runs)):
            if index:
                if at >= len(body):
                    return count
                length = int(body[at])
                at += 1
                if length == 255:
                    if at + 2 > len(body):
                        return count
                    length = int(body[at]) * 256 + int(body[at + 1])
                    at += 2
                at += length
            if at + runs[index] > len(body):
                return count
            for _ in range(runs[index]):
                fixed[kept] = body[at]
                kept += 1
                at += 1
        count += 1


def decode_records(template: Template, data: bytes, exported: Floats, uptime: Floats) -> Records:
    """Each record has its export time, and the exporter's uptime in milliseconds then (NaN if it is not known)."""
    octets = np.frombuffer(data, np.uint8).reshape(-1, template.size)
    columns = {element: octets[:, start : start + length] for element, start, length in template.fields}
    numbers = {element: _unsigned(column) for element, column in columns.items() if element not in _ADDRESS_SIZES}

    def first(*elements: Element, default: int) -> Ints:
        found = next((numbers[element] for element in elements if element in numbers), np.int64(default))
        return np.asarray(found).astype(np.int64)

    records = np.empty(len(octets), RECORD)
    records["time"] = _starts(numbers, exported, uptime)
    for name, four, six in (("src", Element.SRC_4, Element.SRC_6), ("dst", Element.DST_4, Element.DST_6)):
        addresses = np.zeros((len(octets), 16), np.uint8)
        if four in columns:
            addresses[:, :12], addresses[:, 12:] = np.frombuffer(MAPPED, np.uint8), columns[four]
        if six in columns:  # a template may have both, with zeros in the one that does not apply
            used = columns[six].any(axis=1) if four in columns else slice(None)
            addresses[used] = columns[six][used]
        records[name] = addresses.view("V16")[:, 0]
    records["src_port"] = first(Element.SRC_PORT, default=-1)
    records["dst_port"] = first(Element.DST_PORT, default=-1)
    records["bytes"] = first(Element.OCTETS, Element.TOTAL_OCTETS, Element.INITIATOR_OCTETS, default=-1) + first(
        Element.REVERSE_OCTETS, Element.REVERSE_TOTAL_OCTETS, Element.RESPONDER_OCTETS, default=0
    )
    direction = first(Element.BIFLOW_DIRECTION, default=int(Element.INITIATOR_OCTETS in numbers))
    records["src_opened"] = np.select([direction == 1, direction == 2], [1, 0], -1)
    return records


def _unsigned(octets: Octets) -> Ints:
    """Big-endian numbers of any width up to eight bytes."""
    if (width := octets.shape[1]) not in (1, 2, 4, 8):
        octets, width = np.pad(octets, ((0, 0), (8 - width, 0))), 8
    return octets.view(f">u{width}")[:, 0].astype(np.uint64)


def _starts(numbers: dict[int, Ints], exported: Floats, uptime: Floats) -> Floats:
    """When each flow began, by the best of the many ways that there are to say it."""
    starts = np.full(len(exported), np.nan)
    for estimate in _estimates(numbers, exported, uptime):
        # Zero, which many exporters send for a time that they do not know, is no estimate.
        starts = np.where(np.isnan(starts) & (estimate > 0) & (estimate < 1e11), estimate, starts)
        if not np.isnan(starts).any():
            break
    return np.where(np.isnan(starts), exported, starts)


def _estimates(numbers: dict[int, Ints], exported: Floats, uptime: Floats) -> Iterator[Floats]:
    def absolute(*units: tuple[Element, float]) -> Iterator[Floats]:
        return (numbers[element] / per_second for element, per_second in units if element in numbers)

    def seconds_before(later: Floats | Ints, earlier: Ints) -> Floats:
        # Uptime wraps after 49.7 days, and a flow may be stamped a moment after its datagram.
        return ((later.astype(np.float64) - earlier + 2.0**31) % 2.0**32 - 2.0**31) / 1e3

    yield from absolute((Element.START_MS, 1e3))
    yield from (seconds - _NTP_EPOCH for seconds in absolute((Element.START_US, 2.0**32), (Element.START_NS, 2.0**32)))
    yield from absolute((Element.START_S, 1))
    yield from (exported - delta for delta in absolute((Element.START_DELTA_US, 1e6)))
    if (start := numbers.get(Element.START_UPTIME)) is not None:
        if Element.BOOT_MS in numbers:
            uptime = exported * 1e3 - numbers[Element.BOOT_MS]
        yield np.round(exported - seconds_before(uptime, start), 3)
        if Element.END_UPTIME in numbers:  # with no uptime to go by, take the flow to have just ended
            yield exported - seconds_before(numbers[Element.END_UPTIME], start)
    yield from absolute((Element.OBSERVED_MS, 1e3), (Element.END_MS, 1e3), (Element.END_S, 1))
