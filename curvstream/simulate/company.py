"""A made-up company's ordinary traffic, hour by hour, with the harmless surprises that real networks have.

Teams sit on a line of offices. Each has a file server and a printer, and shares small project servers mostly with the
teams nearby: that is the network's latent geometry. Harmless: shifts, weekends, a holiday, a nightly backup, a weekly
patch push, an administrator's visits, laptops that change address, and an endless tail of outside sites.
"""

from ipaddress import IPv4Address

import numpy as np
import polars as pl

from curvstream.compiled import Floats, Ints

HOUR = 3600
START = 1_772_409_600  # Monday 2 March 2026, 00:00 UTC
HOLIDAY = 18
_INSIDE, _OUTSIDE = int(IPv4Address("10.20.0.0")), int(IPv4Address("198.18.0.0"))

Rows = Ints  # source, destination, port, bytes


class Company:
    """Hosts are their IPv4 addresses as numbers."""

    def __init__(self, seed: int, teams: int = 16) -> None:
        rng = self.rng = np.random.default_rng(seed)
        sizes = rng.integers(14, 34, teams)
        self.team = np.repeat(np.arange(teams), sizes)
        self.seats = _INSIDE + 256 * (10 + self.team) + np.concatenate([10 + np.arange(size) for size in sizes])
        self.leases = 60 + np.zeros(teams, int)
        self.arrives = rng.normal(8.5, 0.8, len(self.seats))
        self.left_on = rng.random(len(self.seats)) < 0.35
        self.files, self.printers = (_INSIDE + 256 * (10 + np.arange(teams)) + last for last in (2, 3))
        self.directory = _INSIDE + np.array([10, 11, 12])
        self.mail, self.web, self.backup, self.patcher, self.admin, self.recorder = range(_INSIDE + 20, _INSIDE + 26)
        self.projects = _INSIDE + 256 + 10 + np.arange(8 * teams)
        self.cameras = _INSIDE + 512 + 10 + np.arange(12)
        self.servers = np.concatenate([self.files, self.directory, [self.mail, self.web], self.projects])
        self.office = rng.permutation(teams) / teams
        self.project_office = rng.random(len(self.projects))
        self.ring = False  # whether the line's two ends are joined

    def flows(self, src: Ints | int, dst: Ints | int, port: int, size: float = 2e4) -> Rows:
        src, dst = np.broadcast_arrays(np.atleast_1d(src), dst)
        return np.column_stack(
            [src, dst, np.full(len(src), port), self.rng.lognormal(np.log(size), 1, len(src))]
        ).astype(int)

    def outside(self, sites: Ints) -> Ints:
        return _OUTSIDE + sites % (1 << 17)

    def hour(self, hour: int) -> list[Rows]:
        rng, (day, clock) = self.rng, divmod(hour, 24)
        if clock == 0:
            self._renew_leases()
            self.in_today = rng.random(len(self.seats)) < (0.9 if day % 7 < 5 and day != HOLIDAY else 0.04)
        working = self.in_today & (self.arrives < clock + 1) & (clock < self.arrives + 8.5)

        def some(busy: float, idle: float = 0) -> Ints:
            return np.repeat(np.arange(len(self.seats)), rng.poisson(np.where(working, busy, idle * self.left_on)))

        logons, shares, prints, mail, web, work = (
            some(1.2, 0.8),
            some(1.5, 0.8),
            some(0.5),
            some(1),
            some(1.2),
            some(2.5, 1),
        )
        visitors = self.outside(90_000 + rng.integers(20_000, size=rng.poisson(8)))
        rows = [
            self.flows(self.seats[logons], rng.choice(self.directory, len(logons)), 88, 3e3),
            self.flows(self.seats[shares], self.files[self.team[shares]], 445, 3e5),
            self.flows(self.seats[prints], self.printers[self.team[prints]], 631, 1e5),
            self.flows(self.seats[mail], self.mail, 993),
            self.flows(self.seats[web], self.outside(rng.pareto(0.45, len(web)).clip(0, 80_000).astype(int)), 443, 1e5),
            self.flows(self.seats[work], self._project(self.team[work]), 443),
            self.flows(self.cameras, self.recorder, 554, 2e7),
            self.flows(visitors, self.web, 443),
            self.flows(self.admin, rng.choice(self.seats, rng.poisson(2 * working.mean())), 5900, 1e6),
        ]
        if clock == 2:
            rows.append(self.flows(self.backup, self.servers, 22, 5e7))
        if clock == 20 and day % 7 == 2:
            rows.append(self.flows(self.patcher, self.seats, 5985, 5e6))
        return rows

    def _project(self, teams: Ints) -> Ints:
        apart: Floats = np.abs(self.office[:, None] - self.project_office)
        if self.ring:
            apart = np.minimum(apart, 1 - apart)
        odds = np.exp(-6 * apart).cumsum(1)
        drawn = self.rng.random(len(teams)) * odds[teams, -1]
        return np.asarray(self.projects[(odds[teams] < drawn[:, None]).sum(1)])

    def _renew_leases(self) -> None:
        for seat in np.flatnonzero(self.rng.random(len(self.seats)) < 0.005):
            team = self.team[seat]
            self.seats[seat] += self.leases[team] - self.seats[seat] % 256
            self.leases[team] = 60 + (self.leases[team] - 59) % 190


def dotted(addresses: pl.Expr) -> pl.Expr:
    return pl.format("{}.{}.{}.{}", *(addresses // (1 << shift) % 256 for shift in (24, 16, 8, 0)))
