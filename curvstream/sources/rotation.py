"""The files of a log that grows and rotates: where they are now, and their bytes."""

import os
import re
from collections.abc import Container
from contextlib import suppress
from io import BufferedReader
from pathlib import Path
from stat import S_ISREG

from curvstream.errors import InputError
from curvstream.formats.streams import HEAD, MAX_RECORD, Stream, decompressed
from curvstream.sources.files import find_files

MAX_FILES = 20_000
_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
# What rotation adds to a name: conn.log.1, conn.log-20270102.gz, conn.1.log, conn.09:00:00-10:00:00.log.gz.
_STAMP = re.compile(r"[._-](?:\d[\d._:T-]*|old|bak)$|(?:\.\d|[_-]\d{4})[\d._:T-]*(?=\.[a-z]\w*$)")


class LogFile:
    """One file, under whatever name it has now. While it is open, it can be read wherever it is moved."""

    def __init__(self, path: Path, status: os.stat_result, wanted: bool, rotated: bool) -> None:
        self.path, self.status = path, status
        self.wanted = wanted  # the pattern matches it
        self.rotated = rotated  # its name is that of a wanted file, after rotation
        self.name = f"{status.st_dev}:{status.st_ino}"
        self.compressed = path.suffix in _COMPRESSED
        self._file: BufferedReader | None = None
        self._stream: Stream | None = None
        self._buffer, self._buffer_at = b"", 0

    def read(self, offset: int, size: int) -> bytes:
        """Bytes of the file's text. `FileNotFoundError` says that it has moved since it was listed."""
        if 0 < offset < self._buffer_at:
            self.close()
        if not self._file:
            self._file = self.path.open("rb")
            if not os.path.samestat(os.fstat(self._file.fileno()), self.status):
                self.close()
                raise FileNotFoundError(self.path)
        if not self.compressed:
            return os.pread(self._file.fileno(), size, offset)
        self._stream = self._stream or Stream(decompressed(self._file), self._file.tell)
        if not offset and size <= HEAD:
            return self._stream.head[:size]
        while self._buffer_at < offset and (self._buffer or self._fill(MAX_RECORD)):
            passed = min(offset - self._buffer_at, len(self._buffer))
            self._buffer, self._buffer_at = self._buffer[passed:], self._buffer_at + passed
        return self._fill(size)[:size]

    def follow(self) -> bool:
        """Look at a file that has left its folder. False if it was not open."""
        if self._file:
            self.status, self.wanted = os.fstat(self._file.fileno()), False
        return bool(self._file)

    def close(self) -> None:
        if self._file:
            self._file.close()
        self._file, self._stream, self._buffer, self._buffer_at = None, None, b"", 0

    def _fill(self, size: int) -> bytes:
        assert self._stream
        self._buffer += self._stream.read(max(0, size - len(self._buffer)))
        return self._buffer


def list_files(pattern: str, known: Container[str]) -> dict[str, LogFile]:
    """The files that match, and beside them those that have a rotated name or are among the `known`."""
    try:
        wanted = set(find_files([pattern]))
    except InputError:
        wanted = {Path(pattern)}  # it is not there now, but its rotated files may be
    if len(wanted) > MAX_FILES:
        raise InputError(f"{pattern} matches more than {MAX_FILES:,} files; narrow it, or move old logs away")
    found = dict.fromkeys(wanted, False)
    for folder in {path.parent for path in wanted}:
        with suppress(OSError), os.scandir(folder) as entries:
            device = folder.stat().st_dev
            for entry in entries:
                path = Path(entry.path)
                plain = path.stem if path.suffix in _COMPRESSED else path.name
                rotated = path not in wanted and not wanted.isdisjoint([folder / plain, folder / _STAMP.sub("", plain)])
                if rotated or f"{device}:{entry.inode()}" in known:
                    found[path] = rotated
    files: dict[str, LogFile] = {}
    for path, rotated in found.items():
        with suppress(FileNotFoundError):
            if S_ISREG((status := path.stat()).st_mode):
                file = LogFile(path, status, path in wanted, rotated)
                files.setdefault(file.name, file)
    return files
