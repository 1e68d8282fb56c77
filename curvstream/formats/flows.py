"""A batch of flows: what every format produces, and the rest of the program consumes."""

from dataclasses import dataclass, field

import polars as pl

# Hosts are as the feed spells them: they are normalised after grouping, where there are far fewer.
REQUIRED = pl.Schema({"time": pl.Float64(), "src": pl.String(), "dst": pl.String()})
# A feed that lacks one of these leaves the column out. Values may be null.
OPTIONAL = pl.Schema(
    {
        "src_port": pl.Int32(),  # an opaque token such as LANL's Port03657 is OPAQUE_PORT plus its number
        "dst_port": pl.Int32(),
        "bytes": pl.Int64(),
        "src_opened": pl.Boolean(),  # where the feed knows who began the conversation
        "site": pl.String(),
    }
)
OPAQUE_PORT = 1 << 16


@dataclass(frozen=True)
class Reject:
    """A row that should have been a flow."""

    where: str  # such as "conn.log line 12"
    reason: str
    text: str


@dataclass
class Batch:
    """Flows in the feed's own order. `time` is when a flow began, in seconds on the feed's clock."""

    flows: pl.DataFrame
    skipped: int = 0  # records that are not flows, such as comments and other kinds of event
    rejected: int = 0
    examples: list[Reject] = field(default_factory=list)  # the first few of the rejected
