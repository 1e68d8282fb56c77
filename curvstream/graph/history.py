"""Who has talked to whom, in bounded memory. Its clock counts the steps it learned from, so an outage ages nothing."""

from dataclasses import dataclass, field

import numpy as np
from scipy.sparse import csr_array

from curvstream.compiled import Bools, Floats, Ints
from curvstream.graph.hosts import HostTable
from curvstream.graph.pairs import locate, pair_ends, pair_keys, renumber

DAY = 86400
HABIT_DAYS = 7  # half-life of who talks to whom
PRESENCE_DAYS = 180  # half-life of how often a host is seen
IDLE_DAYS = 35  # longer than a monthly job's pause
_REGULAR = 0.08  # share of steps


@dataclass
class History:
    step_seconds: int
    hosts: HostTable = field(default_factory=HostTable)
    clock: int = 0
    keys: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    weights: Floats = field(default_factory=lambda: np.empty(0, np.float32))  # fading count of steps with the link
    last_seen: Ints = field(default_factory=lambda: np.empty(0, np.int32))

    def steps(self, days: float) -> float:
        """How many steps make this many days. Long steps count as half days, so that memory still spans many."""
        return days * max(DAY / self.step_seconds, 2)

    def fading(self, days: float = HABIT_DAYS) -> float:
        """What one step leaves of a count with this half-life."""
        return float(0.5 ** (1 / self.steps(days)))

    def total(self, days: float = HABIT_DAYS) -> float:
        """The fading count of something that happened in every step."""
        return (1 - self.fading(days) ** self.clock) / (1 - self.fading(days))

    @property
    def seen(self) -> Floats:
        """Per host, the fading count of steps in which it had a link."""
        return self.hosts.column("seen")

    @property
    def opened(self) -> Floats:
        """Per host, the fading count of steps in which it began a conversation."""
        return self.hosts.column("opened")

    @property
    def degree(self) -> Floats:
        """Per host, the fading sum of its number of peers."""
        return self.hosts.column("degree")

    @property
    def presence(self) -> Floats:
        """Like `seen`, with a memory of months."""
        return self.hosts.column("presence")

    @property
    def outside(self) -> Bools:
        """Per host, whether it lies beyond the networks that the operator named as inside."""
        return self.hosts.column("outside", np.bool_)

    def usual_peers(self) -> Floats:
        """Per host, its number of peers in a step in which it has any."""
        return np.asarray(self.degree / np.maximum(self.seen, 1))

    def regular(self) -> Bools:
        """Per host, whether it is seen often enough to have habits."""
        return self.seen > max(1.5, _REGULAR * self.total())

    def usual_graph(self) -> csr_array:
        """The symmetric matrix of each link's chance to be in a step."""
        size = len(self.hosts)
        upper = csr_array((self.weights / np.float32(self.total()), pair_ends(self.keys)), shape=(size, size))
        return csr_array(upper + upper.T)

    def learn(self, src: Ints, dst: Ints, trusted: Bools) -> None:
        """Add a step's links, given in the order of their keys.

        A link of an incident is not trusted: it is no longer news while it lasts, but it does not become a habit.
        """
        self.clock += 1
        fading, size = np.float32(self.fading()), len(self.hosts)
        keys = pair_keys(src, dst)
        at, known = locate(keys, self.keys)
        self.weights *= fading
        self.weights[at[known]] += trusted[known]
        self.last_seen[at[known]] = self.clock
        self.keys = np.insert(self.keys, at[~known], keys[~known])
        self.weights = np.insert(self.weights, at[~known], trusted[~known])
        self.last_seen = np.insert(self.last_seen, at[~known], self.clock)

        opened = np.bincount(src[trusted], minlength=size)
        degree = opened + np.bincount(dst[trusted], minlength=size)
        for column, kept, added in (
            (self.seen, fading, degree > 0),
            (self.opened, fading, opened > 0),
            (self.degree, fading, degree),
            (self.presence, np.float32(self.fading(PRESENCE_DAYS)), degree > 0),
        ):
            column *= kept
            column += added

    def forget(self, max_hosts: int, max_links: int, in_use: Ints) -> tuple[Ints, int]:
        """Drop what is idle, then the least established past the caps; hosts `in_use` stay.

        Returns each old id's new one, and how many hosts and links the caps pushed out.
        """
        idle = self.clock - self.last_seen
        kept_links = idle <= np.where(self.weights > 0, self.steps(IDLE_DAYS), self.steps(1) / 2)
        evicted = _cap(kept_links, self.weights, max_links)
        low, high = pair_ends(self.keys)
        kept_hosts = np.zeros(len(self.hosts), np.bool_)
        kept_hosts[low[kept_links]] = kept_hosts[high[kept_links]] = True
        # Whole steps, so that among hosts seen equally often the older stay: a flood cannot push them out.
        evicted += _cap(kept_hosts, np.ceil(self.presence) - 0.5 * self.outside, max_hosts)
        kept_hosts[in_use] = True
        kept_links &= kept_hosts[low] & kept_hosts[high]
        renumbered = self.hosts.keep(kept_hosts)
        if not kept_links.all():
            self.keys, self.weights = self.keys[kept_links], self.weights[kept_links]
            self.last_seen = self.last_seen[kept_links]
        self.keys = renumber(self.keys, renumbered)
        return renumbered, evicted


def _cap(kept: Bools, worth: Floats, limit: int) -> int:
    """Past the limit, unmark the least worthy down to nine tenths of it, so that this is seldom needed."""
    rows = np.flatnonzero(kept)
    if len(rows) <= limit:
        return 0
    dropped = rows[np.argsort(-worth[rows], kind="stable")[limit * 9 // 10 :]]
    kept[dropped] = False
    return len(dropped)
