"""Which of a window's new links are hard to explain."""

from dataclasses import dataclass

import numpy as np

from curvstream.compiled import Bools, Ints
from curvstream.geometry.profiles import audience_profiles, likeness, peer_profiles
from curvstream.graph.history import History
from curvstream.graph.window import Window

_ALIKE = 0.4
_CALM = 0.3
_CLIENT = 0.3


@dataclass(frozen=True)
class Novelty:
    """Masks over the window's links.

    A new link is `odd` if its target seldom gains peers, and its source is like neither the target nor the target's
    usual peers. An odd link is `lateral` if its target is a client: a host that often begins conversations itself.
    """

    odd: Bools
    lateral: Bools


def judge_links(window: Window) -> Novelty:
    history, links = window.history, window.links
    odd = links.new & is_calm(history, "gained_peers", links.dst)
    if odd.any():
        src, dst = links.src[odd], links.dst[odd]
        targets = np.bincount(dst, minlength=window.size) > 0
        profiles, rows = peer_profiles(history, history.seen > 1.5)
        audiences, audience_rows = audience_profiles(history, targets, profiles, rows)
        like_target = likeness(profiles, rows[src], profiles, rows[dst])
        odd[odd] = np.maximum(like_target, likeness(profiles, rows[src], audiences, audience_rows[dst])) < _ALIKE
    return Novelty(odd, odd & (history.opened[links.dst] > _CLIENT * history.seen[links.dst]))


def learn_links(window: Window, blamed: Bools) -> None:
    links = window.links
    tally(window.history, "gained_peers", links.dst[links.new & ~blamed[links.src]])


def is_calm(history: History, habit: str, hosts: Ints) -> Bools:
    """Whether each host has been seen often enough, and with this habit seldom enough, for it to be a surprise."""
    calm: Bools = history.hosts.column(habit)[hosts] + 0.5 < _CALM * history.seen[hosts]
    return calm


def tally(history: History, habit: str, hosts: Ints) -> None:
    """Count a step in which these hosts showed a habit. A host's first step, when all is new, does not count."""
    counts = history.hosts.column(habit)
    counts *= np.float32(history.fading())
    counts[hosts] += history.seen[hosts] > 0
