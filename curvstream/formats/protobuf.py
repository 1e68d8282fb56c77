"""goflow2's protobuf messages, of versions 1 and 2."""

import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from curvstream.compiled import Ints, compiled
from curvstream.errors import InputError
from curvstream.formats.binary import RECORD, Octets, to_frame
from curvstream.formats.flows import Batch
from curvstream.formats.streams import MAX_RECORD

# The first field is the flow's type, from 1 to 4, and a number follows it.
_BARE = re.compile(rb"\x08[\x01-\x04][\x10\x18\x20\x28\x32]")
_PREFIXED = re.compile(rb"[\x80-\xff]?[\x01-\x7f]" + _BARE.pattern)
_FIELDS = {"start_ns": 111, "received_ns": 110, "start_ms": 63, "start_s": 38, "received_s": 2}
_FIELDS |= {"bytes": 9, "src_port": 21, "dst_port": 22}
_SRC, _DST = 6, 7
_SLOTS = np.full(128, -1)
_SLOTS[list(_FIELDS.values())] = range(len(_FIELDS))
_BATCH = 1 << 17


def is_protobuf(head: bytes) -> bool:
    return bool(_PREFIXED.match(head) or _BARE.match(head))


def read_stream(chunks: Iterable[bytes], site: str | None) -> Iterator[Batch]:
    """Messages that each follow their length."""
    rest, done = b"", 0
    for chunk in chunks:
        data, at = np.frombuffer(rest + chunk, np.uint8), 0
        while True:
            bounds = np.empty((_BATCH, 2), np.int64)
            count, at = _frame(data, at, bounds)
            if not count:
                break
            yield _decode(data, bounds[:count], site, done)
            done += count
        if len(rest := data[at:].tobytes()) > MAX_RECORD:
            break
    if rest:
        raise InputError(f"it is cut short or corrupt after message {done}; each message must follow its length")


def read_messages(messages: Sequence[bytes], site: str | None, done: int) -> Batch:
    """One flow to a message, with or without its length. `done` have gone before."""
    data = np.frombuffer(b"".join(messages), np.uint8)
    sizes = np.fromiter(map(len, messages), np.int64)
    prefixes = [0 if message[:1] in b"\x08" else 1 + (message[0] >> 7) for message in messages]
    ends = np.cumsum(sizes)
    return _decode(data, np.column_stack([ends - sizes + prefixes, ends]), site, done)


def _decode(data: Octets, bounds: Ints, site: str | None, done: int) -> Batch:
    values = np.zeros((len(bounds), len(_FIELDS)), np.int64)
    addresses, found = np.zeros((2, len(bounds), 16), np.uint8), np.zeros(len(bounds), np.int64)
    _parse(data, bounds, _SLOTS, values, addresses, found)
    column = dict(zip(_FIELDS, values.T, strict=True))
    records = np.empty(len(bounds), RECORD)
    column["start_s"] = column["start_s"] * (column["received_s"] > 0)  # version 2 gave its number to another field
    times = [column[name] / unit for name, unit in zip(_FIELDS, (1e9, 1e9, 1e3, 1, 1), strict=False)]
    records["time"] = np.select([time > 0 for time in times], times)
    records["src"], records["dst"] = addresses.view("V16")[..., 0]
    records["src_opened"] = -1
    for name in ("bytes", "src_port", "dst_port"):
        records[name] = column[name]
    sound = (found >= 0) & (records["time"] > 0) & (records["time"] < 1e11)
    batch = Batch(to_frame(records[sound & (found == 3)], site), int(np.sum(sound & (found < 3))), format="goflow2")
    if (bad := np.flatnonzero(~sound)).size:
        batch.reject(f"message {done + bad[0] + 1}", "not a goflow2 message", count=bad.size)
    return batch


@compiled
def _varint(data: Octets, at: int, end: int) -> tuple[int, int]:
    """A number and the place after it, which is past `end` if the number is cut short."""
    value = shift = 0
    while at < end and shift < 64:
        value |= int(data[at] & 127) << shift
        at += 1
        if data[at - 1] < 128:
            return value, at
        shift += 7
    return 0, end + 1


@compiled
def _frame(data: Octets, at: int, bounds: Ints) -> tuple[int, int]:
    count = 0
    while at < len(data) and count < len(bounds):
        if data[at] == 10:  # goflow2 ends each message in a file with a newline, and no flow is as short as 10 bytes
            at += 1
            continue
        size, start = _varint(data, at, len(data))
        if size < 0 or size > len(data) - start:
            break
        at = start + size
        bounds[count, 0], bounds[count, 1] = start, at
        count += 1
    return count, at


@compiled
def _parse(data: Octets, bounds: Ints, slots: Ints, values: Ints, addresses: Octets, found: Ints) -> None:
    """`found` gets a bit for each address, or -1 for a malformed message."""
    for row in range(len(bounds)):
        at, end = bounds[row, 0], bounds[row, 1]
        while at < end:
            tag, at = _varint(data, at, end)
            number, wire = tag >> 3, tag & 7
            if wire == 0:
                value, at = _varint(data, at, end)
                if 0 <= number < len(slots) and slots[number] >= 0:
                    values[row, slots[number]] = value
            elif wire == 2:
                size, at = _varint(data, at, end)
                if size < 0 or size > end - at:
                    size = end + 1
                elif _SRC <= number <= _DST and (size == 4 or size == 16):
                    found[row] |= 1 << (number - _SRC)
                    addresses[number - _SRC, row, 10] = addresses[number - _SRC, row, 11] = 255
                    for index in range(size):
                        addresses[number - _SRC, row, 16 - size + index] = data[at + index]
                at += size
            else:
                at += 8 if wire == 1 else 4 if wire == 5 else end
        if at > end:
            found[row] = -1
