"""A file, compressed or not, as blocks of bytes."""

import bz2
import codecs
import io
import itertools
import lzma
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from isal import igzip, isal_zlib  # three times as fast as gzip

from curvstream.errors import InputError

BLOCK = 16 << 20
MAX_RECORD = 8 << 20  # a line or a JSON record, after decompression
HEAD = 1 << 16  # how much of a file may be looked at to recognise it
MAX_FIELD_LINES = 20
_OPENS_FIELD = re.compile(rb'(^|[,;|\t])"([^"]|"")*+$')
_PARALLEL_FROM = 1 << 20
_DAMAGE: Any = (EOFError, OSError, RuntimeError, ValueError, lzma.LZMAError, isal_zlib.error)


class Stream:
    """Decompressed bytes. Whatever goes wrong in an archive is an `InputError`."""

    def __init__(self, source: Any, position: Callable[[], int], plain: bool = False) -> None:
        self._source, self._tell = source, position
        self.position = 0  # in the file as it is stored
        self.is_plain_file = plain
        self.head = self._guarded(source.read, HEAD).removeprefix(codecs.BOM_UTF8)
        self._unread = io.BytesIO(self.head)
        if self.head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise InputError("it is UTF-16 text; save it as UTF-8")

    def read(self, size: int) -> bytes:
        data = self._unread.read(size)
        return data + self._guarded(self._source.read, size - len(data))

    def chunks(self) -> Iterator[bytes]:
        """Blocks cut anywhere."""
        return itertools.takewhile(bool, map(self.read, _sizes()))

    def lines(self) -> Iterator[bytes]:
        """Blocks of whole lines."""
        return itertools.takewhile(bool, map(self._whole_lines, _sizes()))

    def _whole_lines(self, size: int) -> bytes:
        block = self._cut_from_file(size) if self.is_plain_file else self.read(size) + self._line()
        # A quoted field may go on over a few lines, which must stay together.
        odd = [line for line in block[-HEAD:].rsplit(b"\n", MAX_FIELD_LINES)[-MAX_FIELD_LINES:] if line.count(b'"') % 2]
        for _ in range(MAX_FIELD_LINES if odd and _OPENS_FIELD.search(odd[-1]) else 0):
            block += (line := self._line())
            if line.count(b'"') % 2:
                break
        if b"\n" not in self.head:  # lines may end in a carriage return alone
            block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if overlong(block):
            raise InputError(f"a line is longer than the limit of {MAX_RECORD >> 20} MiB; is this a flow log?")
        return block

    def _line(self) -> bytes:
        line = self._unread.readline()
        return line if line.endswith(b"\n") else line + self._guarded(self._source.readline, MAX_RECORD + 1)

    def _cut_from_file(self, size: int) -> bytes:
        """Finding the end first saves copying the block, which takes as long as reading it."""
        start = self._source.tell() - len(self._unread.read())
        left = self._source.seek(0, os.SEEK_END) - start
        self._source.seek(start + size)
        size = max(min(size + len(self._source.readline(MAX_RECORD + 1)), left), 0)
        self._source.seek(start)
        return self._guarded(self._source.read, size)

    def _guarded(self, read: Callable[[int], bytes], size: int) -> bytes:
        try:
            data = read(size) if size else b""
            self.position = self._tell()
            return data
        except _DAMAGE as error:
            raise InputError(f"it is cut short or corrupt ({str(error).strip()[:100]}); fetch it again") from error


def _sizes() -> Iterator[int]:
    """The first block is small, since the others wait for its header."""
    return itertools.chain([min(HEAD, BLOCK)], itertools.repeat(BLOCK))


def overlong(block: bytes) -> bool:
    """Whether any line passes the limit."""
    start = 0
    while len(block) - start > MAX_RECORD:
        if not (start := block.rfind(b"\n", start, start + MAX_RECORD + 1) + 1):
            return True
    return False


def name_of(path: Path) -> str:
    return "standard input" if str(path) == "-" else str(path)


def decompressed(raw: io.BufferedReader) -> Any:
    """A binary file's content, if it is gzip, bz2, xz or zstd. Otherwise the file itself."""
    magic = raw.peek(4)
    if magic.startswith(b"\x28\xb5\x2f\xfd") or magic[1:4] == b"\x2a\x4d\x18":
        import pyarrow  # unlike the zstandard package, it reports a frame that is cut short

        return io.BufferedReader(pyarrow.CompressedInputStream(raw, "zstd"))
    openers: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": igzip.open, b"\xfd7zX": lzma.open, b"BZh": bz2.open}
    return next((opener(raw) for start, opener in openers.items() if magic.startswith(start)), raw)


@contextmanager
def open_stream(path: Path) -> Iterator[Stream]:
    """Open a file or `-`. Every `InputError` raised within names it."""
    name, regular = name_of(path), str(path) != "-" and path.is_file()
    with ExitStack() as stack:
        try:
            raw: Any = sys.stdin.buffer if str(path) == "-" else stack.enter_context(path.open("rb"))
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from error
        try:
            if regular and raw.peek(3).startswith(b"BZh") and path.stat().st_size >= _PARALLEL_FROM:
                import indexed_bzip2

                source = stack.enter_context(indexed_bzip2.open(str(path), parallelization=0))
                yield Stream(source, lambda: source.tell_compressed() // 8)
            elif regular:
                source = decompressed(raw)
                yield Stream(source, raw.tell, plain=source is raw)
            else:
                yield Stream(decompressed(raw), lambda: 0)
        except InputError as error:
            raise InputError(str(error) if str(error).startswith(name) else f"{name}: {error}") from error
