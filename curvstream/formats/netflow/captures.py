"""Datagrams from files: pcap, pcapng, or messages written one after another (as in RFC 5655)."""

import contextlib
import heapq
import itertools
import os
import re
import struct
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from curvstream.errors import InputError
from curvstream.formats.binary import address_text
from curvstream.formats.flows import Batch
from curvstream.formats.netflow.collector import Collector, Datagram
from curvstream.formats.netflow.packets import UDP, Packet, from_ethernet, from_ip
from curvstream.formats.netflow.templates import Template
from curvstream.formats.streams import MAX_RECORD, Stream, open_stream
from curvstream.settings.reading import ReadingSettings

Read = Callable[[int], bytes]
_PCAP = {
    b"\xd4\xc3\xb2\xa1": ("<", 1e6),
    b"\xa1\xb2\xc3\xd4": (">", 1e6),
    b"\x4d\x3c\xb2\xa1": ("<", 1e9),
    b"\xa1\xb2\x3c\x4d": (">", 1e9),
}
_BATCH = 8192  # packets
_NEIGHBOURS, _SEARCHED_BATCHES = 10, 32
_PCAPNG = b"\n\r\r\n"
_EXPORT = re.compile(rb"\0\x05\0|\0\x09[\0-\x03]|\0\n|\0\0\0\x05\0\0\0")
_ETHERTYPE_AT = {1: 12, 113: 14}  # by link type: Ethernet, and Linux's cooked capture
_IP_AT = {0: 4, 12: 0, 101: 0, 108: 4, 228: 0, 229: 0, 276: 20}


def is_capture(head: bytes) -> bool:
    return head[:4] in _PCAP or (head[:4] == _PCAPNG and b"\x2b" in head[9:11]) or bool(_EXPORT.match(head))


def read_capture(
    stream: Stream, path: Path, settings: ReadingSettings, arrival: float, others: Sequence[Path]
) -> Iterator[Batch]:
    """A capture's flows. Packets that are not exports are skipped."""
    collector, packets = Collector(settings), datagrams(stream.head, stream.read, arrival)
    collector.find_template = _TemplateSearch(path, others, settings)
    while some := list(itertools.islice(packets, _BATCH)):
        exports = [datagram for datagram in some if datagram]
        batch = collector.decode(exports)
        batch.skipped += len(some) - len(exports)
        yield batch
    if not collector.counters["datagrams"]:
        raise InputError("the capture holds no NetFlow, IPFIX or sFlow; make flows of packets with softflowd or Zeek")


class _TemplateSearch:
    """A capture begins between two sendings of the templates, so look later in it, and then in its neighbours."""

    def __init__(self, path: Path, others: Sequence[Path], settings: ReadingSettings) -> None:
        def likeness(other: Path) -> int:
            return len(os.path.commonprefix([str(path), str(other)]))  # noqa: RUF071

        nearest = heapq.nlargest(_NEIGHBOURS, others, key=likeness)
        self._unread = (file for file in dict.fromkeys([path, *nearest]) if file.is_file())
        self._settings = settings
        self._found: dict[tuple[str, int], Template] = {}

    def __call__(self, exporter: str, number: int) -> Template | None:
        while (exporter, number) not in self._found and (path := next(self._unread, None)):
            scout = Collector(self._settings)
            with contextlib.suppress(InputError), open_stream(path) as stream:  # it is refused when its turn comes
                packets = datagrams(stream.head, stream.read, 0) if is_capture(stream.head) else iter(())
                for _ in range(_SEARCHED_BATCHES):
                    scout.decode(filter(None, itertools.islice(packets, _BATCH)))
                    known = {(key, n): found for key, e in scout.exporters.items() for n, found in e.templates.items()}
                    self._found = known | self._found
        return self._found.get((exporter, number))


def datagrams(head: bytes, read: Read, arrival: float) -> Iterator[Datagram | None]:
    """The exports in a file that begins with `head`, and `None` for each other packet."""
    if head[:4] not in (*_PCAP, _PCAPNG):
        yield from (("file", arrival, message) for message in _messages(read))
        return
    try:
        for link, time, frame in _pcapng(read) if head[:4] == _PCAPNG else _pcap(read):
            packet = _packet(link, frame)
            if packet and packet.protocol == UDP and packet.dst_port not in (-1, 53) and packet.src_port != 53:
                at = packet.transport
                payload = frame[at + 8 : at + int.from_bytes(frame[at + 4 : at + 6])]
                yield (address_text(packet.src), time, payload) if _EXPORT.match(payload) else None
            else:
                yield None
    except (struct.error, IndexError) as error:
        raise InputError("the capture is cut short or corrupt") from error


def _packet(link: int, frame: bytes) -> Packet | None:
    if link in _ETHERTYPE_AT:
        return from_ethernet(frame, _ETHERTYPE_AT[link])
    if link in _IP_AT:
        return from_ip(frame, _IP_AT[link])
    raise InputError(f"link type {link} is not supported; capture on an Ethernet interface, or on 'any'")


def _exactly(read: Read, size: int) -> bytes:
    if not 0 <= size <= MAX_RECORD or len(data := read(size)) < size:
        raise InputError("the capture is cut short or corrupt")
    return data


def _pcap(read: Read) -> Iterator[tuple[int, float, bytes]]:
    header = _exactly(read, 24)
    order, per_second = _PCAP[header[:4]]
    link = struct.unpack_from(f"{order}I", header, 20)[0] & 0xFFFF
    while header := read(16):
        seconds, fraction, size, _ = struct.unpack(f"{order}4I", header)
        yield link, seconds + fraction / per_second, _exactly(read, size)


def _pcapng(read: Read) -> Iterator[tuple[int, float, bytes]]:
    order = "<"
    interfaces: list[tuple[int, int]] = []
    while header := read(12):
        if header[:4] == _PCAPNG:
            order, interfaces = "<" if header[8] == 0x4D else ">", []
        kind, size = struct.unpack_from(f"{order}2I", header)
        body = header[8:] + _exactly(read, size - 12)
        if kind == 1:
            per_second, at = 10**6, 8
            while at + 8 < len(body):
                option, length = struct.unpack_from(f"{order}2H", body, at)
                if option == 9:  # the resolution of times
                    per_second = (2 if body[at + 4] & 0x80 else 10) ** (body[at + 4] & 0x7F)
                at += 4 + (length + 3) // 4 * 4
            interfaces.append((struct.unpack_from(f"{order}H", body)[0], per_second))
        elif kind == 6:
            interface, high, low, size = struct.unpack_from(f"{order}4I", body)
            link, per_second = interfaces[interface]
            yield link, (high << 32 | low) / per_second, body[20 : 20 + size]


def _messages(read: Read) -> Iterator[bytes]:
    start = read(4)
    while start:
        version, size = int.from_bytes(start[:2]), int.from_bytes(start[2:])
        if version in (5, 10):
            yield start + _exactly(read, (size if version == 10 else 24 + 48 * size) - 4)
            start = read(4)
        elif version == 9:  # it has no length, but no set has the id 9
            parts = [start, _exactly(read, 16)]
            while (start := read(4)) and start[:2] != b"\0\t":
                parts.append(start + _exactly(read, max(int.from_bytes(start[2:]) - 4, 0)))
                if len(parts) > 1 << 12:
                    raise InputError("the capture is corrupt")
            yield b"".join(parts)
        else:  # sFlow has no length either, so a file holds one datagram
            yield start + read(1 << 16)
            if start := read(4):
                raise InputError("the capture is corrupt")
