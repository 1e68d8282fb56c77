"""Per-step summaries of flows. They merge in any order, so threads, files, partitions and workers are all alike."""

from collections.abc import Sequence

import polars as pl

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


def summarise(flows: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """One row per step and pair of hosts."""
    forward = pl.col("src") < pl.col("dst")
    port = pl.col("dst_port") if "dst_port" in flows.columns else pl.lit(None)
    rows = flows.filter(pl.col("src") != pl.col("dst")).select(
        step=pl.col("time") // settings.step_seconds,
        site=pl.lit(""),
        a=pl.min_horizontal("src", "dst"),
        b=pl.max_horizontal("src", "dst"),
        flows_ab=forward,
        flows_ba=~forward,
        bytes=0,
        votes=0,
        first_ab=pl.when(forward).then("time"),
        first_ba=pl.when(~forward).then("time"),
        last="time",
        port_low=port,
        port_high=port,
    )
    return merge([rows.cast(SCHEMA)])


def merge(summaries: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """The summary of all their flows together. Rows are in no set order."""
    return (
        pl.concat(summaries)
        .group_by(KEY)
        .agg(
            pl.sum("flows_ab", "flows_ba", "bytes", "votes"),
            pl.min("first_ab", "first_ba", "port_low"),
            pl.max("last", "port_high"),
        )
        .select(SCHEMA.names())
    )
