"""Settings that say what is worth an alert."""

from curvstream.settings.values import Group


class DetectionSettings(Group):
    pass
