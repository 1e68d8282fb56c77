"""Which of a window's new links are hard to explain."""

from dataclasses import dataclass

import numpy as np

from curvstream.compiled import Bools, Floats, Ints
from curvstream.geometry.profiles import audience_profiles, likeness, peer_profiles
from curvstream.graph.history import History
from curvstream.graph.pairs import pair_ends
from curvstream.graph.window import Window

_ALIKE = 0.4
_SELDOM = 0.04  # of the steps in which a host is seen
_HARDLY_EVER = 0.012
_CLIENT = 0.3
_COMMON = 0.6


@dataclass(frozen=True)
class Novelty:
    """Masks over the window's links."""

    strange: Bools  # new, to a known host, from one that is like neither that host nor its usual peers
    odd: Bools  # strange, and calm hosts seldom come to this target as strangers
    to_client: Bools  # the target often begins conversations itself
    calm: Bools  # the source is known, and seldom makes odd links, unlike a scanner or a help desk

    @property
    def lateral(self) -> Bools:
        return self.odd & self.to_client


def judge_links(window: Window) -> Novelty:
    history, links = window.history, window.links
    regular = history.regular()
    strange = links.new & (history.seen[links.dst] > 0)
    if strange.any():
        src, dst = links.src[strange], links.dst[strange]
        targets = np.bincount(dst, minlength=window.size) > 0
        profiles, rows = peer_profiles(history, regular | targets | (np.bincount(src, minlength=window.size) > 0))
        audiences, audience_rows = audience_profiles(history, targets, profiles, rows)
        like_target = likeness(profiles, rows[src], profiles, rows[dst])
        like_its_peers = likeness(profiles, rows[src], audiences, audience_rows[dst])
        strange[strange] = np.maximum(like_target, like_its_peers) < _ALIKE
    clients = history.opened > _CLIENT * history.seen
    # A little-used server that calls others looks like a client, but for its occasional stranger.
    allowed = np.where(clients[links.dst], _HARDLY_EVER, _SELDOM)
    odd = strange & regular[links.dst] & _seldom(history, "met_strangers", links.dst, allowed)
    if odd.any():
        # A service that most clients have used is news to nobody, though it has few strangers left to meet.
        peers = np.bincount(np.concatenate(pair_ends(history.keys)), minlength=window.size)
        odd &= (peers[links.dst] < _COMMON * np.count_nonzero(clients & regular)) | clients[links.dst]
    return Novelty(strange, odd, clients[links.dst], regular[links.src] & _seldom(history, "made_odd_links", links.src))


def learn_links(window: Window, novelty: Novelty, blamed: Bools) -> None:
    history, links = window.history, window.links
    trusted = ~blamed[links.src]
    strange = novelty.strange & trusted
    # Where all hosts roam, none is calm. Both habits would then lapse together, and every link would turn odd.
    crowded = np.bincount(links.dst[strange], minlength=window.size)[links.dst] > 1
    for habit, hosts in (
        ("met_strangers", links.dst[strange & (novelty.calm | crowded | ~novelty.to_client)]),
        ("made_odd_links", links.src[novelty.odd & trusted & (history.seen[links.src] > 1.5)]),
    ):
        steps = history.hosts.column(habit)
        steps *= np.float32(history.fading())
        steps[hosts] += 1


def _seldom(history: History, habit: str, hosts: Ints, share: Floats | float = _SELDOM) -> Bools:
    return np.asarray(history.hosts.column(habit)[hosts] < 0.5 + share * history.seen[hosts])
