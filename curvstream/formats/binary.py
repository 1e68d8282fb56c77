"""The record that every binary format decodes into, and its conversion to a batch's columns."""

import functools
import socket

import numpy as np
import polars as pl
from numpy.typing import NDArray

from curvstream.formats.flows import MAX_BYTES

# An IPv4 address is kept in its IPv6 form, ::ffff:a.b.c.d. A negative number is no value.
RECORD = np.dtype(
    [
        ("time", "f8"),
        ("src", "V16"),
        ("dst", "V16"),
        ("src_port", "i4"),
        ("dst_port", "i4"),
        ("bytes", "i8"),
        ("src_opened", "i1"),
    ]
)
MAPPED = bytes(10) + b"\xff\xff"
Records = NDArray[np.void]
Octets = NDArray[np.uint8]


def to_frame(records: Records, site: str | None) -> pl.DataFrame:
    numbers = ("src_port", "dst_port", "bytes", "src_opened")
    frame = pl.DataFrame(
        {"time": records["time"], "src": _text(records["src"]), "dst": _text(records["dst"])}
        | {name: records[name] for name in numbers}
    )
    frame = frame.with_columns(pl.when(pl.col(name) >= 0).then(name) for name in numbers)
    frame = frame.with_columns(pl.col("src_opened").cast(pl.Boolean), pl.col("bytes").clip(0, MAX_BYTES))
    return frame.with_columns(site=pl.lit(site)) if site else frame


def address_text(address: bytes) -> str:
    four = address.startswith(MAPPED)
    return socket.inet_ntop(socket.AF_INET, address[12:]) if four else socket.inet_ntop(socket.AF_INET6, address)


@functools.cache
def _halves() -> tuple[pl.Series, pl.Series]:
    """The text of every first and second half of an IPv4 address."""
    half = pl.int_range(1 << 16)
    halves = pl.select(pl.format("{}.{}", half // 256, half % 256)).to_series()
    return halves + ".", halves


def _text(addresses: Records) -> pl.Series:
    words = np.ascontiguousarray(addresses).view(">u2").reshape(-1, 8).astype(np.uint16)
    first, second = _halves()
    text = first.gather(words[:, 6]) + second.gather(words[:, 7])
    wide = words.view(np.uint32)
    if (six := np.flatnonzero(wide[:, 0] | wide[:, 1] | words[:, 4] | ~words[:, 5])).size:
        raw = pl.Series(addresses[six].tolist(), dtype=pl.Binary)
        distinct = raw.unique()
        text = text.scatter(six, raw.replace_strict(distinct, [address_text(address) for address in distinct]))
    return text
