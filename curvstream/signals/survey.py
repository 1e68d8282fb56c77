"""What one window says of the landmarks, and what windows usually say."""

from dataclasses import dataclass, field

import numpy as np

from curvstream.compiled import Floats
from curvstream.geometry.landmarks import Counts, Landmarks


@dataclass
class Usual:
    """Fading averages over the windows since the landmarks were chosen."""

    links: Floats
    exposure: Floats
    distances: Floats
    variance: Floats  # of the departures below
    windows: int = 1

    def departures(self, counts: Counts) -> Floats:
        """Each pair's links less its usual share of them all, on a square-root scale where counting noise is 1."""
        expected = counts.exposure * self.links / np.maximum(self.exposure, 1e-9)
        expected *= (counts.links.sum() - counts.links.trace()) / max(expected.sum() - expected.trace(), 1e-9)
        departures = 2 * (np.sqrt(counts.links + 0.4) - np.sqrt(expected + 0.4))
        np.fill_diagonal(departures, 0)
        return np.asarray(departures)

    def deviations(self, counts: Counts) -> Floats:
        """The same, in units of each pair's own variation."""
        return np.asarray(self.departures(counts) / np.sqrt(1 + self.variance))

    def learn(self, counts: Counts, distances: Floats, memory: float) -> None:
        self.windows += 1
        rate = 1 / min(self.windows, memory)
        self.variance += rate * (self.departures(counts) ** 2 - self.variance)
        self.links += rate * (counts.links - self.links)
        self.exposure += rate * (counts.exposure - self.exposure)
        self.distances += rate * (distances - self.distances)


@dataclass(frozen=True)
class Survey:
    status: str  # `ok`, or why there is no curvature
    kind: str = "none"
    landmarks: Landmarks = field(default_factory=lambda: Landmarks.of([]))
    counts: Counts | None = None
    distances: Floats | None = None
    usual: Usual | None = None
    curvature: float | None = None
    interval: tuple[float, float] | None = None
    midpoint: float | None = None
    noise: float = 0.05  # the least that the curvature varies by chance
    comparable: bool = True  # false in the window that cliques were picked from, which flatters them
    renewed: bool = False  # the curvature has no past under these landmarks
