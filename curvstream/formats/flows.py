"""A batch of flows: what every format produces, and the rest of the program consumes."""

from collections import Counter
from collections.abc import Sequence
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
MAX_BYTES = 1 << 48  # in one flow; more is a fault, and would overflow a sum
MAX_EXAMPLES = 5


@dataclass(frozen=True)
class Reject:
    """A row that should have been a flow."""

    where: str  # such as "conn.log line 12"
    reason: str
    text: str

    def __str__(self) -> str:
        return f"{self.where}: {self.reason}" + (f": {self.text!r}" if self.text else "")


@dataclass
class Batch:
    """Flows in the feed's own order. `time` is when a flow began, in seconds on the feed's clock."""

    flows: pl.DataFrame = field(default_factory=REQUIRED.to_frame)
    skipped: int = 0  # records that are not flows, such as other kinds of event; headers and comments are not records
    rejected: int = 0
    examples: list[Reject] = field(default_factory=list)  # the first few of the rejected
    reasons: dict[str, int] = field(default_factory=dict)  # how many were rejected for each reason
    format: str = ""

    def reject(self, where: str, reason: str, text: str = "", count: int = 1) -> None:
        self.rejected += count
        self.reasons[reason] = self.reasons.get(reason, 0) + count
        if len(self.examples) < MAX_EXAMPLES:
            self.examples.append(Reject(where, reason, text[:200]))

    def count(self, other: "Batch") -> None:
        """Add everything of another batch except its flows."""
        self.skipped += other.skipped
        self.rejected += other.rejected
        self.examples = (self.examples + other.examples)[:MAX_EXAMPLES]
        self.reasons = dict(Counter(self.reasons) + Counter(other.reasons))
        self.format = other.format or self.format


def join(batches: Sequence[Batch]) -> Batch:
    """Several batches as one."""
    whole = Batch()
    for batch in batches:
        whole.count(batch)
    if frames := [batch.flows for batch in batches if batch.flows.height]:
        whole.flows = pl.concat(frames, how="diagonal")
    return whole
