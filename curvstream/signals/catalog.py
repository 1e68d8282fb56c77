"""Every signal, with its state. Their order is the order in which their evidence is preferred."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from curvstream.signals.base import Signal
from curvstream.signals.burst import Burst
from curvstream.signals.curvature import Curvature
from curvstream.signals.density import EdgeDensity, TriangleDensity
from curvstream.signals.drift import Drift
from curvstream.signals.fan import Fan
from curvstream.signals.odd_links import OddLinks
from curvstream.signals.rare_source import RareSource


@dataclass
class Signals:
    odd_links: OddLinks = field(default_factory=OddLinks)
    fan: Fan = field(default_factory=Fan)
    burst: Burst = field(default_factory=Burst)
    rare_source: RareSource = field(default_factory=RareSource)
    curvature: Curvature = field(default_factory=Curvature)
    drift: Drift = field(default_factory=Drift)
    edge_density: EdgeDensity = field(default_factory=EdgeDensity)
    triangle_density: TriangleDensity = field(default_factory=TriangleDensity)

    def __iter__(self) -> Iterator[Signal]:
        return iter(vars(self).values())
