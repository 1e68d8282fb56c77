"""sFlow version 5, in which each sampled packet stands for a flow."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from curvstream.formats.binary import MAPPED, address_text
from curvstream.formats.netflow.packets import SCTP, TCP, UDP, Packet, from_ethernet, from_ip
from curvstream.formats.netflow.templates import Malformed

_PAIR, _FOUR = struct.Struct("!2I"), struct.Struct("!4I")
# For a flow sample and its expanded form: the data source, the sampling rate and the number of records.
_SAMPLE_HEADS = {1: struct.Struct("!4xII16xI"), 3: struct.Struct("!4xQI24xI")}
_SAMPLED_IP = {3: struct.Struct("!II4s4sII"), 4: struct.Struct("!II16s16sII")}


class Sample(NamedTuple):
    source: int
    rate: int
    packet: Packet | None  # none where the sampled frame is not IP
    size: int


def read_header(data: bytes) -> tuple[str, int, int, int]:
    """The agent, the sequence number, the uptime, and where the samples are counted."""
    _, family = _PAIR.unpack_from(data)
    if family > 2:
        raise Malformed(f"address type {family}")
    at = 8 + (0, 4, 16)[family]
    sub_agent, sequence, uptime, _ = _FOUR.unpack_from(data, at)
    agent = address_text((MAPPED + data[8:at])[-16:]) if family else "unknown"
    return f"{agent}/{sub_agent}", sequence, uptime, at + 12


def read_samples(data: bytes, at: int) -> Iterator[Sample | None]:
    """Flow samples, and `None` for each sample of another kind."""
    for kind, body in _items(data, at):
        if not (head := _SAMPLE_HEADS.get(kind)):
            yield None
            continue
        source, rate, _ = head.unpack_from(body)
        packet, size = None, -1
        for record_kind, record in _items(body, head.size - 4):
            if record_kind == 1:
                protocol, length, _, kept = _FOUR.unpack_from(record)
                header = record[16 : 16 + kept]
                packet = from_ethernet(header) if protocol == 1 else from_ip(header) if protocol in (11, 12) else None
            elif record_kind in _SAMPLED_IP:
                length, protocol, src, dst, src_port, dst_port = _SAMPLED_IP[record_kind].unpack_from(record)
                if protocol not in (TCP, UDP, SCTP) or src_port | dst_port > 0xFFFF:
                    src_port = dst_port = -1
                packet = Packet((MAPPED + src)[-16:], (MAPPED + dst)[-16:], src_port, dst_port, protocol, 0)
            if packet:
                size = length
                break
        yield Sample(source, rate, packet, size)


def _items(data: bytes, at: int) -> Iterator[tuple[int, bytes]]:
    """A counted list of tagged items."""
    count, at = int.from_bytes(data[at : at + 4]), at + 4
    for _ in range(count):
        kind, length = _PAIR.unpack_from(data, at)
        at += 8 + length
        if at > len(data):
            raise Malformed("a sample runs past the end")
        yield kind, data[at - length : at]
