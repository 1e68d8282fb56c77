"""What every signal is: a window in, a number and its evidence out."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from curvstream.compiled import Bools, Ints
from curvstream.graph.window import Window
from curvstream.signals.novelty import Novelty
from curvstream.signals.survey import Survey

MOST_BLAMED = 200


@dataclass(frozen=True)
class Scene:
    """A window, and the two analyses of it that signals share."""

    window: Window
    novelty: Novelty
    survey: Survey


@dataclass(frozen=True)
class Evidence:
    sentence: str
    hosts: dict[int, str] = field(default_factory=dict)  # host id to reason, most to blame first
    links: Ints = field(default_factory=lambda: np.empty(0, np.int64))  # rows of the window's links, best first


@dataclass(frozen=True)
class Reading:
    value: float  # as reported
    statistic: float | None  # as compared with the baseline; None where this window cannot be compared
    noise: float  # the least that the statistic varies by chance
    explain: Callable[[], Evidence]  # called only for an incident
    subject: int | None = None  # the serial number of the host that is singled out
    restart: bool = False  # earlier statistics are on another footing


class Signal:
    """A subclass is a dataclass whose fields are its whole state."""

    name: ClassVar[str]
    weight: ClassVar[float]  # its share of the score and of the false-alert budget
    singles_out: ClassVar[bool] = False  # it reports the most unusual host, and learns habits host by host
    two_sided: ClassVar[bool] = False  # a fall matters too
    needs_whole: ClassVar[bool] = False  # missing data can fake it, so it does not judge a partial window

    def measure(self, scene: Scene) -> Reading | None:
        """This window's reading, or None if there is nothing to read. Changes no state."""
        raise NotImplementedError

    def learn(self, scene: Scene, blamed: Bools) -> None:
        """Take in a whole window. `blamed` marks the hosts of an incident, whose behaviour must not become normal."""


def steadied(count: float) -> float:
    """A count on a scale with noise near 1: a square root while it is small, a logarithm once bursts dominate."""
    return float(8 * np.arcsinh(np.sqrt(count / 16)))


def plural(count: float | np.integer, noun: str) -> str:
    return f"{count:,.0f} {noun}" + ("" if round(count) == 1 else "s")
