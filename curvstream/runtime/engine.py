"""The one engine: a step's summary in, windows and alerts out. It does no I/O."""

from dataclasses import dataclass

import polars as pl

from curvstream.detect.results import Results
from curvstream.settings import Settings

# A saved state fits only settings that agree with it on these.
STATE_DEPENDS_ON = ("window", "step_seconds", "timezone")


@dataclass
class EngineState:
    next_step: int | None = None


class Engine:
    def __init__(self, settings: Settings, state: EngineState | None = None) -> None:
        self.settings = settings
        self.state = state or EngineState()

    def close(self, step: int, summary: pl.DataFrame) -> Results:
        """Score the window that ends with this step. Steps come in rising order; those left out had no traffic."""
        self.state.next_step = step + 1
        end = (step + 1) * self.settings.step_seconds
        flows = int(summary["flows_ab"].sum() + summary["flows_ba"].sum())
        window = {"start": end - self.settings.window, "end": end, "status": "warming_up", "flows": flows}
        return Results(windows=[window | {"edges": summary.height, "curvature": None, "signals": {}, "score": None}])
