"""JSON that is not one record to a line (arrays, envelopes, pretty printing), rewritten so that it is."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from curvstream.compiled import compiled
from curvstream.errors import InputError
from curvstream.formats.binary import Octets
from curvstream.formats.streams import MAX_RECORD, overlong

MAX_DEPTH = 1024  # Polars' own limit for JSON lines
_OPEN, _CLOSE, _QUOTE, _ESCAPE, _COMMA, _SPACE, _NEWLINE = b'{}"\\, \n'
_TOO_DEEP, _STRAY = -1, -2


def to_lines(chunks: Iterable[bytes], level: int) -> Iterator[bytes]:
    """Blocks of lines, one for each object that lies inside `level` brackets."""
    rest, depth, done = b"", 0, 0
    for chunk in chunks:
        data = np.frombuffer(rest + chunk, np.uint8)
        lines = np.empty(len(data) * 3 // 2 + 1, np.uint8)
        size, used, depth, count = _split(data, lines, depth, level)
        block, rest, done = lines[:size].tobytes(), data[used:].tobytes(), done + count
        if depth == _TOO_DEEP:
            raise InputError(f"record {done + 1} is nested deeper than the limit of {MAX_DEPTH} levels")
        if depth == _STRAY:
            raise InputError(f"after record {done}, {rest[:50].decode(errors='replace')!r} is not a JSON object")
        if len(rest) > MAX_RECORD or overlong(block):
            raise InputError(f"a JSON record is larger than the limit of {MAX_RECORD >> 20} MiB")
        if block:
            yield block
    if depth or re.search(rb"\S", rest):
        raise InputError(f"the JSON is cut short after record {done}")


@compiled
def _split(data: Octets, lines: Octets, depth: int, level: int) -> tuple[int, int, int, int]:
    """Gives the bytes written and used, the depth there (or a fault), and the number of records."""
    size = kept = used = count = at = 0
    kept_depth = depth
    inside = False
    while at < len(data):
        byte = data[at]
        at += 1
        if byte <= _SPACE:
            if inside and at < len(data) and data[at] > _SPACE and lines[size - 1] > _COMMA:
                lines[size] = _SPACE  # keeps `1 2` from becoming `12`
                size += 1
            continue
        if byte | 32 == _OPEN:  # or a square bracket
            inside = inside or (byte == _OPEN and depth == level)
            depth += 1
        elif byte | 32 == _CLOSE:
            depth -= 1
        if depth > MAX_DEPTH:
            return kept, used, _TOO_DEEP, count
        if depth < 0 or (not inside and level < 2 and byte != _COMMA and byte | 32 != _OPEN and byte | 32 != _CLOSE):
            return kept, at - 1, _STRAY, count
        lines[size] = byte
        size += 1
        if byte == _QUOTE:
            escaped = False
            while True:
                if at == len(data):
                    return kept, used, kept_depth, count
                lines[size] = byte = max(data[at], np.uint8(_SPACE))
                size += 1
                at += 1
                if byte == _QUOTE and not escaped:
                    break
                escaped = byte == _ESCAPE and not escaped
        if inside and depth == level:
            lines[size] = _NEWLINE
            inside, kept, count = False, size + 1, count + 1
        if not inside:
            size, used, kept_depth = kept, at, depth
    return kept, used if inside else at, kept_depth, count
