"""The made-up company under attack: its flow log, and the truth about it."""

from collections.abc import Callable
from dataclasses import dataclass
from ipaddress import IPv4Address

import numpy as np
import polars as pl

from curvstream.compiled import Ints
from curvstream.simulate.company import HOUR, START, Company, Rows, dotted

QUIET_DAYS = 9
_OUTAGE = (24 * 8 + 14.4, 24 * 8 + 17.7)  # hours in which the feed is down


@dataclass(frozen=True)
class Attack:
    hours: int
    culprits: Ints
    flows: Callable[[], Rows]  # of one hour


def exfiltration(company: Company) -> Attack:
    """A workstation uploads gigabytes to a site that nobody has used, in a handful of flows."""
    seat = company.rng.choice(company.seats, 1)
    return Attack(3, seat, lambda: company.flows(seat, company.outside(np.full(4, 120_000)), 443, 8e8))


def password_spray(company: Company) -> Attack:
    """A device that was just plugged in tries passwords on the directory and the file servers."""
    device, targets = company.seats[:1] // 256 * 256 + 253, np.concatenate([company.directory, company.files])
    return Attack(2, device, lambda: company.flows(device, np.repeat(targets, 40), 445, 1e3))


def ransomware(company: Company) -> Attack:
    """A workstation walks through every team's file server."""
    seat = company.rng.choice(company.seats, 1)
    return Attack(2, seat, lambda: company.flows(seat, np.repeat(company.files, 2), 445, 2e6))


def camera_pivot(company: Company) -> Attack:
    """A camera, which has only ever talked to its recorder, tries three workstations an hour."""
    camera = company.rng.choice(company.cameras, 1)
    return Attack(6, camera, lambda: company.flows(camera, company.rng.choice(company.seats, 3), 3389))


def denial_of_service(company: Company) -> Attack:
    """Thousands of outside hosts hit the public web server, which is the host to name."""
    sources = company.outside(100_000 + company.rng.permutation(30_000)[:3000])
    return Attack(1, np.array([company.web]), lambda: company.flows(sources, company.web, 443, 200))


def bridged_sites(company: Company) -> Attack:
    """A tunnel joins the two farthest offices. No host does a new kind of thing; the line becomes a ring."""

    def flows() -> Rows:
        company.ring = True
        return np.empty((0, 4), int)

    ends = np.flatnonzero(np.abs(company.office - 0.5) >= 0.25)
    return Attack(30, company.seats[np.isin(company.team, ends)], flows)


ATTACKS = (exfiltration, camera_pivot, bridged_sites, password_spray, denial_of_service, ransomware)


def simulate_enterprise(
    seed: int = 1, days: int = 28, quiet_days: int = QUIET_DAYS
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Flows in time order, and labels. After the quiet days an attack starts every third day, in office hours."""
    company, frames, labels = Company(seed), [], []
    first_days = range(quiet_days, days - 1, 3)
    plan = {24 * day + 10 + turn % 4: ATTACKS[turn % len(ATTACKS)] for turn, day in enumerate(first_days)}
    attack, ends = None, 0
    for hour in range(24 * days):
        if hour in plan:
            attack = plan[hour](company)
            ends = hour + attack.hours
            hosts = " ".join(str(IPv4Address(int(host))) for host in attack.culprits)
            labels.append((START + hour * HOUR, START + ends * HOUR, plan[hour].__name__, hosts))
        company.ring = False
        extra = [attack.flows()] if attack and hour < ends else []
        rows = np.vstack([*extra, *company.hour(hour)])
        frames.append(np.column_stack([START + hour * HOUR + company.rng.integers(HOUR, size=len(rows)), rows]))
    flows = (
        pl.DataFrame(np.vstack(frames), schema=["time", "src", "dst", "dst_port", "bytes"], orient="row")
        .filter(~pl.col("time").is_between(START + _OUTAGE[0] * HOUR, START + _OUTAGE[1] * HOUR))
        .sort("time", maintain_order=True)
        .with_columns(src=dotted(pl.col("src")), dst=dotted(pl.col("dst")))
    )
    schema = {"start": pl.Int64, "end": pl.Int64, "kind": pl.String, "hosts": pl.String}
    return flows, pl.DataFrame(labels, schema=schema, orient="row")
