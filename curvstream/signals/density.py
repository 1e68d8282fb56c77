"""The paper's two baselines: the share of host pairs that are linked, and of triples that are triangles."""

import math
from dataclasses import dataclass

import numpy as np

from curvstream.compiled import Ints, compiled
from curvstream.geometry.profiles import scramble
from curvstream.graph.window import Window
from curvstream.signals.base import Evidence, Reading, Scene, Signal, plural, steadied

_WEDGES = 200_000
_FEW = 5  # triangles, added so that one or two where there were none are no change
_SWOLLEN = 0.2  # of a step's links


@dataclass(eq=False)
class EdgeDensity(Signal):
    name = "edge_density"
    weight = 0.005
    two_sided = True
    needs_whole = True

    def measure(self, scene: Scene) -> Reading | None:
        edges, hosts = len(scene.window.keys), len(scene.window.hosts)
        if not edges:
            return None
        density = edges / math.comb(hosts, 2)
        sentence = f"The graph's density changed: {plural(edges, 'link')} among {plural(hosts, 'host')}"
        return Reading(density, math.log(density), 0.05 + edges**-0.5, lambda: _swollen(scene.window, sentence))


def _swollen(window: Window, sentence: str) -> Evidence:
    """Name the host, if there is one, whose extra peers are much of the graph."""
    links, history = window.links, window.history
    peers = np.bincount(np.concatenate([links.src, links.dst]), minlength=window.size)
    usual = history.usual_peers()
    host = int((peers - usual).argmax())
    if peers[host] - usual[host] < max(_SWOLLEN * len(links), 2 * usual[host], 10):
        return Evidence(sentence)
    reason = f"had {plural(peers[host], 'peer')}, against a usual {usual[host]:,.0f}"
    rows = np.flatnonzero((links.src == host) | (links.dst == host))
    return Evidence(f"{sentence}; {window.name(host)} {reason}", {host: reason}, rows)


@dataclass(eq=False)
class TriangleDensity(Signal):
    name = "triangle_density"
    weight = 0.005
    two_sided = True
    needs_whole = True

    def measure(self, scene: Scene) -> Reading | None:
        adjacency, hosts = scene.window.adjacency, len(scene.window.hosts)
        if not hosts:
            return None
        triangles = count_triangles(adjacency.indptr, adjacency.indices)
        evidence = Evidence(f"The number of triangles changed, to {triangles:,.0f} among {plural(hosts, 'host')}")
        # The baseline allows for the number of hosts. Dividing by it would turn their churn into signal at 0 triangles.
        noise = 1.0 if triangles < 10 else math.sqrt(10 / triangles) + 0.03
        return Reading(triangles / max(math.comb(hosts, 3), 1), steadied(triangles + _FEW), noise, lambda: evidence)


@compiled
def count_triangles(starts: Ints, columns: Ints) -> float:
    """Exact up to a fixed amount of work, and estimated from a sample of paths of two links beyond it.

    A triangle is counted at its host of least degree, which leaves hubs almost no paths to check.
    """
    size = len(starts) - 1
    above, ends = np.empty(len(columns) // 2, np.int32), np.zeros(size + 1, np.int64)
    filled, wedges = 0, 0.0
    for host in range(size):
        degree = starts[host + 1] - starts[host]
        for peer in columns[starts[host] : starts[host + 1]]:
            other = starts[peer + 1] - starts[peer]
            if other > degree or (other == degree and peer > host):
                above[filled] = peer
                filled += 1
        ends[host + 1] = filled
        wedges += (filled - ends[host]) * (filled - ends[host] - 1) / 2
    stride = max(1.0, wedges / _WEDGES)
    closed, due, drawn = 0, 0.0, 0
    for host in range(size):
        peers = above[ends[host] : ends[host + 1]]
        count = len(peers)
        pairs = count * (count - 1) // 2
        due += pairs / stride
        for turn in range(int(due)):
            drawn += 1
            pair = turn if stride == 1 else np.int64(scramble(drawn) % np.uint64(pairs))
            u, v = peers[pair % count], peers[(pair % count + pair // count + 1) % count]
            low, high = starts[u], starts[u + 1]
            while low < high:
                middle = (low + high) // 2
                low, high = (middle + 1, high) if columns[middle] < v else (low, middle)
            closed += low < starts[u + 1] and columns[low] == v
        due -= int(due)
    return closed * stride
