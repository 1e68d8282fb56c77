"""One step's links as arrays of host ids, each pointing from the host that began the conversation."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from curvstream.compiled import Bools, Ints
from curvstream.graph.history import History
from curvstream.graph.pairs import pair_keys

NO_PORT = -1


@dataclass(frozen=True)
class Links:
    """In the order of their keys."""

    src: Ints
    dst: Ints
    flows: Ints  # from src to dst
    bytes: Ints
    port: Ints  # the service port, where the link used just one
    new: Bools  # not in the history

    def __len__(self) -> int:
        return len(self.src)

    def __getitem__(self, rows: Bools | Ints) -> "Links":
        return Links(*(values[rows] for values in vars(self).values()))


def links_of(summary: pl.DataFrame, history: History) -> Links:
    """The links in a step's summary. Their hosts join the history's table."""
    names = pl.concat([summary["a"], summary["b"]])
    site = summary["site"]
    if (site != "").any():
        names = pl.concat([(site + "/").replace("/", "")] * 2) + names
    a, b = np.split(history.hosts.identify(names), 2)
    keys = pair_keys(a, b)
    order = np.argsort(keys)
    a, b, new = a[order], b[order], ~history.find(keys[order])[1]
    ab, ba, size, votes, first_ab, first_ba, low, high = (
        summary[name].to_numpy()[order]
        for name in ("flows_ab", "flows_ba", "bytes", "votes", "first_ab", "first_ba", "port_low", "port_high")
    )
    lead = np.where(votes != 0, np.sign(votes), np.sign(ab) - np.sign(ba)).astype(np.float64)
    if (unsure := lead == 0).any():
        lead[unsure] = _guess_lead(a, b, new, first_ba - first_ab, history)[unsure]
    forward = lead >= 0
    return Links(
        src=np.where(forward, a, b),
        dst=np.where(forward, b, a),
        flows=np.maximum(np.where(forward, ab, ba), 1),
        bytes=size,
        port=np.where(low == high, low, NO_PORT).astype(np.int32),
        new=new,
    )


def _guess_lead(a: Ints, b: Ints, new: Bools, head_start: Ints, history: History) -> Ints:
    """Positive where `a` is the likelier initiator of a link with records both ways and no telling port.

    On a new link it is who spoke first or, in the same tick, who has more new links for its size: a scanner, not its
    victims. An old link may have begun in an earlier step, so there it is the host with fewer peers: the client.
    """
    size = len(history.hosts)
    peers = history.degree / np.maximum(history.seen, 1)
    restless = (np.bincount(a[new], minlength=size) + np.bincount(b[new], minlength=size)) / (peers + 5)
    lead: Ints = np.where(new, np.where(head_start != 0, head_start, restless[a] - restless[b]), peers[b] - peers[a])
    return lead
