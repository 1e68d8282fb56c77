"""Every setting, in groups. `load` reads them from flags, variables and a file."""

from typing import Any, Self

from pydantic import model_validator

from curvstream.settings.daemon import DaemonSettings
from curvstream.settings.detection import PRESETS, DetectionSettings, seconds
from curvstream.settings.graph import GraphSettings
from curvstream.settings.reading import ReadingSettings


class Settings(DaemonSettings, DetectionSettings, GraphSettings, ReadingSettings):
    """All settings, checked and frozen.

    >>> Settings(window="4d", step="1d").steps_per_window
    4
    """

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        preset = PRESETS.get(str(given.get("preset")), {})
        # The preset's step suits only the preset's window.
        return {name: value for name, value in preset.items() if name != "step" or "window" not in given} | given

    @model_validator(mode="after")
    def _periods_run_forward(self) -> Self:
        if any(seconds(work.end, self.timezone) <= seconds(work.start, self.timezone) for work in self.maintenance):
            raise ValueError("a maintenance period must end after it starts")
        return self
