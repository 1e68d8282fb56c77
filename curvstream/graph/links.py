"""One step's links as arrays of host ids, each pointing from the host that began the conversation."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from curvstream.compiled import Bools, Ints
from curvstream.graph.history import History
from curvstream.graph.pairs import locate, pair_ends, pair_keys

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
    keys = keys[order]
    new = ~locate(keys, history.keys)[1]
    # All else is worked out in the summary's order, since sorting a column costs more than anything done with it.
    ab, ba, votes = (summary[name].to_numpy() for name in ("flows_ab", "flows_ba", "votes"))
    lead = np.where(votes != 0, votes, np.sign(ab) - np.sign(ba))
    forward = lead > 0
    if (unsure := lead == 0).any():
        unsorted_new = np.empty_like(new)
        unsorted_new[order] = new
        head_start = (summary["first_ba"] - summary["first_ab"]).to_numpy()
        forward |= unsure & (_guess_lead(a, b, unsorted_new, head_start, history) >= 0)
    low, high = (summary[name].fill_null(NO_PORT).to_numpy() for name in ("port_low", "port_high"))
    src, (lower, higher) = np.where(forward, a, b).astype(np.int32)[order], pair_ends(keys)
    return Links(
        src=src.astype(np.int64),
        dst=lower + higher - src,
        flows=np.maximum(np.where(forward, ab, ba), 1)[order],
        bytes=summary["bytes"].to_numpy()[order],
        port=np.where(low == high, low, NO_PORT)[order],
        new=new,
    )


def _guess_lead(a: Ints, b: Ints, new: Bools, head_start: Ints, history: History) -> Ints:
    """Positive where `a` is the likelier initiator of a link with records both ways and no telling port.

    On a new link it is who spoke first or, in the same tick, who has more new links for its size: a scanner, not its
    victims. An old link may have begun in an earlier step, so there it is the host with fewer peers: the client.
    """
    size = len(history.hosts)
    peers = history.usual_peers()
    restless = (np.bincount(a[new], minlength=size) + np.bincount(b[new], minlength=size)) / (peers + 5)
    lead: Ints = np.where(new, np.where(head_start != 0, head_start, restless[a] - restless[b]), peers[b] - peers[a])
    return lead
