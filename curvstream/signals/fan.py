"""One host's new peers against its own history: scans, lateral movement, and floods from many sources."""

from dataclasses import dataclass, field

from curvstream.signals.base import Scene
from curvstream.signals.record_breaking import Amount, RecordBreaking
from curvstream.signals.records import Records


@dataclass(eq=False)
class Fan(RecordBreaking):
    records: Records = field(default_factory=lambda: Records("fan"))
    name = "fan"
    weight = 0.28

    def amounts(self, scene: Scene) -> list[Amount]:
        links = scene.window.links
        return [
            Amount(links.src, links.new, "contacted new hosts ({})", unit=4),
            Amount(links.src, scene.novelty.odd, "contacted hosts that its kind does not talk to ({})"),
            Amount(links.src, scene.novelty.lateral, "contacted clients outside its own group ({})"),
            Amount(links.dst, links.new, "was contacted by new hosts ({})", unit=4),
        ]
