"""A whole text log. Unlike a live feed it can be read ahead: on several cores, and to see how its dates are written."""

import itertools
import os
import tempfile
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

from curvstream.formats.decoder import Decoder
from curvstream.formats.flows import MAX_EXAMPLES, Batch
from curvstream.formats.lines import in_few_lines
from curvstream.formats.records import document_level
from curvstream.formats.streams import Stream
from curvstream.formats.times import UnsettledDates

_THREADS = min(os.cpu_count() or 1, 4)


class _Guess(NamedTuple):
    """A block that is being read as if those before it will change nothing, and as if it began at line 0."""

    block: bytes
    assumed: dict[str, Any]
    decoder: Decoder
    batch: Future[Batch]


def read_log(stream: Stream, decoder: Decoder) -> Iterator[Batch]:
    """Its batches, in order."""
    if (level := document_level(stream.head)) is None:
        large = stream.lines()
    else:
        from curvstream.formats.documents import to_lines

        large, decoder.unit = to_lines(stream.chunks(), level), "record"
    blocks: Iterator[bytes] = itertools.chain.from_iterable(map(in_few_lines, large))
    ahead: deque[_Guess] = deque()
    shown = 0
    with ThreadPoolExecutor(_THREADS) as pool:
        while True:
            for block in itertools.islice(blocks, (_THREADS + 1 if decoder.layout else 1) - len(ahead)):
                twin = decoder.copy(line=0)
                ahead.append(_Guess(block, twin.state, twin, pool.submit(twin.decode, block)))
            if not ahead:
                return
            guess, line = ahead[0], decoder.line
            try:
                batch = guess.batch.result() if guess.assumed == decoder.state | {"line": 0} else None
                if batch is None or (batch.examples and line and shown < MAX_EXAMPLES):
                    batch = (twin := decoder.copy(line)).decode(guess.block)
                    decoder = twin
                else:
                    decoder = guess.decoder.copy(line + guess.decoder.line)
            except UnsettledDates:
                unread = [guess.block for guess in ahead]
                ahead.clear()
                blocks = _once_settled(decoder, itertools.chain(unread, blocks))
                continue
            ahead.popleft()
            batch.examples = batch.examples[: MAX_EXAMPLES - shown]
            shown += len(batch.examples)
            decoder.clock.refuse_contradiction()
            yield batch


def _once_settled(decoder: Decoder, blocks: Iterator[bytes]) -> Iterator[bytes]:
    """Set blocks aside on disk until one tells the decoder whether days or months come first, and then give them."""
    scout, sizes = decoder.copy(line=0), []
    unsettled: list[UnsettledDates] = []
    with tempfile.TemporaryFile() as spool:
        for block in blocks:
            sizes.append(spool.write(block))
            try:
                scout.decode(block)
            except UnsettledDates as error:
                unsettled = unsettled or [error]
            if scout.clock.day_first is not None:
                break
        else:
            raise unsettled[0]
        decoder.clock.day_first = scout.clock.day_first
        spool.seek(0)
        yield from map(spool.read, sizes)
    yield from blocks
