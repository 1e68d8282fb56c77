"""A compiled splitter for the commonest large logs: unquoted ASCII rows of names and whole numbers.

It gives what Polars would, in a third of the time, and declines any block that is less regular.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from llvmlite import ir
from numba.core import types
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from curvstream.compiled import Ints, compiled
from curvstream.formats.flows import OPAQUE_PORT

_RUN = 1 << 14  # bytes split at a time, so that they stay in the processor's cache
_EACH = 0x0101010101010101
_PORT = int.from_bytes(b"Port", "little")
_LINE_END, _QUOTE, _RETURN = b'\n"\r'


def split_plain(
    block: bytes, separator: str, texts: Sequence[int], wholes: Sequence[int], ports: Sequence[int], width: int = 0
) -> pl.DataFrame | None:
    """These columns of whole lines, named by their numbers. A port may also be a token such as Port03657.

    Every row must have `width` fields, or as many as the first if that is 0.
    """
    width = width or block.count(separator.encode(), 0, block.find(b"\n")) + 1
    text = np.frombuffer(block, np.uint8)
    if max([*texts, *wholes, *ports]) >= width or len(block) < 64 or (rows := _count_lines(text)) <= 0:
        return None
    words = np.ndarray(len(block) - 7, "<i8", block, strides=1)  # the eight bytes from each place on
    views, numbers = np.empty((len(texts), rows, 2), np.int64), np.empty((len(wholes) + len(ports), rows), np.int64)
    wanted = np.array(texts, np.int64), np.array([*wholes, *ports], np.int64), len(wholes)
    if not _split(text, words, ord(separator), width, *wanted, views, numbers):
        return None
    columns: dict[int, Any] = dict(zip([*wholes, *ports], numbers, strict=True))
    for number, view in zip(texts, views, strict=True):
        columns[number] = pa.Array.from_buffers(pa.string_view(), rows, [None, pa.py_buffer(view), pa.py_buffer(block)])
    return pl.DataFrame([pl.Series(str(number), values) for number, values in columns.items()])


def _matching(_: Any, text: Any, start: Any, letter: Any) -> Any:
    """A bit for each of the 64 bytes from `start` on, set where it is this letter. A few vector instructions."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.IntType(8), 64)
        address = builder.gep(context.make_array(text)(context, builder, arguments[0]).data, [arguments[1]])
        letters = builder.load(builder.bitcast(address, vector.as_pointer()), align=1)
        one = builder.insert_element(vector(None), arguments[2], ir.IntType(32)(0))
        many = builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), 64)(None))
        return builder.bitcast(builder.icmp_unsigned("==", letters, many), ir.IntType(64))

    return types.int64(text, types.int64, types.uint8), emit


_matches: Any = intrinsic(_matching)
_count_bits: Any = intrinsic(lambda _, bits: (bits(bits), lambda _, builder, __, values: builder.ctpop(*values)))
_trailing_zeros: Any = trailing_zeros


@compiled
def _count_lines(text: Ints) -> int:
    """0 if the last line has no end, or there is a quote, a carriage return or a letter that is not ASCII."""
    count, odd = np.int32(0), np.bool_(text[-1] != _LINE_END)
    for place in range(len(text)):
        letter = text[place]
        count = np.int32(count + (letter == _LINE_END))
        odd |= (letter == _QUOTE) | (letter == _RETURN) | (letter > 127)
    return 0 if odd else int(count)


@compiled
def _find_ends(text: Ints, separator: int, after: int, ends: Ints) -> int:
    """Note `after`, and then where each field ends in the run of bytes that follows it. Returns how many do."""
    ends[0], count = after, 0
    for start in range(after + 1, min(after + 1 + _RUN, len(text)), 64):
        place = min(start, len(text) - 64)
        found = (_matches(text, place, separator) | _matches(text, place, _LINE_END)) & -1 << start - place
        at, count = count + 1, count + _count_bits(found)
        # Twelve at a time, needed or not: a loop of uncertain length would cost more.
        while found:
            for extra in range(12):
                ends[np.uint64(at + extra)] = place + _trailing_zeros(found)
                found &= found - 1
            at += 12
    return count


@compiled
def _split(
    text: Ints,
    words: Ints,
    separator: int,
    width: int,
    texts: Ints,
    wholes: Ints,
    ports_from: int,
    views: Ints,
    numbers: Ints,
) -> bool:
    ends, done, row, bad, last = np.empty(_RUN + 16, np.int64), -1, 0, 0, len(words) - 1

    def word(start: int, size: int) -> Any:
        """Up to eight bytes of the text."""
        place = min(start, last)
        return words[np.uint64(place)] >> 8 * (start - place) & ~(-1 << 4 * size << 4 * size)

    def before(end: int) -> Any:
        """The eight bytes that end here."""
        return words[np.uint64(end - 8)] if end >= 8 else words[0] << 8 * (7 - end) << 8

    sizes, extras = np.empty(_RUN, np.int64), np.empty(_RUN, np.int64)
    while done < len(text) - 1:
        rows = _find_ends(text, separator, done, ends) // width
        for line in range(rows):
            bad |= text[np.uint64(ends[np.uint64((line + 1) * width)])] ^ _LINE_END
        if bad or not rows:
            return False
        for column, field in enumerate(texts):
            for line in range(rows):
                start = ends[np.uint64(line * width + field)] + 1
                size = ends[np.uint64(line * width + field + 1)] - start
                bad |= size == 0
                # Arrow's view of a string: its size, and then all of it, or four bytes and where it is.
                view = views[column, np.uint64(row + line)]
                view[0] = size | word(start, min(size, 4)) << 32
                view[1] = start << 32 if size > 12 else word(min(start + 4, last + 7), max(size - 4, 0))
        for column, field in enumerate(wholes):
            # The bytes are gathered first, so that the arithmetic on them can use vector instructions.
            values, longest = numbers[column, row : row + rows], 0
            for line in range(rows):
                start, end = ends[np.uint64(line * width + field)] + 1, ends[np.uint64(line * width + field + 1)]
                opaque = column >= ports_from and word(start, 4) == _PORT
                sizes[line], extras[line] = end - start - 4 * opaque, opaque * OPAQUE_PORT
                values[line] = before(end)
                longest = max(longest, end - start - 4 * opaque)
            for line in range(rows):
                value, wrong = _digits(values[line], min(sizes[line], 8))
                values[line] = value + extras[line]
                bad |= wrong | (sizes[line] < 1) | (sizes[line] > 16)
            for line in range(rows if longest > 8 else 0):
                if sizes[line] > 8:
                    high, wrong = _digits(before(ends[line * width + field + 1] - 8), min(sizes[line] - 8, 8))
                    values[line] += high * 10**8
                    bad |= wrong
        done, row = ends[rows * width], row + rows
    return not bad and row == numbers.shape[1]


@compiled
def _digits(word: int, size: int) -> tuple[int, int]:
    """The number that the last bytes of a word spell, and something other than 0 if one of them is no digit."""
    word = (word ^ 0x30 * _EACH) & -1 << (64 - 8 * size & 63)
    wrong = word + 0x76 * _EACH & -0x7F7F7F7F7F7F7F80
    word = word * 10 + (word >> 8) & 0x00FF00FF00FF00FF
    word = word * 100 + (word >> 16) & 0x0000FFFF0000FFFF
    return word * 10000 + (word >> 32) & 0xFFFFFFFF, wrong
