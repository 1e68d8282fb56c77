"""What the engine says. Each record is one line of strict JSON in the output file of the same name."""

from dataclasses import dataclass, field
from typing import Any

Record = dict[str, Any]


@dataclass
class Results:
    windows: list[Record] = field(default_factory=list)
    alerts: list[Record] = field(default_factory=list)
    incidents: list[Record] = field(default_factory=list)
    feed: list[Record] = field(default_factory=list)

    def extend(self, later: "Results") -> None:
        for name, records in vars(later).items():
            getattr(self, name).extend(records)
