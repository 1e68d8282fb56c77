"""Many calm hosts making odd new links at once: worms, peer-to-peer meshes and failed segmentation."""

from dataclasses import dataclass

import numpy as np

from curvstream.compiled import Bools, Floats
from curvstream.signals.base import MOST_BLAMED, Evidence, Reading, Scene, Signal, plural, steadied


@dataclass(eq=False)
class OddLinks(Signal):
    """Counts separate events, not links: one scanner, or one server with many new clients, is about one event."""

    usual_restless: float = 0.0
    name = "odd_links"
    weight = 0.22

    def measure(self, scene: Scene) -> Reading | None:
        window, novelty = scene.window, scene.novelty
        if window.history.clock < 3:
            return None
        rows = np.flatnonzero(novelty.odd & window.watched(self.name))
        src, dst = window.links.src[rows], window.links.dst[rows]
        events: Floats = novelty.calm[rows] / np.maximum(np.bincount(src)[src], np.bincount(dst)[dst])
        lateral = novelty.lateral[rows]
        # When new links of every kind are up, as on a Monday morning, so are odd ones.
        allowance = np.sqrt(min(1, self.usual_restless / self._restless(scene)))
        statistic = steadied(events.sum() * allowance) + steadied(events[lateral].sum() * allowance)

        def explain() -> Evidence:
            counted = events > 0
            if not counted.any():
                return Evidence("Hosts made links that their kind does not make")
            made = np.bincount(src[counted], minlength=window.size)
            got = np.bincount(dst[counted], minlength=window.size)
            blame = np.bincount(src[counted], 1.0 + lateral[counted], window.size) + (got - 1).clip(0)
            ranked = np.argsort(-blame, kind="stable")[: min(np.count_nonzero(blame), MOST_BLAMED)]
            reasons = {
                int(host): f"contacted {plural(made[host], 'host')} that its kind does not talk to"
                if made[host] >= got[host]
                else f"was contacted by {plural(got[host], 'host')} unlike its usual peers"
                for host in ranked
            }
            sentence = (
                f"{plural(np.count_nonzero(made), 'normally calm host')} made {plural(counted.sum(), 'new link')}"
                f" to {plural(np.count_nonzero(got), 'host')} that they and their kind do not talk to"
            )
            return Evidence(sentence, reasons, rows[counted][np.argsort(-blame[src[counted]], kind="stable")])

        return Reading(float(events.sum()), statistic, 1.0, explain)

    def learn(self, scene: Scene, blamed: Bools) -> None:
        history = scene.window.history
        if history.clock >= 2:
            self.usual_restless += (self._restless(scene) - self.usual_restless) / min(
                history.clock - 1, history.steps(7)
            )

    def _restless(self, scene: Scene) -> float:
        """The hosts with new links that are not odd, and a few more for steadiness."""
        links = scene.window.links
        return 30.0 + np.count_nonzero(np.bincount(links.src[links.new & ~scene.novelty.odd]))
