"""Trouble with a live feed that no window shows: silence by the wall clock, and records that cannot be read."""

import logging
import time

from curvstream.detect.results import Record
from curvstream.errors import InputError
from curvstream.settings import Settings
from curvstream.sources.live import Chunk

log = logging.getLogger(__name__)

HOPELESS = 1000  # rejected records, from a feed that has never given a flow
_SAMPLE = 1000  # records over which the share of rejects is taken


class FeedWatch:
    def __init__(self, settings: Settings, proven: bool, earlier: list[Record]) -> None:
        self.proven = proven  # the feed has given a flow at some time
        self.stalled = [event["kind"] for event in earlier if event["kind"].startswith("stall")][-1:] == ["stall"]
        self.silence = 0.0
        self.rejected = 0
        self._stall_after = settings.stall_after or min(2 * settings.step_seconds, 900)
        self._share = settings.max_rejected
        self._heard = time.monotonic()
        self._read = self._unread = 0
        self._unreadable = False
        self._example = ""

    def troubles(self, chunk: Chunk, flows: int) -> list[tuple[str, str]]:
        """The kind and summary of each trouble that begins or ends with this chunk, which holds so many flows."""
        found = list(chunk.troubles)
        self.silence = max(self.silence, chunk.made - self._heard)
        if flows:
            if self.stalled:
                found.append(("stall_over", "Flows are coming again."))
            self._heard, self.silence, self.stalled, self.proven = chunk.made, 0, False, True
        elif self.silence > self._stall_after and not self.stalled:
            self.stalled = True
            found.append(("stall", f"No flow has come for {self.silence:.0f} s."))
        return found + self._rejects(chunk)

    def insist(self) -> None:
        """Raise if records have come, and not one was ever a flow."""
        if self.rejected and not self.proven:
            raise InputError(f"no usable records among {self.rejected:,}; {self._example}")

    def _rejects(self, chunk: Chunk) -> list[tuple[str, str]]:
        batch = chunk.batch
        if batch.examples:
            self._example = str(batch.examples[0])
            log.warning("records were rejected", extra={"count": batch.rejected, "example": self._example})
        self.rejected += batch.rejected
        self._read += batch.flows.height + batch.skipped + batch.rejected
        self._unread += batch.rejected
        if self._read < _SAMPLE:
            return []
        before, share = self._unreadable, self._unread / self._read
        self._unreadable, self._read, self._unread = share > self._share, 0, 0
        if self._unreadable and not before:
            return [("unreadable", f"{share:.0%} of recent records cannot be read; {self._example}")]
        return []
