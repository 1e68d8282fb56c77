"""Per-step summaries of flows. They merge in any order, so threads, files, partitions and workers are all alike."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
import polars as pl

from curvstream.compiled import Floats
from curvstream.graph.names import hosts
from curvstream.graph.numbering import SEED, Numbering
from curvstream.graph.tally import Tally, detached
from curvstream.settings import Settings

KEY = ["step", "site", "a", "b"]
SCHEMA = pl.Schema(
    {
        "step": pl.Int64(),  # floor(time / step length)
        "site": pl.String(),  # empty where there is none
        "a": pl.String(),  # normalised names, a < b
        "b": pl.String(),
        "flows_ab": pl.Int64(),
        "flows_ba": pl.Int64(),
        "bytes": pl.Int64(),
        "votes": pl.Int64(),  # flows that show that a initiated, less those that show that b did
        "first_ab": pl.Float64(),  # null where there is no flow that way
        "first_ba": pl.Float64(),
        "last": pl.Float64(),
        "port_low": pl.Int32(),  # the lowest and highest service port; null where the feed has none
        "port_high": pl.Int32(),
    }
)
_COMBINE: dict[str, np.ufunc] = (
    dict.fromkeys(["flows_ab", "flows_ba", "bytes", "votes"], np.add)
    | dict.fromkeys(["first_ab", "first_ba", "port_low"], np.fmin)
    | dict.fromkeys(["last", "port_high"], np.fmax)
)


def summarise(flows: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """One row per step and pair of hosts."""
    tally = Tally(settings.step_seconds)
    tally.add(flows)
    return drain(tally, settings)


def drain(tally: Tally, settings: Settings, before: float = math.inf) -> pl.DataFrame:
    """Take from a tally the summary of the steps before this one."""
    return renamed(tally.take(before), settings) if len(tally) else SCHEMA.to_frame()


def renamed(links: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """A summary from totals whose names are yet to be normalised, excluded or grouped."""
    spelled = pl.concat([links["a"], links["b"]])
    spelled = spelled.gather(spelled.hash(SEED).arg_unique())  # ten times as fast as comparing the text
    named = hosts(spelled, settings)
    if not named.equals(spelled):
        links = links.with_columns(pl.col("a", "b").replace_strict(spelled, named, return_dtype=pl.String))
    twins = {"a": "b", "flows_ab": "flows_ba", "first_ab": "first_ba"}
    twins |= {other: name for name, other in twins.items()}
    summary = (
        links.lazy()
        .filter(pl.col("a") != pl.col("b"))
        .with_columns(turned=pl.col("a") > pl.col("b"))
        .with_columns(
            *(pl.when("turned").then(other).otherwise(name).alias(name) for name, other in twins.items()),
            votes=pl.when("turned").then(-pl.col("votes")).otherwise("votes"),
        )
        .select(SCHEMA.names())
        .collect(engine="in-memory")
    )
    return merge([summary]) if named.drop_nulls().is_duplicated().any() else summary


def merge(summaries: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """The summary of all their flows together. Rows are in no set order."""
    rows = pl.concat(summaries)
    numbers, firsts = Numbering().add(rows.select(KEY).hash_rows(SEED).to_numpy().view(np.int64))
    if len(firsts) == rows.height:
        return rows
    repeats = np.flatnonzero(firsts[numbers] != np.arange(rows.height))
    merged, places = detached(rows.select(KEY)[firsts]), numbers[repeats].astype(np.intp)
    for name, combine in _COMBINE.items():
        values = rows[name].to_numpy()  # null is NaN, which fmin and fmax pass over
        combine.at(totals := values[firsts], places, values[repeats])
        merged.insert_column(merged.width, pl.Series(name, totals, nan_to_null=True).cast(SCHEMA[name]))
    return merged.select(SCHEMA.names())


def by_step(summary: pl.DataFrame) -> dict[int, pl.DataFrame]:
    """The summary of each step."""
    if summary.height and summary["step"].min() == summary["step"].max():
        return {summary["step"][0]: summary}
    return {step: rows for (step,), rows in summary.partition_by("step", as_dict=True).items()}


def count_flows(summary: pl.DataFrame) -> int:
    return int(summary["flows_ab"].sum()) + int(summary["flows_ba"].sum())


def to_bytes(summary: pl.DataFrame, compression: Literal["lz4", "zstd"] = "lz4") -> bytes:
    """A summary as `polars.read_ipc_stream` reads it."""
    return summary.write_ipc_stream(None, compression=compression).getvalue()


def thinned(summary: pl.DataFrame, max_hosts: int, max_links: int) -> pl.DataFrame:
    """One step within these limits. The hosts with the fewest flows go, as spoofed ones have, and their links."""
    if summary.height <= min(max_hosts // 2, max_links):
        return summary
    hashes = pl.concat([summary["a"], summary["b"]]).hash().to_numpy()  # unseeded, so that ties fall alike in every run
    numbers, firsts = Numbering().add(hashes.view(np.int64))
    if len(firsts) <= max_hosts and summary.height <= max_links:
        return summary
    flows = (summary["flows_ab"] + summary["flows_ba"]).to_numpy()
    standing = np.bincount(numbers, np.tile(flows, 2)) + hashes[firsts] / 2.0**64
    lesser = standing[numbers].reshape(2, -1).min(axis=0)
    return detached(summary.filter(lesser > max(_first_out(standing, max_hosts), _first_out(lesser, max_links))))


def _first_out(values: Floats, count: int) -> float:
    """The largest value that is not among this many of the largest."""
    return float(np.partition(values, -count - 1)[-count - 1]) if count < len(values) else 0
