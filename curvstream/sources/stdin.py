"""Standard input as a live feed."""

import os
import select
import time
from collections.abc import Iterator
from typing import Any

from curvstream.formats.decoder import Decoder
from curvstream.formats.streams import MAX_RECORD
from curvstream.settings import Settings
from curvstream.sources.live import LINGER, Activity, Chunk, Source, whole_lines


class StdinSource(Source):
    """A pipe has no position: what was taken from it and not committed is lost in a crash."""

    connected = True

    def __init__(self, settings: Settings, descriptor: int = 0) -> None:
        super().__init__()
        self._decoder, self._descriptor = Decoder(settings, "standard input"), descriptor
        self._activity = Activity(settings.idle_after)

    def read(self, position: Any) -> Iterator[Chunk]:
        unread, ended = bytearray(), False
        while not (ended or self.stopping.is_set()):
            deadline = time.monotonic() + LINGER
            while not ended and len(unread) < MAX_RECORD and (left := deadline - time.monotonic()) > 0:
                if select.select([self._descriptor], [], [], left)[0]:
                    unread += (data := os.read(self._descriptor, MAX_RECORD - len(unread)))
                    ended = not data
            with self.decoding():
                batch, used = whole_lines(self._decoder, bytes(unread), ended)
            del unread[:used]
            chunk = Chunk(batch)
            chunk.awaited = self._activity.awaited([""], [], [chunk])
            yield chunk
