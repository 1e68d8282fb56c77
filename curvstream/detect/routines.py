"""Jobs that look like attacks. One alerts the first time, and is expected when it comes again on schedule."""

from dataclasses import dataclass, field

import numpy as np

from curvstream.compiled import Bools, Floats, Ints
from curvstream.graph.history import DAY, IDLE_DAYS, PRESENCE_DAYS
from curvstream.graph.window import Window

_PERIODS = (DAY, 7 * DAY, 14 * DAY, 28 * DAY)
_GROWTH = 2.5  # a job may be this many times larger than it was
_RARE = 0.2
_SWEEP = 0.1  # of a step's links
_MOST = 2000


@dataclass
class Sighting:
    host: str
    time: float  # on the local clock
    peers: int
    flows: int


@dataclass
class Routines:
    sightings: list[Sighting] = field(default_factory=list)

    def expected(self, window: Window, now: float) -> Bools | None:
        """The links of hosts that stood out at this time yesterday or in an earlier week, and had stopped since."""
        history, step = window.history, window.history.step_seconds
        slack = 3600 if step <= 3600 else step / 2
        busy = {seen.host for seen in self.sightings if 6 * 3600 <= now - seen.time <= max(18 * 3600, step)}
        due = [
            (seen, period)
            for seen in self.sightings
            for period in _PERIODS
            if abs(now - seen.time - period) <= slack and seen.host not in busy
        ]
        expected = None
        for seen, period in due:
            host = history.hosts.find(seen.host)
            own = window.links.src == host
            flows = window.links.flows[own].sum()
            if host is None or own.sum() > _GROWTH * seen.peers or flows > _GROWTH * seen.flows:
                continue
            expected = own if expected is None else expected | own
            # A regular host's job becomes its own record. A host that comes only for its job stays rare.
            renewed = Sighting(seen.host, seen.time + period, seen.peers, seen.flows)
            rare = history.presence[host] < _RARE * history.total(PRESENCE_DAYS)
            if rare and flows * _GROWTH > seen.flows and renewed not in self.sightings:
                self.sightings.append(renewed)
        return expected

    def note(self, window: Window, hosts: Ints, now: float) -> None:
        """Remember what the hosts most to blame did."""
        for host in hosts:
            own = window.links.src == host
            self.sightings.append(
                Sighting(window.name(host), now, int(np.sum(own)), int(window.links.flows[own].sum()))
            )
        self.sightings = [seen for seen in self.sightings[-_MOST:] if now - seen.time < IDLE_DAYS * DAY]


def has_familiar_sweep(window: Window) -> bool:
    """Whether one host, such as a scanner, distorts the whole graph in a way that it has done before."""
    history, peers = window.history, np.bincount(window.links.src, minlength=1)
    host = peers.argmax()
    if peers[host] < max(_SWEEP * len(window.links), 20):
        return False
    return bool(
        4 * history.degree[host] < peers[host] * history.total() and peers[host] < _GROWTH * _widest(window)[host]
    )


def learn_sweeps(window: Window, blamed: Bools) -> None:
    widest = _widest(window)
    widest *= np.float32(window.history.fading(IDLE_DAYS))
    np.maximum(widest, np.bincount(window.links.src, minlength=window.size) * ~blamed, out=widest)


def _widest(window: Window) -> Floats:
    """Per host, the most peers that it has lately contacted in one step."""
    return window.history.hosts.column("widest")
