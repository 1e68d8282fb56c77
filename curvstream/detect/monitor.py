"""All signals' readings to one score, and one decision that keeps to one false-alert budget."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from curvstream.compiled import Floats
from curvstream.detect.baseline import DAY, WEEK, Baseline, Judgement, Seasons, local_time
from curvstream.detect.changepoint import OVERSHOOT, Changepoint
from curvstream.settings import Settings
from curvstream.signals.base import Reading, Signal

REMARKABLE = 0.01
_SPIKE_SHARE = 0.25  # of the budget; shifts have the rest
_OUTLIER = 1e-3
_HABIT = 0.025  # the share of windows past which a signal's outliers are its habit, and no longer events


@dataclass(frozen=True)
class Verdict:
    p: dict[str, float]
    score: float
    threshold: float  # the score that makes a spike
    spike: bool
    shift_onset: float | None  # the start of the first step of a lasting change
    causes: list[str]  # the signals behind a spike or shift, strongest first
    remarkable: list[str]  # the signals that are remarkable alone
    unsettled: list[str]  # those, and the ones that have not yet returned from a shift


@dataclass
class Watch:
    """What is kept for one signal."""

    baseline: Baseline = field(default_factory=Baseline)
    changepoint: Changepoint = field(default_factory=Changepoint)
    surprises: Floats = field(default_factory=lambda: np.empty(0))  # -log p of the windows that start something
    evidence: float = 0.0
    held: int = 0  # windows in a row in an incident

    def habitual(self, p: float) -> float:
        """`p`, or the chance of such an outlier by the signal's own record of them, if they are its habit."""
        excess = self.surprises[self.surprises > -np.log(_OUTLIER)] + np.log(_OUTLIER)
        if p > _OUTLIER or len(excess) < max(5, _HABIT * len(self.surprises)):
            return p
        decay = excess.mean() * (1 + 2 / len(excess))
        return max(p, float(len(excess) / len(self.surprises) * (p / _OUTLIER) ** (1 / decay)))


@dataclass
class Monitor:
    seasons: Seasons = field(default_factory=Seasons)
    watches: dict[str, Watch] = field(default_factory=dict)

    def judge(
        self, readings: dict[Signal, Reading], weights: dict[str, float], end: int, activity: float, settings: Settings
    ) -> tuple[Verdict, dict[str, Judgement]]:
        """`weights` names the signals that count; the rest only get a tail probability."""
        step, overlap = settings.step_seconds, settings.steps_per_window
        like = self.seasons.like(local_time(end, settings.timezone), activity, step)
        run = max(settings.seconds_per_false_alert / step, 2)
        needed = run / (1 - _SPIKE_SHARE) / OVERSHOOT
        judgements, p = {}, {}
        for signal, reading in readings.items():
            watch = self._watch(signal.name)
            if reading.restart:
                self.accept(signal.name)
            if reading.statistic is not None:
                judgement = judgements[signal.name] = watch.baseline.judge(
                    reading.statistic, reading.noise, like, not signal.singles_out, signal.two_sided
                )
                if judgement.p is not None:
                    p[signal.name] = judgement.p
                    chains, ceiling = overlap if signal.needs_whole else 1, 10 * needed / signal.weight
                    watch.evidence = watch.changepoint.update(
                        judgement.rank, end - step, chains, signal.two_sided, ceiling
                    )
        counted = {name: weight for name, weight in weights.items() if name in p}
        shares = {name: weight / sum(weights.values()) for name, weight in counted.items()}
        # The weighted harmonic mean of tail probabilities is itself one, in its tail, however they depend on each other.
        score = _log_of_sum(share / p[name] for name, share in shares.items())
        spikes = {
            name: share / self.watches[name].habitual(p[name]) * _SPIKE_SHARE / run for name, share in shares.items()
        }
        shifts = {name: share * self.watches[name].evidence / needed for name, share in shares.items()}
        spike, shift = sum(spikes.values()) >= 1, sum(shifts.values()) >= 1
        strength = {name: max(spike * spikes[name], shift * shifts[name]) for name in shares}
        causes = [
            name for name in sorted(shares, key=lambda name: -strength[name]) if strength[name] >= 1 / len(shares)
        ]
        remarkable = [name for name in sorted(shares, key=p.__getitem__) if p[name] < REMARKABLE or name in causes]
        onset = self.watches[max(shifts, key=shifts.__getitem__)].changepoint.onset if shift else None
        threshold = np.log10(run / _SPIKE_SHARE)
        threshold += score - _log_of_sum(part * run / _SPIKE_SHARE for part in spikes.values())
        unsettled = [name for name in shares if name in remarkable or shifts[name] > 0.1]
        return Verdict(p, score, float(threshold), spike, onset, causes, remarkable, unsettled), judgements

    def learn(
        self,
        judgements: dict[str, Judgement],
        held: Iterable[str],
        end: int,
        activity: float,
        settings: Settings,
    ) -> None:
        """Remember a whole window. `held` names the signals that are part of an incident."""
        memory = int(np.clip(6 * WEEK / settings.step_seconds, 400, 2100))
        self.seasons.remember(local_time(end, settings.timezone), activity, memory)
        for name, watch in self.watches.items():
            watch.held = watch.held + 1 if name in held else 0
            judgement = judgements.get(name, Judgement())
            watch.baseline.remember(judgement, watch.held, len(self.seasons.times))
            if judgement.p is not None and watch.held <= 1:
                watch.surprises = np.append(watch.surprises[-memory:], -np.log(judgement.p))

    def accept(self, name: str, windows: int = 0) -> None:
        """Make a signal's last `windows` readings its new normal."""
        watch = self._watch(name)
        watch.baseline.restart(windows)
        watch.changepoint.reset()
        watch.held, watch.evidence = 0, 0.0

    def forget_shifts(self) -> None:
        """Drop the evidence gathered so far, which must raise no alert later."""
        for watch in self.watches.values():
            watch.changepoint.reset()

    def _watch(self, name: str) -> Watch:
        if name not in self.watches:
            self.watches[name] = Watch(Baseline(*np.full((4, len(self.seasons.times)), np.nan)))
        return self.watches[name]


def settling_windows(settings: Settings, days: float = 2) -> int:
    """How long a change must last to be the new normal."""
    return max(int(days * DAY / settings.step_seconds), 4 + 2 * settings.steps_per_window)


def _log_of_sum(terms: Iterable[float]) -> float:
    return float(np.log10(max(sum(terms), 1)))
