"""What every live source gives the daemon."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

from curvstream.formats.decoder import Decoder
from curvstream.formats.flows import Batch
from curvstream.formats.streams import MAX_RECORD

# How a message from `curvstream reduce` begins.
SUMMARY_MARK = b"curvstream-summary"
# How long a source gathers records: decoding and grouping cost little per record, but much per call.
LINGER = 0.2


@dataclass
class Chunk:
    """One stretch of a feed. The daemon takes all of it into its state or none."""

    batch: Batch = field(default_factory=Batch)
    summaries: list[bytes] = field(default_factory=list)
    partition: str = ""
    position: Any = None  # plain data, never changed afterwards, from which `read` goes on after this chunk
    awaited: frozenset[str] | None = None  # the partitions that windows must wait for, in a feed that has several
    troubles: list[tuple[str, str]] = field(default_factory=list)  # the kind and summary of each feed event
    made: float = field(default_factory=time.monotonic)

    @property
    def usable(self) -> bool:
        return bool(self.batch.flows.height or self.summaries)


class Source(ABC):
    """A feed. Its constructor starts nothing; one thread reads it while others look at its attributes."""

    key = "stream"  # under which its position is saved
    keeps = True  # whether records that are not read yet wait for us, so that a silence may end with a backlog
    connected = False
    backlog = 0  # messages, bytes or datagrams known to be waiting

    def __init__(self, *reasons: str) -> None:
        self.dropped = dict.fromkeys(reasons, 0)  # how much was lost before it became records, and why
        self.stopping = threading.Event()
        self.decoding: Callable[[], AbstractContextManager[object]] = nullcontext  # lets the daemon time that stage

    @abstractmethod
    def read(self, position: Any) -> Iterator[Chunk]:
        """Chunks from a saved position, or None, on. Once `stopping` is set, only what could not be read again."""


class Batches(Source):
    """Any batches of flows, as a feed."""

    connected = True

    def __init__(self, batches: Iterable[Batch]) -> None:
        super().__init__()
        self._batches = batches

    def read(self, position: Any) -> Iterator[Chunk]:
        return map(Chunk, takewhile(lambda _: not self.stopping.is_set(), self._batches))


class Activity:
    """Says which partitions windows must wait for: those with a backlog, and those heard from lately."""

    def __init__(self, idle_after: float) -> None:
        self._idle_after = idle_after
        self._heard: dict[str, float] = {}
        self._silent = True

    def awaited(self, partitions: Collection[str], behind: Collection[str], chunks: list[Chunk]) -> frozenset[str]:
        """Of all `partitions`, given those that have more to read and the chunks that have just been read."""
        busy = [chunk.partition for chunk in chunks if chunk.usable]
        now = time.monotonic()
        # When a whole feed resumes, the first partition to speak must not close the others' windows.
        woken = partitions if busy and self._silent else busy
        self._heard = {name: self._heard.get(name, now) for name in partitions} | dict.fromkeys(woken, now)
        awaited = frozenset(name for name, heard in self._heard.items() if now - heard < self._idle_after)
        self._silent = not awaited
        return awaited.union(behind)


def whole_lines(decoder: Decoder, block: bytes, final: bool) -> tuple[Batch, int]:
    """The flows in a block, and how many of its bytes they used. A half-written last line waits, unless `final`."""
    text = block.lstrip(b"\0")  # the hole that a writer leaves when its file is truncated under it
    end = len(text) if final else text.rfind(b"\n") + 1
    batch = decoder.lines(text[:end].removesuffix(b"\n") + b"\n") if end else Batch()
    if not end and len(text) >= MAX_RECORD:
        batch.reject(decoder.name, f"a line is longer than the limit of {MAX_RECORD >> 20} MiB")
        end = len(text)
    return batch, len(block) - len(text) + end
