"""What every live source gives the daemon."""

import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from curvstream.formats.flows import Batch

# How a message from `curvstream reduce` begins.
SUMMARY_MARK = b"curvstream-summary"
# How long a source gathers records: decoding and grouping cost little per record, but much per call.
LINGER = 0.2


@dataclass
class Chunk:
    """One stretch of a feed. The daemon takes all of it into its state or none."""

    batch: Batch | None = None
    summaries: list[bytes] = field(default_factory=list)
    partition: str = ""
    position: Any = None  # plain data, never changed afterwards, from which `read` goes on after this chunk
    awaited: frozenset[str] | None = None  # the partitions that windows must wait for, in a feed that has several
    troubles: list[tuple[str, str]] = field(default_factory=list)  # the kind and summary of each feed event


class Source(ABC):
    """A feed. Its constructor starts nothing; one thread reads it while others look at its attributes."""

    key = "stream"  # under which its position is saved
    keeps = True  # whether records that are not read yet wait for us, so that a silence may end with a backlog
    connected = False
    backlog = 0  # messages, bytes or datagrams known to be waiting

    def __init__(self) -> None:
        self.dropped: Counter[str] = Counter()  # what was lost before it became a record, by reason

    @abstractmethod
    def read(self, position: Any) -> Iterator[Chunk]:
        """Chunks from a saved position, or None, on. Empty ones while the feed is quiet let the reader stop."""


class Batches(Source):
    """Any batches of flows, as a feed."""

    connected = True

    def __init__(self, batches: Iterable[Batch]) -> None:
        super().__init__()
        self._batches = batches

    def read(self, position: Any) -> Iterator[Chunk]:
        return map(Chunk, self._batches)


class Activity:
    """Says which partitions windows must wait for: those with a backlog, and those heard from lately."""

    def __init__(self, idle_after: float) -> None:
        self._idle_after = idle_after
        self._heard: dict[str, float] = {}
        self._silent = True

    def awaited(self, partitions: Collection[str], busy: Collection[str]) -> frozenset[str]:
        """Of all `partitions`, given those that have just brought records or have more to bring."""
        now = time.monotonic()
        # When a whole feed resumes, the first partition to speak must not close the others' windows.
        woken = partitions if busy and self._silent else busy
        self._heard = {name: self._heard.get(name, now) for name in partitions} | dict.fromkeys(woken, now)
        awaited = frozenset(name for name, heard in self._heard.items() if now - heard < self._idle_after)
        self._silent = not awaited
        return awaited
