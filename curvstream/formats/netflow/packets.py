"""The headers of one packet: who sent it to whom."""

from typing import NamedTuple

from curvstream.formats.binary import MAPPED

TCP, UDP, SCTP = 6, 17, 132
_TAGS = (b"\x81\x00", b"\x88\xa8", b"\x91\x00")
_MPLS = (b"\x88\x47", b"\x88\x48")
_IP = (b"\x08\x00", b"\x86\xdd")


class Packet(NamedTuple):
    src: bytes
    dst: bytes
    src_port: int  # negative where there is none
    dst_port: int
    protocol: int
    transport: int  # where its header begins


def from_ethernet(frame: bytes, at: int = 12) -> Packet | None:
    """`at` is where the EtherType is. VLAN tags and MPLS labels are stepped over."""
    while (kind := frame[at : at + 2]) in _TAGS:
        at += 4
    at += 2
    if kind in _MPLS:
        while at + 4 < len(frame) and not frame[at + 2] & 1:
            at += 4
        return from_ip(frame, at + 4)
    return from_ip(frame, at) if kind in _IP else None


def from_ip(data: bytes, at: int = 0) -> Packet | None:
    version = data[at] >> 4 if len(data) >= at + 20 else 0
    if version == 4:
        src, dst, protocol = MAPPED + data[at + 12 : at + 16], MAPPED + data[at + 16 : at + 20], data[at + 9]
        later_fragment = int.from_bytes(data[at + 6 : at + 8]) & 0x1FFF
        at += 4 * (data[at] & 15)
    elif version == 6 and len(data) >= at + 40:
        src, dst, protocol, later_fragment = data[at + 8 : at + 24], data[at + 24 : at + 40], data[at + 6], 0
        at += 40
        while protocol in (0, 43, 44, 60) and len(data) >= at + 8:  # extension headers
            if protocol == 44:
                later_fragment = int.from_bytes(data[at + 2 : at + 4]) >> 3
            protocol, at = data[at], at + 8 + 8 * data[at + 1]
    else:
        return None
    if protocol not in (TCP, UDP, SCTP) or later_fragment or len(data) < at + 4:
        return Packet(src, dst, -1, -1, protocol, at)
    return Packet(src, dst, data[at] << 8 | data[at + 1], data[at + 2] << 8 | data[at + 3], protocol, at)
