"""The messages that `reduce` writes and `run` reads: a mark, one line of JSON, and a summary as an Arrow stream."""

import json
import logging
from collections.abc import Iterable, Sequence

import polars as pl

from curvstream.graph.steps import OpenSteps, Step
from curvstream.graph.summary import SCHEMA, to_bytes
from curvstream.runtime.saved import adapt, check_fit, describe
from curvstream.settings import Settings
from curvstream.sources.live import SUMMARY_MARK

log = logging.getLogger(__name__)

MAX_MESSAGE = 900_000  # brokers take 1 MiB by default
_MAX_ROWS = 16_000


def pack(summary: pl.DataFrame, times: Sequence[float], idle: bool, partitions: int, settings: Settings) -> list[bytes]:
    """Messages for one partition's summary.

    `times` are those of its last flows, `idle` says that no more are waiting, and `partitions` is the feed's number.
    """
    if summary.height <= _MAX_ROWS:
        head = {"made": describe(settings), "times": times, "idle": idle, "partitions": partitions}
        message = SUMMARY_MARK + json.dumps(head).encode() + b"\n" + to_bytes(summary, "zstd")
        if len(message) <= MAX_MESSAGE or summary.height <= 1:
            return [message]
    half = summary.height // 2
    # Only the last message moves the clock, so no window closes between the two.
    return pack(summary[:half], [], False, partitions, settings) + pack(
        summary[half:], times, idle, partitions, settings
    )


def absorb(steps: OpenSteps, messages: Iterable[bytes], partition: str) -> list[Step]:
    """Take one partition's next messages, and return the steps that they close."""
    closed = []
    for message in messages:
        line, _, body = message.removeprefix(SUMMARY_MARK).partition(b"\n")
        try:
            head = json.loads(line)
            check_fit(head["made"], steps.settings, "the topic of summaries")
            summary = adapt(pl.read_ipc_stream(body).select(SCHEMA.names()), head["made"], steps.settings)
            times, idle, partitions = head["times"], head["idle"], head["partitions"]
        except (json.JSONDecodeError, UnicodeError, KeyError, TypeError, OSError, pl.exceptions.PolarsError) as error:
            log.warning("left out a damaged summary", extra={"partition": partition, "cause": repr(error)})
            continue
        # A partition whose worker has died is silent but not idle: windows wait for the next worker.
        busy = steps.watermark.state.busy
        busy |= dict.fromkeys(map(str, range(len(busy), partitions)), True) | {partition: not idle}
        closed += steps.add_summary(summary, times, partition)
    return closed
