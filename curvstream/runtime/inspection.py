"""What a log holds, and how it is best replayed."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from curvstream.errors import InputError
from curvstream.formats.flows import Batch, join
from curvstream.graph.names import normalise
from curvstream.graph.summary import summarise
from curvstream.runtime.saved import is_saved
from curvstream.settings import Settings
from curvstream.settings.values import format_duration, parse_duration
from curvstream.sources.files import read_flows

_SHORTER = [parse_duration(text) for text in ("30m", "15m", "5m", "1m")]
_LONGER = [parse_duration(text) for text in ("6h", "1d", "7d", "28d")]
_ENOUGH_WINDOWS = 24
_SAMPLE = 4_000_000  # flows kept, to find landmarks in


def inspect_files(files: Sequence[Path], settings: Settings, on_bytes: Callable[[int], object]) -> dict[str, Any]:
    """Read everything once, keeping only counts, host names and the first flows."""
    tally, formats, sample, flows = Batch(), set(), [], 0
    names, minutes = pl.Series(dtype=pl.String), _by_minute(pl.DataFrame(), Batch().flows)
    for file in files:
        if is_saved(file):
            raise InputError(f"{file} holds saved summaries, not a log; give it to curvstream replay")
        for batch in read_flows(file, settings, on_bytes, files):
            tally.count(batch)
            formats.add(batch.format)
            sample += [batch] * (flows < _SAMPLE)
            flows += batch.flows.height
            names = pl.concat([names, batch.flows["src"].unique(), batch.flows["dst"].unique()]).unique()
            minutes = _by_minute(minutes, batch.flows)
    if not flows and "netflow" not in formats:  # a capture may hold templates alone
        why = f"; {tally.skipped:,} records of other kinds were skipped" if tally.skipped else ""
        raise InputError(f"there are no flows in {files[0] if len(files) == 1 else 'the input'}{why}")
    hosts = normalise(names).n_unique()
    found = {
        "format": ",".join(sorted(formats - {""})),
        "flows": flows,
        "skipped": tally.skipped,
        "rejected": tally.rejected,
        "hosts": hosts,
        **dict.fromkeys(("first", "last", "suggested_window", "landmarks")),
        "reasons": tally.reasons,
        "examples": [str(example) for example in tally.examples],
    }
    if flows:
        suggested = suggest_window(minutes, hosts)
        window = settings.window if "window" in settings.model_fields_set else suggested
        found |= {"first": minutes["first"].min(), "last": minutes["last"].max()}
        found |= {"suggested_window": format_duration(suggested)}
        found |= {"landmarks": _landmarks(join(sample).flows, window, settings)}
    return found


def _by_minute(minutes: pl.DataFrame, flows: pl.DataFrame) -> pl.DataFrame:
    more = flows.select(minute=pl.col("time") // 60, flows=pl.lit(1, pl.Int64), first="time", last="time")
    return (
        pl.concat([minutes, more], how="diagonal")
        .group_by("minute")
        .agg(pl.sum("flows"), pl.min("first"), pl.max("last"))
    )


def suggest_window(minutes: pl.DataFrame, hosts: int) -> int:
    """An hour, made shorter until there are enough windows to learn from, or longer until the busy ones have enough."""

    def flows(window: int) -> pl.Series:
        return minutes.group_by(pl.col("minute") // (window // 60)).agg(pl.sum("flows"))["flows"]

    window = 3600
    for shorter in _SHORTER:
        if len(flows(window)) < _ENOUGH_WINDOWS:
            window = shorter
    for longer in _LONGER:
        # Office hours are about a quarter of a week, and it is they that must be busy enough.
        if (flows(window).quantile(0.8) or 0) < min(1000, 5 * hosts) and len(flows(longer)) >= _ENOUGH_WINDOWS:
            window = longer
    return window


def _landmarks(flows: pl.DataFrame, window: int, settings: Settings) -> str:
    from curvstream.signals.landmarks import landmark_kind

    summary = summarise(flows, settings.model_copy(update={"window": window, "step": None}))
    return landmark_kind(summary) if summary.height else "none"
