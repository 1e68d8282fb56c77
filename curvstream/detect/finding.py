"""The evidence of a window's signals, put together and in an operator's terms."""

from dataclasses import dataclass
from itertools import chain

import numpy as np

from curvstream.compiled import Ints
from curvstream.detect.results import Record
from curvstream.formats.flows import OPAQUE_PORT
from curvstream.graph.window import Window
from curvstream.signals.base import Reading, Signal

LISTED = 20  # hosts, and links, in an alert
_INVOLVED = 2000


@dataclass(frozen=True)
class Finding:
    summary: str
    hosts: list[Record]
    edges: list[Record]
    involved: list[str]  # the blamed, and both ends of suspect new links: what ties one window's finding to the next
    culprits: Ints  # ids of the hosts whose own conduct was the evidence, most to blame first
    listed: Ints  # ids of `hosts`
    links: Ints  # rows of the window's links


def gather(window: Window, readings: dict[Signal, Reading], p: dict[str, float]) -> Finding:
    """Signals that saw a host act speak first. Those about the whole network can only say who took part."""
    ordered = sorted(readings, key=lambda signal: (signal.needs_whole, signal.weight < 0.01, p[signal.name]))
    evidence = {signal: readings[signal].explain() for signal in ordered}
    reasons: dict[int, str] = {}
    blame: dict[int, float] = {}
    for signal, found in evidence.items():
        for place, (host, reason) in enumerate(found.hosts.items()):
            reasons.setdefault(host, reason)
            strength = -np.log(p[signal.name]) * (1e-3 if signal.needs_whole else 1)
            blame[host] = blame.get(host, 0) + strength / (1 + place)
    ranked = sorted(blame, key=lambda host: -blame[host])
    direct = [found for signal, found in evidence.items() if not signal.needs_whole]
    acted = set(chain.from_iterable(found.hosts for found in direct))
    rows = np.array(list(dict.fromkeys(chain(*(found.links[:_INVOLVED].tolist() for found in evidence.values())))), int)
    links = window.links[rows[:_INVOLVED]]
    involved = dict.fromkeys(chain(ranked, links.src[links.new].tolist(), links.dst[links.new].tolist()))
    sentence = evidence[ordered[0]].sentence
    if moved := next((evidence[signal] for signal in ordered[1:] if signal.name == "curvature"), None):
        sentence += f"; {moved.sentence[0].lower()}{moved.sentence[1:]}"
    return Finding(
        summary=f"{sentence}.",
        hosts=[{"host": window.name(host), "reason": reasons[host]} for host in ranked[:LISTED]],
        edges=[
            {"src": window.name(src), "dst": window.name(dst), "port": int(port) if 0 <= port < OPAQUE_PORT else None}
            for src, dst, port in zip(links.src[:LISTED], links.dst[:LISTED], links.port[:LISTED], strict=True)
        ],
        involved=[window.name(host) for host in involved],
        culprits=np.array([host for host in ranked if host in acted], int),
        listed=np.array(ranked[:LISTED], int),
        links=rows,
    )
