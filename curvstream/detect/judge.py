"""One window through the signals, the monitor and the incidents; then what each of them learns from it."""

from dataclasses import dataclass, field, replace

import numpy as np

from curvstream.compiled import Bools
from curvstream.detect import knowledge
from curvstream.detect.finding import gather
from curvstream.detect.incidents import Incidents
from curvstream.detect.monitor import Monitor, Verdict, settling_windows
from curvstream.detect.picture import picture
from curvstream.detect.results import Record, Results
from curvstream.detect.routines import Routines, has_familiar_sweep, learn_sweeps
from curvstream.detect.seasons import local_time
from curvstream.graph.window import Window
from curvstream.settings import Settings
from curvstream.signals.base import Reading, Scene, Signal
from curvstream.signals.catalog import Signals
from curvstream.signals.landmarks import Surveyor
from curvstream.signals.novelty import judge_links, learn_links
from curvstream.signals.survey import Survey

_ALWAYS_REPORTED = ("curvature", "edge_density", "triangle_density")
_CLEAR = 1e-3
_HOST_SETTLING_DAYS = 14
_REPEATS = 2  # a host's conduct is learned from its second incident on


@dataclass
class Judge:
    surveyor: Surveyor = field(default_factory=Surveyor)
    signals: Signals = field(default_factory=Signals)
    monitor: Monitor = field(default_factory=Monitor)
    incidents: Incidents = field(default_factory=Incidents)
    routines: Routines = field(default_factory=Routines)

    def judge(
        self, window: Window, end: int, settings: Settings, results: Results, *, whole: bool, warm: bool, learn: bool
    ) -> Record:
        """Add the window's alerts and incident events to the results, and return its part of the window's record."""
        window = self._overlook_routines(window, local_time(end, settings.timezone))
        typical = whole and not has_familiar_sweep(window)
        may_renew = typical and learn and not self.incidents.active
        survey = self.surveyor.survey(window, settings, may_renew)
        scene = Scene(window, judge_links(window), survey)
        signals = [s for s in self.signals if s.name in (*(settings.signals or [s.name]), *_ALWAYS_REPORTED)]
        readings = {signal: reading for signal in signals if (reading := signal.measure(scene))}
        compared = {signal: reading for signal, reading in readings.items() if typical or not signal.needs_whole}
        verdict = self.monitor.judge(compared, self._weights(end, settings), end, window.activity, settings)

        muted = any(work.mute for work in knowledge.planned_work(settings, end - settings.window, end))
        blamed = np.zeros(window.size, np.bool_)
        held: list[str] = []
        if warm and not muted:
            blamed, held = self._follow(scene, readings, verdict, end, settings, results)
        else:
            for watch in self.monitor.watches.values():
                watch.changepoint.reset()  # or it would alert later
        if learn:
            if whole:
                self.monitor.learn(verdict, held, end, window.activity, settings)
            if typical:
                self.surveyor.learn(survey, window.history, bool(held))
            for signal in signals:
                signal.learn(scene, blamed)
            learn_sweeps(window, blamed)
            learn_links(window, scene.novelty, blamed)
            window.history.learn(window.links.src, window.links.dst, ~blamed[window.links.src])
        if warm:
            self._settle(end, settings, results)
        values = {s.name: {"value": reading.value, "p": verdict.p.get(s.name)} for s, reading in readings.items()}
        return self._record(survey, values, verdict if warm else None)

    def unscored(self) -> Record:
        """The same part of the record of a window with no traffic."""
        return self._record(Survey("no traffic"), {}, None)

    def start_over(self) -> None:
        """Learn every signal's level anew: the feed now shows another part of the network."""
        for watch in self.monitor.watches.values():
            watch.start_over()

    def _record(self, survey: Survey, values: Record, verdict: Verdict | None) -> Record:
        return {
            "curvature": survey.curvature,
            "curvature_status": survey.status,
            "curvature_interval": survey.interval and list(survey.interval),
            "curvature_midpoint": survey.midpoint,
            "landmarks": {"kind": survey.kind, "count": len(survey.landmarks), "renewed": survey.renewed},
            "signals": {name: {"value": None, "p": None} for name in _ALWAYS_REPORTED} | values,
            "score": verdict and verdict.score,
            "threshold": verdict and verdict.threshold,
            "incidents": self.incidents.active,
        }

    def _overlook_routines(self, window: Window, now: float) -> Window:
        expected = self.routines.expected(window, now)
        if expected is None:
            return window
        return replace(window, hidden={signal.name: expected | ~window.watched(signal.name) for signal in self.signals})

    def _weights(self, end: int, settings: Settings) -> dict[str, float]:
        rules = knowledge.suppressions(settings, end - settings.step_seconds)
        silenced = {rule.signal for rule in rules if not rule.names_traffic}
        wanted = (signal for signal in self.signals if signal.name in (settings.signals or [signal.name]))
        return {signal.name: signal.weight for signal in wanted if signal.name not in silenced}

    def _follow(
        self,
        scene: Scene,
        readings: dict[Signal, Reading],
        verdict: Verdict,
        end: int,
        settings: Settings,
        results: Results,
    ) -> tuple[Bools, list[str]]:
        """Returns the hosts and the signals that must not learn from this window."""
        window, finding = scene.window, None
        if verdict.remarkable and (verdict.causes or self.incidents.current):
            # Beside the cause of an alert, a host that is merely remarkable is often a bystander.
            doubtful = {name for name, p in verdict.p.items() if p > _CLEAR and verdict.causes} - {*verdict.causes}
            telling = (
                s for s in readings if s.name in verdict.remarkable and (s.needs_whole or s.name not in doubtful)
            )
            finding = gather(window, {signal: readings[signal] for signal in telling}, verdict.p)
        incident = self.incidents.follow(verdict, finding, lambda found: picture(scene, found), end, settings, results)
        blamed = np.zeros(window.size, np.bool_)
        if incident is None:
            return blamed, []
        if finding and not incident.accepted:
            repeats = window.history.hosts.column("incidents", np.int32)
            if incident.age == 1:
                repeats[finding.culprits] += 1
            blamed[finding.culprits] = repeats[finding.culprits] < _REPEATS
        if finding:
            self.routines.note(window, finding.culprits[:3], local_time(end, settings.timezone))
        return blamed, verdict.remarkable + verdict.lasting

    def _settle(self, end: int, settings: Settings, results: Results) -> None:
        resolved = {name for ended in self.incidents.settle(end, settings, results) for name in ended.record["signals"]}
        for signal in self.signals:
            watch = self.monitor.watch(signal.name)
            # One host's new habit is learned by that host's history. It must not deafen the signal to all the others.
            lasted = settling_windows(settings, _HOST_SETTLING_DAYS) if signal.singles_out else 3
            if watch.held >= lasted and (signal.singles_out or signal.name in resolved):
                watch.accept()
                if signal.needs_whole:
                    self.surveyor.accept()
            elif signal.name in resolved:
                watch.changepoint.reset()
