"""Settings of the daemon."""

from curvstream.settings.values import Group


class DaemonSettings(Group):
    pass
