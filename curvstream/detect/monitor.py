"""All signals' readings to one score, and one decision that keeps to one false-alert budget."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from curvstream.detect.baseline import Baseline, Judgement
from curvstream.detect.changepoint import OVERSHOOT
from curvstream.detect.seasons import WEEK, Seasons, local_time
from curvstream.detect.watch import Watch
from curvstream.graph.history import DAY
from curvstream.settings import Settings
from curvstream.signals.base import Reading, Signal

REMARKABLE = 0.01
# Shares of the budget. They sum past 1 because spikes, whose tails err on the heavy side, use less than theirs.
_SPIKE_SHARE, _SHIFT_SHARE = 0.5, 0.75


@dataclass(frozen=True)
class Verdict:
    judgements: dict[str, Judgement]
    p: dict[str, float]
    score: float
    threshold: float  # the score that makes a spike
    spike: bool
    shift_onset: float | None  # the start of the first step of a lasting change
    causes: list[str]  # the signals behind a spike or shift
    remarkable: list[str]  # those, and the signals that are remarkable alone, strongest first
    lasting: list[str]  # the signals of the whole network that are remarkable, or have yet to return from a shift


@dataclass
class Monitor:
    seasons: Seasons = field(default_factory=Seasons)
    watches: dict[str, Watch] = field(default_factory=dict)

    def judge(
        self, readings: dict[Signal, Reading], weights: dict[str, float], end: int, activity: float, settings: Settings
    ) -> Verdict:
        """`weights` names the signals that count; the rest only get a tail probability."""
        step, overlap = settings.step_seconds, settings.steps_per_window
        like = self.seasons.like(local_time(end, settings.timezone), activity, step)
        run = max(settings.seconds_per_false_alert / step, 2)
        spike_run, shift_run = run / _SPIKE_SHARE, run / _SHIFT_SHARE / OVERSHOOT
        judgements = {
            signal.name: self.watch(signal.name).judge(signal, reading, like, end - step, overlap, shift_run)
            for signal, reading in readings.items()
        }
        p = {name: judgement.p for name, judgement in judgements.items() if judgement.p is not None}
        shares = {name: weight / sum(weights.values()) for name, weight in weights.items() if name in p}
        # A weighted harmonic mean of tail probabilities is one too, far out, however they depend on each other.
        score = _log_of_sum(share / p[name] for name, share in shares.items())
        spikes = {
            name: share / self.watches[name].habitual(judgements[name]) / spike_run for name, share in shares.items()
        }
        shifts = {name: share * self.watches[name].changepoint.evidence / shift_run for name, share in shares.items()}
        spike, shift = sum(spikes.values()) >= 1, sum(shifts.values()) >= 1
        causes = [name for name in shares if max(spike * spikes[name], shift * shifts[name]) >= 1 / len(shares)]
        remarkable = [name for name in sorted(shares, key=p.__getitem__) if p[name] < REMARKABLE or name in causes]
        wide = [signal.name for signal in readings if signal.name in shares and not signal.singles_out]
        return Verdict(
            judgements,
            p,
            score,
            threshold=float(np.log10(spike_run)) + score - _log_of_sum(part * spike_run for part in spikes.values()),
            spike=spike,
            shift_onset=self.watches[max(shifts, key=shifts.__getitem__)].changepoint.onset if shift else None,
            causes=causes,
            remarkable=remarkable,
            lasting=[name for name in wide if name in remarkable or shifts[name] > 0.1],
        )

    def learn(self, verdict: Verdict, held: list[str], end: int, activity: float, settings: Settings) -> None:
        """Remember a whole window. `held` names the signals that are part of an incident."""
        memory = min(max(6 * WEEK // settings.step_seconds, 400), 2100)
        self.seasons.remember(local_time(end, settings.timezone), activity, memory)
        for name, watch in self.watches.items():
            watch.learn(verdict.judgements.get(name, Judgement()), name in held, len(self.seasons.times))

    def watch(self, name: str) -> Watch:
        if name not in self.watches:
            self.watches[name] = Watch(Baseline.blank(len(self.seasons.times)))
        return self.watches[name]


def settling_windows(settings: Settings, days: float = 2) -> int:
    """How long a change must last to be the new normal."""
    return max(int(days * DAY / settings.step_seconds), 4 + 2 * settings.steps_per_window)


def _log_of_sum(terms: Iterable[float]) -> float:
    return float(np.log10(max(sum(terms), 1)))
