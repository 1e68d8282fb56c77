"""Adds flows up by step and pair of hosts."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from curvstream.compiled import Bools, Floats, Ints, compiled
from curvstream.graph.numbering import AHEAD, Numbering, hashed, prefetch

_NO_PORT = np.iinfo(np.int32).max
# A link's totals fill one cache line. `a` is the name with the lower hash.
_TOTALS = np.dtype(
    {
        "names": ["flows", "first", "last", "bytes", "votes", "port_low", "port_high"],
        "formats": ["2i8", "2f8", "f8", "i8", "i8", "i4", "i4"],
    }
)
_UNSEEN = np.array((0, np.inf, -np.inf, 0, 0, _NO_PORT, 0), _TOTALS)
ROWS_AT_ONCE = 300_000


class Tally:
    """Running totals per step and link, with names as the feed spells them."""

    def __init__(self, step_seconds: int) -> None:
        self._step_seconds = step_seconds
        self._links: list[pl.DataFrame] = []  # the step, site and names of each, in the order of the arrays
        self._numbering, self._totals = Numbering(), np.empty(0, _TOTALS)

    def __len__(self) -> int:
        return len(self._numbering)

    def add(self, flows: pl.DataFrame) -> None:
        """Count a batch of flows."""
        for rows in flows.iter_slices(ROWS_AT_ONCE):
            self._add(rows)

    def take(self, before: float = np.inf) -> pl.DataFrame:
        """Remove and return the totals of the steps before this one. The tally must not be empty."""
        links = pl.concat(self._links, rechunk=True)
        taken = links["step"].to_numpy() < before
        gone, kept = np.flatnonzero(taken), np.flatnonzero(~taken)
        totals = self._totals.take(gone)
        self._totals[: len(kept)] = self._totals.take(kept)
        self._numbering.replace(self._numbering.keys[kept])
        self._links = [detached(links.filter(~taken))]
        columns = {name: totals[name].copy() for name in ("last", "bytes", "votes", "port_low", "port_high")}
        for way, name in enumerate(("ab", "ba")):
            columns |= {f"{field}_{name}": totals[field][:, way].copy() for field in ("flows", "first")}
        return (
            links.filter(taken)
            .hstack(pl.DataFrame(columns))
            .with_columns(
                pl.when(pl.col("flows_ab") > 0).then("first_ab"),
                pl.when(pl.col("flows_ba") > 0).then("first_ba"),
                pl.when(pl.col("port_low") != _NO_PORT).then(pl.col("port_low", "port_high")),
            )
        )

    def _add(self, flows: pl.DataFrame) -> None:
        self._reserve(len(self) + flows.height)
        time = _array(flows, "time", np.float64)
        site = flows["site"].fill_null("") if "site" in flows else pl.Series([""])
        steps, keys, back = _keys(time, self._step_seconds, *map(hashed, (flows["src"], flows["dst"], site)))
        numbers, founders = self._numbering.add(keys)
        self._totals[len(self) - len(founders) : len(self)] = _UNSEEN
        src_port, dst_port = (_array(flows, name, np.int32) for name in ("src_port", "dst_port"))
        opened, known = _array(flows, "src_opened", np.bool_), _is_known(flows, "src_opened")
        ports, votes = _services(src_port, dst_port, opened, known)
        _count(self._totals, numbers, back, time, _array(flows, "bytes", np.int64), ports, votes)
        if len(founders):
            source, target = detached(flows.select("src", "dst")[founders])
            turned = pl.Series(back[founders] == 1)
            a, b = target.zip_with(turned, source), source.zip_with(turned, target)
            site = site[founders] + "" if "site" in flows else site.new_from_index(0, len(founders))
            self._links.append(pl.DataFrame({"step": steps[founders], "site": site, "a": a, "b": b}))

    def _reserve(self, links: int) -> None:
        if links > len(self._totals):
            room, totals = 1 << links.bit_length(), self._totals[: len(self)]
            spare = np.empty((room + 1) * _TOTALS.itemsize, np.uint8)
            self._totals = spare[-spare.ctypes.data % _TOTALS.itemsize :][: room * _TOTALS.itemsize].view(_TOTALS)
            self._totals[: len(totals)] = totals


def detached(links: pl.DataFrame) -> pl.DataFrame:
    """Adding nothing copies names out of the text that they were picked from, which they would keep alive."""
    return pl.DataFrame([column + "" if column.dtype == pl.String else column for column in links])


def _array(flows: pl.DataFrame, name: str, kind: type) -> NDArray[Any]:
    """A column, with 0 where it has no value."""
    if name in flows:
        array = (flows[name].fill_null(kind(0).item()) if flows[name].has_nulls() else flows[name]).to_numpy()
    else:
        array = np.zeros(flows.height, kind)
    array.flags.writeable = False  # or each mix of views and copies would be compiled anew
    return array


def _is_known(flows: pl.DataFrame, name: str) -> Bools:
    if name in flows and flows[name].has_nulls():
        return flows[name].is_not_null().to_numpy()
    return np.full(flows.height, name in flows)


@compiled
def _keys(time: Floats, step_seconds: int, src: Ints, dst: Ints, site: Ints) -> tuple[Ints, Ints, Ints]:
    """From hashed names, each flow's step, its link's key, and its way: 0 from a to b, and 1 back."""
    steps, keys, way = np.empty(len(time), np.int64), np.empty(len(time), np.int64), np.empty(len(time), np.uint8)
    for row in range(len(time)):
        steps[row], way[row] = np.floor(time[row] / step_seconds), src[row] > dst[row]
        pair = min(src[row], dst[row]) * 0x5851F42D4C957F2D + max(src[row], dst[row])
        keys[row] = pair + steps[row] * 0x2545F4914F6CDD1D + site[min(row, len(site) - 1)]
    return steps, keys, way


@compiled
def _services(src_port: Ints, dst_port: Ints, opened: Bools, known: Bools) -> tuple[Ints, Ints]:
    """Each flow's service port, and 1 if its source began the conversation, -1 if its destination did, or 0."""
    ports, votes = np.empty(len(known), np.int32), np.empty(len(known), np.int8)
    for row in range(len(known)):
        src, dst = src_port[row] or _NO_PORT, dst_port[row] or _NO_PORT
        if known[row]:
            ports[row], votes[row] = (dst, 1) if opened[row] else (src, -1)
        else:
            # The server has the lower class of port: well known, then registered, then ephemeral, opaque or missing.
            lead = (src >= 1024) + (src >= 32768) - (dst >= 1024) - (dst >= 32768)
            ports[row], votes[row] = min(src, dst), (lead > 0) - (lead < 0)
    return ports, votes


@compiled
def _count(totals: NDArray[Any], numbers: Ints, way: Ints, time: Floats, octets: Ints, port: Ints, vote: Ints) -> None:
    """Add each flow to its link's totals."""
    for row in range(len(numbers)):
        prefetch(totals, numbers[min(row + AHEAD, len(numbers) - 1)])
        link = totals[numbers[row]]
        link["flows"][way[row]] += 1
        link["first"][way[row]] = min(link["first"][way[row]], time[row])
        link["last"] = max(link["last"], time[row])
        link["bytes"] += octets[row]
        link["votes"] += vote[row] * (1 - 2 * way[row])
        link["port_low"] = min(link["port_low"], port[row])
        link["port_high"] = max(link["port_high"], port[row] * (port[row] != _NO_PORT))
