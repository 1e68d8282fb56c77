"""Blocks of text as lines, and back."""

import io
from collections.abc import Iterator

import numpy as np
import polars as pl

from curvstream.formats.binary import Octets

NO_RECORD = r"""^\s*[#%]|^[\s,;|"\x1a\x{feff}]*$"""  # a comment or an empty row
_MAX_LINES = 1 << 20
_ARCHIVES = (b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"x\x01", b"x^", b"x\x9c", b"x\xda")


def as_text(block: bytes) -> bytes:
    """Polars would try to decompress a block that happens to begin like an archive."""
    return b" " + block if block.startswith(_ARCHIVES) else block


def lines_of(block: bytes) -> pl.Series:
    return pl.read_lines(
        as_text(block) if block.isascii() else as_text(block).decode(errors="replace").encode()
    ).to_series()


def count_lines(block: bytes) -> int:
    return count(block, "\n") + (not block.endswith(b"\n"))


def count(block: bytes, letter: str) -> int:
    return sum(int(np.count_nonzero(piece == ord(letter))) for piece in pieces(block))


def pieces(block: bytes, overlap: int = 0) -> Iterator[Octets]:
    """Parts small enough to stay in the processor's cache, where NumPy is several times as fast as `bytes`."""
    octets, size = np.frombuffer(block, np.uint8), 1 << 18
    return (octets[start : start + size + overlap] for start in range(0, len(octets), size))


def in_few_lines(block: bytes) -> Iterator[bytes]:
    """A block of very short lines in parts, since memory goes by rows and not by bytes."""
    parts = 1 + 61 * np.count_nonzero(np.frombuffer(block, np.uint8)[::61] == ord("\n")) // _MAX_LINES
    start = 0
    while start < len(block):
        end = block.find(b"\n", start + len(block) // parts) + 1 or len(block)
        yield block[start:end]
        start = end


def to_block(lines: pl.Series) -> bytes:
    buffer = io.BytesIO()
    lines.to_frame().write_csv(buffer, include_header=False, quote_style="never")
    return buffer.getvalue()
