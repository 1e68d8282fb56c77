"""The messages that `reduce` writes and `run` reads: a mark, one line of JSON, and a summary as an Arrow stream."""

import json
import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict

import polars as pl

from curvstream.graph.relay import Stamp
from curvstream.graph.steps import OpenSteps, Step
from curvstream.graph.summary import SCHEMA, count_flows, to_bytes
from curvstream.runtime.saved import adapt, check_fit, describe
from curvstream.settings import Settings
from curvstream.sources.live import SUMMARY_MARK

log = logging.getLogger(__name__)

MAX_MESSAGE = 900_000  # brokers take 1 MiB by default
_MAX_ROWS = 16_000
_FLOWS = re.compile(rb'{"flows": (\d{1,18})')


def pack(summary: pl.DataFrame, times: Sequence[float], stamp: Stamp, settings: Settings) -> list[bytes]:
    """Messages for one partition's summary. `times` are those of its last flows."""
    if summary.height <= _MAX_ROWS:
        head = {"flows": count_flows(summary), "made": describe(settings), "times": times, "stamp": asdict(stamp)}
        message = SUMMARY_MARK + json.dumps(head).encode() + b"\n" + to_bytes(summary, "zstd")
        if len(message) <= MAX_MESSAGE or summary.height <= 1:
            return [message]
    half = summary.height // 2
    # Only the last message moves the clock, so no window closes between the two.
    return pack(summary[:half], [], stamp, settings) + pack(summary[half:], times, stamp, settings)


def flows_in(messages: Iterable[bytes]) -> int:
    """How many flows these messages sum up. Those of an idle partition hold none."""
    return sum(int(found[1]) for message in messages if (found := _FLOWS.match(message, len(SUMMARY_MARK))))


def absorb(steps: OpenSteps, messages: Iterable[bytes], partition: str) -> list[Step]:
    """Take one partition's next messages, and return the steps that they close."""
    closed = []
    for message in messages:
        line, _, body = message.removeprefix(SUMMARY_MARK).partition(b"\n")
        try:
            head = json.loads(line)
            check_fit(head["made"], steps.settings, "the topic of summaries")
            summary = adapt(pl.read_ipc_stream(body).select(SCHEMA.names()), head["made"], steps.settings)
            times, stamp = head["times"], Stamp(**head["stamp"])
        except (json.JSONDecodeError, UnicodeError, KeyError, TypeError, OSError, pl.exceptions.PolarsError) as error:
            log.warning("left out a damaged summary", extra={"partition": partition, "cause": repr(error)})
            continue
        closed += steps.add_summary(summary, times, partition, stamp)
    return closed
