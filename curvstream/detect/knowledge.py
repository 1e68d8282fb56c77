"""What the operator has said: which hosts are inside, what is suppressed, and when work is planned."""

from contextlib import suppress
from ipaddress import ip_network

import numpy as np
import polars as pl

from curvstream.compiled import Bools
from curvstream.graph.history import History
from curvstream.graph.links import Links
from curvstream.graph.names import normalise, within
from curvstream.settings import Settings
from curvstream.settings.detection import Maintenance, Suppression, seconds


def mark_outside(history: History, settings: Settings, first: int = 0) -> None:
    """Fill the history's `outside` column from host id `first` on. A name that is no address counts as inside."""
    history.outside[first:] = False
    if settings.inside and first < len(history.hosts):
        names = _without_site(pl.Series(history.hosts.names[first:]))
        everywhere = (ip_network("0.0.0.0/0"), ip_network("::/0"))
        history.outside[first:] = (within(names, everywhere) & ~within(names, settings.inside)).to_numpy()


def suppressions(settings: Settings, start: float) -> list[Suppression]:
    """Those that have not expired when a step starts."""
    return [rule for rule in settings.suppress if rule.until is None or start < seconds(rule.until, settings.timezone)]


def planned_work(settings: Settings, start: float, end: float) -> list[Maintenance]:
    """The maintenance periods that overlap a window."""
    zone = settings.timezone
    return [
        work for work in settings.maintenance if seconds(work.start, zone) < end and start < seconds(work.end, zone)
    ]


def matching(rules: list[Suppression], links: Links, history: History) -> list[Bools]:
    """For each rule, the links that it names. Host and peer may be either end."""
    if not rules:
        return []
    hosts, ends = np.unique(np.concatenate([links.src, links.dst]), return_inverse=True)
    names = pl.Series([history.hosts.names[host] for host in hosts.tolist()], dtype=pl.String)
    bare, (src, dst), found = _without_site(names), np.split(ends, 2), []
    for rule in rules:
        host, peer = (_named(wanted, names, bare) for wanted in (rule.host, rule.peer))
        on_port = rule.port is None or links.port == rule.port
        found.append((host[src] & peer[dst] | host[dst] & peer[src]) & on_port)
    return found


def _named(wanted: str | None, names: pl.Series, bare: pl.Series) -> Bools:
    if wanted is None:
        return np.ones(len(names), np.bool_)
    spelled = normalise(pl.Series([wanted]))[0]
    found = (names == wanted) | (bare == spelled)
    with suppress(ValueError):
        found |= within(bare, [ip_network(spelled, strict=False)])
    return np.asarray(found.to_numpy())


def _without_site(names: pl.Series) -> pl.Series:
    return names.str.replace(r"^[^/]*/(.*[^0-9].*)$", "$1")
