"""A file, compressed or not, as blocks of bytes."""

import bz2
import gzip
import io
import lzma
import os
import sys
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from curvstream.errors import InputError

BLOCK = 16 << 20
MAX_RECORD = 8 << 20  # a line or a JSON record, after decompression
HEAD = 1 << 16  # how much of a file may be looked at to recognise it
_PARALLEL_FROM = 1 << 20


class Stream:
    """Decompressed bytes. Whatever goes wrong in an archive is an `InputError`."""

    def __init__(self, source: Any, position: Callable[[], int], may_wait: bool) -> None:
        self._source, self._may_wait, self.position = source, may_wait, position
        self.head = self._unread = self._guarded(source.read, HEAD)

    def read(self, size: int) -> bytes:
        data, self._unread = self._unread[:size], self._unread[size:]
        return data + self._guarded(self._source.read, size - len(data))

    def chunks(self) -> Iterator[bytes]:
        """Blocks cut anywhere."""
        return self._ahead(lambda: self.read(BLOCK))

    def lines(self) -> Iterator[bytes]:
        """Blocks of whole lines."""
        return self._ahead(self._whole_lines)

    def _whole_lines(self) -> bytes:
        block = self.read(BLOCK)
        end = self._unread.find(b"\n") + 1
        block += self.read(end) if end else self.read(len(self._unread)) + self._line()
        if overlong(block):
            raise InputError(f"a line is longer than the limit of {MAX_RECORD >> 20} MiB; is this a flow log?")
        return block

    def _line(self) -> bytes:
        return self._guarded(self._source.readline, MAX_RECORD + 1)

    def _ahead(self, read: Callable[[], bytes]) -> Iterator[bytes]:
        """Read and decompress the next block while the caller parses this one."""
        if self._may_wait:  # a thread that waits on a pipe would keep the program from ending
            yield from iter(read, b"")
            return
        with ThreadPoolExecutor(1) as pool:
            coming = pool.submit(read)
            while block := coming.result():
                coming = pool.submit(read)
                yield block

    @staticmethod
    def _guarded(read: Callable[[int], bytes], size: int) -> bytes:
        try:
            return read(size) if size else b""
        except (EOFError, OSError, RuntimeError, ValueError, lzma.LZMAError, zlib.error) as error:
            raise InputError(f"it is cut short or corrupt ({str(error).strip()[:100]}); fetch it again") from error


def overlong(block: bytes) -> bool:
    """Whether any line passes the limit."""
    start = 0
    while len(block) - start > MAX_RECORD:
        if not (start := block.rfind(b"\n", start, start + MAX_RECORD + 1) + 1):
            return True
    return False


def name_of(path: Path) -> str:
    return "standard input" if str(path) == "-" else str(path)


@contextmanager
def open_stream(path: Path) -> Iterator[Stream]:
    """Open a file or `-`. Compression is recognised from content, and every `InputError` within names the file."""
    with ExitStack() as stack:
        try:
            raw: Any = sys.stdin.buffer if str(path) == "-" else stack.enter_context(path.open("rb"))
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from error
        regular = str(path) != "-" and path.is_file()
        position: Callable[[], int] = (lambda: os.lseek(raw.fileno(), 0, os.SEEK_CUR)) if regular else int
        magic, source = raw.peek(10), raw
        if magic.startswith(b"\x1f\x8b"):
            source = stack.enter_context(gzip.open(raw))
        elif magic.startswith(b"\xfd7zXZ"):
            source = stack.enter_context(lzma.open(raw))
        elif magic.startswith(b"\x28\xb5\x2f\xfd") or magic[1:4] == b"\x2a\x4d\x18":
            import pyarrow  # unlike the zstandard package, it reports a frame that is cut short

            source = stack.enter_context(io.BufferedReader(pyarrow.CompressedInputStream(raw, "zstd")))
        elif magic.startswith(b"BZh") and regular and path.stat().st_size >= _PARALLEL_FROM:
            import indexed_bzip2

            parallel = source = stack.enter_context(indexed_bzip2.open(str(path), parallelization=0))
            position = lambda: parallel.tell_compressed() // 8  # noqa: E731
        elif magic.startswith(b"BZh"):
            source = stack.enter_context(bz2.open(raw))
        try:
            yield Stream(source, position, may_wait=not regular)
        except InputError as error:
            raise InputError(
                str(error) if str(error).startswith(name_of(path)) else f"{name_of(path)}: {error}"
            ) from error
