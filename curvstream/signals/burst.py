"""One host's volume against its own history: floods, brute force and bulk transfers."""

from dataclasses import dataclass, field

from curvstream.signals.base import Scene
from curvstream.signals.record_breaking import Amount, RecordBreaking
from curvstream.signals.records import Records


@dataclass(eq=False)
class Burst(RecordBreaking):
    records: Records = field(default_factory=lambda: Records("burst"))
    name = "burst"
    weight = 0.15

    def amounts(self, scene: Scene) -> list[Amount]:
        links = scene.window.links
        return [
            Amount(links.src, links.flows, "opened {} flows", unit=20),
            Amount(links.src, links.bytes / 1e6, "moved {} MB", unit=20),
        ]
