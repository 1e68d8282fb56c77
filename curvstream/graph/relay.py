"""The clocks of partitions whose flows come as summaries from other processes.

Silence cannot mean idleness there: the worker may have died with flows waiting. So every partition is waited for,
and an idle one keeps saying so. It then borrows the clock that the others had while it was known to be empty.
"""

import math
from dataclasses import dataclass, field

_REMEMBERED = 8


@dataclass(frozen=True)
class Stamp:
    """What a worker says of a partition, beside its summary."""

    partitions: int  # in the whole feed, named by their numbers
    at: float  # by the wall clock: when the flows had been read, or since when none have come
    idle: bool


@dataclass
class Relay:
    clocks: list[list[float]] = field(default_factory=list)  # the last few stamps' times, each with the clock then
    clock: float = -math.inf


def relay(relays: dict[str, Relay], partition: str, clock: float, stamp: Stamp) -> None:
    """Note a partition's stamp, and the clock that its own records give."""
    relays |= {str(number): Relay() for number in range(len(relays), stamp.partitions)}
    own = relays.setdefault(partition, Relay())
    if stamp.idle:
        earlier = ([then for at, then in other.clocks if at <= stamp.at] for other in relays.values())
        clock = max([clock, *(clocks[-1] for clocks in earlier if clocks)])
    else:
        own.clocks = [*own.clocks, [stamp.at, clock]][-_REMEMBERED:]
    own.clock = clock
