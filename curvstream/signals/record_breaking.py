"""The shared shape of signals that report the host furthest beyond its own record."""

from dataclasses import dataclass

import numpy as np

from curvstream.compiled import Bools, Floats, Ints
from curvstream.signals.base import MOST_BLAMED, Evidence, Reading, Scene, Signal
from curvstream.signals.records import Records

_BLAME = 3.0  # a surprise that one window in twenty has by chance


@dataclass(frozen=True)
class Amount:
    """Something that a host does, summed over some of the window's links."""

    ends: Ints  # per link, the host that it counts for
    size: Bools | Ints | Floats  # per link
    phrase: str  # takes the amount, such as "opened {} flows"
    unit: float = 1  # less than this much beyond its record is nothing

    def totals(self, watched: Bools | bool, hosts: int) -> Floats:
        if self.size.dtype == np.bool_:  # few are set
            return np.bincount(self.ends[np.logical_and(self.size, watched)], minlength=hosts).astype(np.float64)
        return np.asarray(np.bincount(self.ends, self.size * watched, hosts), np.float64)


@dataclass(eq=False)
class RecordBreaking(Signal):
    records: Records
    singles_out = True

    def amounts(self, scene: Scene) -> list[Amount]:
        raise NotImplementedError

    def measure(self, scene: Scene) -> Reading | None:
        window = scene.window
        kinds, hosts, totals = self._totals(scene, window.watched(self.name))
        if window.history.clock < 2 or not len(hosts):
            return None
        surprise = self.records.surprise(window, hosts, totals)
        worst = surprise.max(1)

        def explain() -> Evidence:
            ranked = np.argsort(-worst, kind="stable")[:MOST_BLAMED]
            ranked = ranked[worst[ranked] >= min(_BLAME, worst.max())]
            records = self.records.of(window, len(kinds))
            reasons, links = {}, []
            for row in ranked:
                host, kind = int(hosts[row]), int(surprise[row].argmax())
                amount, record = kinds[kind], records[host, kind] * kinds[kind].unit
                before = f"its recent most is {record:,.0f}" if record >= 0.5 else "it does not normally do that"
                reasons[host] = f"{amount.phrase.format(f'{totals[row, kind] * amount.unit:,.0f}')}; " + (
                    before if window.history.seen[host] > 0 else "it is not a known host"
                )
                own = np.flatnonzero((amount.ends == host) & (amount.size > 0) & window.watched(self.name))
                links.append(own[np.argsort(-amount.size[own].astype(float), kind="stable")])
            first = next(iter(reasons))
            return Evidence(f"{window.name(first)} {reasons[first]}", reasons, np.concatenate(links))

        value = max(float(worst.max()), 0.0)
        subject = int(window.history.hosts.serial[hosts[worst.argmax()]]) if value else None
        return Reading(value, value, 1.0, explain, subject)

    def learn(self, scene: Scene, blamed: Bools) -> None:
        self.records.learn(scene.window, *self._totals(scene, True)[1:], blamed)

    def _totals(self, scene: Scene, watched: Bools | bool) -> tuple[list[Amount], Ints, Floats]:
        window, kinds = scene.window, self.amounts(scene)
        hosts = window.hosts
        totals = [amount.totals(watched, window.size)[hosts] / amount.unit for amount in kinds]
        return kinds, hosts, np.column_stack(totals)
