"""A busy link from a host that is seldom seen: the largest log(flows) - log(the source's share of past steps)."""

from dataclasses import dataclass

import numpy as np

from curvstream.graph.history import PRESENCE_DAYS
from curvstream.signals.base import Evidence, Reading, Scene, Signal, plural


@dataclass(eq=False)
class RareSource(Signal):
    name = "rare_source"
    weight = 0.25
    singles_out = True

    def measure(self, scene: Scene) -> Reading | None:
        window = scene.window
        links, history = window.links, window.history
        watched = np.flatnonzero(window.watched(self.name))
        if not len(watched):
            return None
        total = history.total(PRESENCE_DAYS)
        # Every host is credited some steps, so that a newcomer's few flows are no event, however long the history.
        credit = max(4, total / 100)
        rarity = links.flows[watched] * (total + credit) / (history.presence[links.src[watched]] + credit)
        top = watched[rarity.argmax()]

        def explain() -> Evidence:
            host = int(links.src[top])
            share = history.presence[host] / max(total, 1)
            seen = f"is seen in only {share:.1%} of windows" if 0 < share < 0.5 else "is an established host"
            reason = f"opened {plural(links.flows[top], 'flow')} to {window.name(links.dst[top])}, and " + (
                seen if share else "is not a known host"
            )
            return Evidence(f"{window.name(host)} {reason}", {host: reason}, np.array([top]))

        value = round(float(np.log(rarity.max())), 4)
        return Reading(value, value, 0.6, explain, int(history.hosts.serial[links.src[top]]))
