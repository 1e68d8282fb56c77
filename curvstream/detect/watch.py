"""All that is kept for one signal: its baseline, its search for a shift, and its record of outliers."""

from dataclasses import dataclass, field

import numpy as np

from curvstream.compiled import Floats
from curvstream.detect.baseline import Baseline, Judgement
from curvstream.detect.changepoint import Changepoint
from curvstream.detect.seasons import Precedents
from curvstream.signals.base import Reading, Signal

_OUTLIER = 1e-3
_STRAIN_WINDOWS = 200
_STRAINED = 0.3
_HABIT = 0.025  # the share of windows past which a signal's outliers are its habit, and no longer events


@dataclass
class Watch:
    baseline: Baseline
    changepoint: Changepoint = field(default_factory=Changepoint)
    tails: Floats = field(default_factory=lambda: np.empty(0))  # past tail probabilities; an incident gives its first
    held: int = 0  # windows in a row in an incident
    strain: float = 0.0  # the fading share of windows in an incident
    subject: int | None = None  # the host that the last reading was about
    repeated: bool = False  # the one before was about the same host

    def judge(
        self, signal: Signal, reading: Reading, like: Precedents, start: int, overlap: int, needed: float
    ) -> Judgement:
        """Place a reading, and add it to the evidence of a shift."""
        if reading.restart:
            self.start_over()
        if reading.statistic is None:
            return Judgement()
        self.repeated, self.subject = reading.subject is not None and reading.subject == self.subject, reading.subject
        if signal.singles_out:
            judgement = self.baseline.judge_peak(reading.statistic, reading.noise)
            if not self.repeated:
                self.changepoint.reset()  # several hosts, each a little unusual once, are no shift
        else:
            judgement = self.baseline.judge(reading.statistic, reading.noise, like, signal.two_sided)
        if judgement.p is not None:
            chains = overlap if signal.needs_whole else 1
            worth = self.baseline.independence(chains, signal.two_sided)
            self.changepoint.update(
                judgement.score, start, chains, signal.two_sided, worth, 10 * needed / signal.weight
            )
        return judgement

    def habitual(self, judgement: Judgement) -> float:
        """Its `p`, or the chance of such an outlier by the signal's own record of them, if they are its habit."""
        p = judgement.p or 1.0
        if judgement.fitted > _OUTLIER:
            return p
        excess = np.log(_OUTLIER / self.tails[self.tails < _OUTLIER])
        if len(excess) < max(5, _HABIT * len(self.tails)):
            return p
        decay = excess.mean() * (1 + 2 / len(excess))
        return max(p, float(len(excess) / len(self.tails) * (judgement.fitted / _OUTLIER) ** (1 / decay)))

    def learn(self, judgement: Judgement, in_incident: bool, windows: int) -> None:
        self.held = self.held + 1 if in_incident else 0
        # A signal that is in one incident after another has a wrong baseline, and can only mend it by learning.
        self.strain += (in_incident - self.strain) / _STRAIN_WINDOWS
        in_incident &= self.strain < _STRAINED or self.subject is not None
        if in_incident and self.held == 1:
            self.baseline.take_back()
        # One host that stays the most unusual for days is one peak, not hundreds.
        self.baseline.remember(judgement, not in_incident and not (self.repeated and windows > 30), windows)
        if judgement.p is not None and self.held <= 1 and not self.repeated:
            self.tails = np.append(self.tails[-windows:], judgement.fitted)

    def start_over(self) -> None:
        """Earlier readings are on another footing."""
        vars(self).update(vars(Watch(Baseline.blank(self.baseline.table.shape[1]))))

    def accept(self) -> None:
        """Make the incident's readings the new normal."""
        self.baseline.restart(self.held)
        self.changepoint.reset()
        self.held = 0
