"""Every setting, in groups. `load` reads them from flags, variables and a file."""

from curvstream.settings.daemon import DaemonSettings
from curvstream.settings.detection import DetectionSettings
from curvstream.settings.graph import GraphSettings
from curvstream.settings.reading import ReadingSettings


class Settings(DaemonSettings, DetectionSettings, GraphSettings, ReadingSettings):
    """All settings, checked and frozen.

    >>> Settings(window="4d", step="1d").steps_per_window
    4
    """
