"""Follows logs as they grow and rotate.

A log is known by its first bytes, not by its name or inode. So a renamed, copied or compressed log goes on from where
it was left, a truncated one starts again, and the same rule serves while running and after a restart.
"""

import logging
import time
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from curvstream.errors import InputError
from curvstream.formats.decoder import Decoder
from curvstream.formats.streams import MAX_RECORD
from curvstream.settings import Settings
from curvstream.sources.live import LINGER, Activity, Chunk, Source, whole_lines
from curvstream.sources.rotation import LogFile, list_files

log = logging.getLogger(__name__)

HEAD = 8192
MAX_OPEN = 100
FORGET_AFTER = 3600  # seconds for which a log's cursor outlives its last file


class Cursor(NamedTuple):
    offset: int = 0
    time: float | None = None  # about how far the log's flows have come
    file: str = ""  # the one that it was last read from
    complete: bool = False  # an archive of it has been read to its end
    decoder: dict[str, Any] | None = None


class TailSource(Source):
    key = "tail"

    def __init__(self, pattern: str, settings: Settings) -> None:
        super().__init__("unreadable_file")
        self._pattern = str(Path(pattern).expanduser())
        self._settings = settings
        self._since = time.time()  # logs that were rotated before the very first start are not ours to read
        self._cursors: dict[str, Cursor] = {}  # by the digest of what has been read of the log's head
        self._orphans: dict[str, float] = {}
        self._latest = ""  # the cursor that moved last
        # These four are by the file's name as a partition.
        self._files: dict[str, LogFile] = {}
        self._digests: dict[str, str] = {}
        self._exhausted: dict[str, object] = {}  # how each looked when it had nothing more
        self._open: dict[str, LogFile] = {}

    def read(self, position: Any) -> Iterator[Chunk]:
        if position:
            self._since, self._latest = position["since"], position["latest"]
            self._cursors = {digest: Cursor(*values) for digest, values in position["cursors"].items()}
            self._digests = {cursor.file: digest for digest, cursor in self._cursors.items()}
        activity, resumed_at = Activity(self._settings.idle_after), self._latest
        yield Chunk(position=self._position())
        try:
            while not self.stopping.is_set():
                began = time.monotonic()
                pending = self._scan()
                due = time.monotonic() + max(LINGER, 10 * (time.monotonic() - began))
                awaitable = {name for name, file in self._files.items() if file.wanted or not self._settled(file)}
                while pending:
                    # The log that is furthest behind goes first, so that few windows are open at once.
                    name = min(pending, key=self._turn)
                    if not (chunk := self._next_chunk(self._files[name], pending)):
                        break
                    if chunk.position or chunk.troubles:
                        chunk.awaited = activity.awaited(awaitable, pending | {name}, [chunk])
                        yield chunk
                    if time.monotonic() > due:
                        break
                troubles = []
                if resumed_at and not pending:
                    if resumed_at in self._cursors and resumed_at not in self._digests.values():
                        troubles = [("lost", "The log that was being read is gone, with whatever was added to it.")]
                    resumed_at = ""
                yield Chunk(awaited=activity.awaited(awaitable, pending, []), troubles=troubles)
                time.sleep(0 if pending else max(0, due - time.monotonic()))
        finally:
            for file in self._open.values():
                file.close()

    def _scan(self) -> set[str]:
        """Find the files again, and say which may have something new."""
        known = {cursor.file for cursor in self._cursors.values()}
        for _ in range(3):  # a listing made in the middle of a rotation can miss a file
            before, listed = {name: file.path for name, file in self._files.items()}, list_files(self._pattern, known)
            for name, file in self._open.items():
                if new := listed.get(name):
                    file.path, file.status, file.wanted, file.rotated = new.path, new.status, new.wanted, new.rotated
                if new or (file.follow() and not (self._settled(file) and self._is_exhausted(file))):
                    listed[name] = file
            self._files = listed
            if before == {name: file.path for name, file in listed.items()}:
                break
        for name in self._open.keys() - self._files.keys():
            self._open.pop(name).close()
        self._digests = {name: digest for name, digest in self._digests.items() if name in self._files}
        self._exhausted = {name: look for name, look in self._exhausted.items() if name in self._files}
        pending = {name for name, file in self._files.items() if not self._is_exhausted(file)}
        if not pending:
            now, unused = time.monotonic(), self._cursors.keys() - self._digests.values()
            self._orphans = {digest: self._orphans.get(digest, now) for digest in unused}
            for digest in [digest for digest, since in self._orphans.items() if now - since > FORGET_AFTER]:
                del self._cursors[digest]
        self.backlog = sum(max(0, self._files[name].status.st_size - self._cursor(name).offset) for name in pending)
        self.connected = any(file.wanted for file in self._files.values())
        if not self.connected:
            log.warning("waiting for a file to match", extra={"pattern": self._pattern})
        return pending

    def _next_chunk(self, file: LogFile, pending: set[str]) -> Chunk | None:
        """Read on in one file, and take it out of `pending` at its end. None asks for a new scan."""
        look, settled = self._look(file), self._settled(file)
        self._open[file.name] = self._open.pop(file.name, file)
        if len(self._open) > MAX_OPEN:
            self._open.pop(next(iter(self._open))).close()
        try:
            chunk, more = self._decode(file, final=file.compressed or (settled and not file.wanted))
        except FileNotFoundError:
            return None
        except (InputError, OSError) as error:
            chunk, more = Chunk(), False
            if settled:  # and not an archive that is still being written
                self.dropped["unreadable_file"] += 1
                chunk.troubles = [("unreadable", f"{file.path} cannot be read: {error}.")]
        if not more:
            pending.remove(file.name)
            self._exhausted[file.name] = look
            if file.compressed:
                file.close()
        return chunk

    def _decode(self, file: LogFile, final: bool) -> tuple[Chunk, bool]:
        before, head = self._digests.pop(file.name, None), file.read(0, HEAD)
        digest = next((digest for digest in reversed(_digests_of(head)) if digest in self._cursors), "")
        if before and not digest:
            raise FileNotFoundError(file.path)  # truncated: the copy of its old text must be found first
        cursor = self._cursors.get(digest, Cursor())
        if digest:
            self._digests[file.name] = digest
        elif not (file.wanted or (file.rotated and file.status.st_mtime >= self._since)):
            return Chunk(), False
        if cursor.complete and file.compressed:
            return Chunk(), False
        # A short first look tells when a log begins, and so when its turn comes.
        size = MAX_RECORD if digest or b"\n" not in head else HEAD
        block = file.read(cursor.offset, size)
        if not file.read(0, HEAD).startswith(head) or (not digest and not block.startswith(head)):
            raise FileNotFoundError(file.path)
        more = len(block) == size
        decoder = Decoder(self._settings, str(file.path), cursor.decoder)
        with self.decoding():
            batch, used = whole_lines(decoder, block, final and not more)
        if not used and not (digest and file.compressed):
            return Chunk(), False
        middle: Any = batch.flows["time"].tail(100).median()
        offset, complete = cursor.offset + used, file.compressed and not more
        self._cursors.pop(digest, None)
        if offset > len(head) < HEAD:
            head += block[len(head) - cursor.offset :]  # it grew between the two reads
        self._latest = self._digests[file.name] = sha256(head[: min(offset, HEAD)]).hexdigest()
        reached = cursor.time if middle is None else middle
        self._cursors[self._latest] = Cursor(offset, reached, file.name, complete, decoder.state)
        return Chunk(batch, partition=file.name, position=self._position()), more

    def _position(self) -> dict[str, Any]:
        return {"since": self._since, "latest": self._latest, "cursors": dict(self._cursors)}

    def _cursor(self, name: str) -> Cursor:
        return self._cursors.get(self._digests.get(name, ""), Cursor())

    def _turn(self, name: str) -> tuple[float, float]:
        reached = self._cursor(name).time
        return -float("inf") if reached is None else reached, self._files[name].status.st_mtime

    def _settled(self, file: LogFile) -> bool:
        return time.time() - file.status.st_ctime > self._settings.idle_after

    def _look(self, file: LogFile) -> object:
        return file.status.st_size, file.status.st_ctime_ns, file.wanted, self._settled(file)

    def _is_exhausted(self, file: LogFile) -> bool:
        return self._exhausted.get(file.name) == self._look(file)


def _digests_of(head: bytes) -> list[str]:
    """The digest at each place where reading could have stopped."""
    running, digests = sha256(), []
    for line in head.splitlines(keepends=True):
        running.update(line)
        digests.append(running.hexdigest())
    return digests
