"""The one engine: a step's summary in, windows and alerts out. It does no I/O."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from curvstream.compiled import Bools
from curvstream.detect import knowledge
from curvstream.detect.judge import Judge
from curvstream.detect.monitor import settling_windows
from curvstream.detect.results import Record, Results
from curvstream.graph.coverage import Coverage, timing
from curvstream.graph.history import History
from curvstream.graph.links import Links, links_of
from curvstream.graph.pairs import pair_ends, pair_keys, renumber
from curvstream.graph.summary import SCHEMA, count_flows
from curvstream.graph.window import Step, Window, union
from curvstream.settings import Settings

# A saved state fits only settings that agree with it on these.
STATE_DEPENDS_ON = (
    *("window", "step_seconds", "timezone", "subnet", "subnet6"),
    *("landmarks", "estimator", "min_clique", "host_effects", "triangle_constant"),
)
WARM_UP = 8  # windows with traffic before the first score
MOST_GAP_WINDOWS = 10_000  # written for one gap; the feed event still gives its whole length


@dataclass
class EngineState:
    history: History | None = None
    steps: list[Step] = field(default_factory=list)  # those with traffic in the last window
    coverage: Coverage = field(default_factory=Coverage)
    judge: Judge = field(default_factory=Judge)
    first_step: int | None = None
    next_step: int | None = None
    windows: int = 0  # with traffic
    trouble: str | None = None  # the kind of the feed event that has not yet ended


class Engine:
    def __init__(self, settings: Settings, state: EngineState | None = None) -> None:
        self.settings = settings
        self.state = state or EngineState()
        self.history = self.state.history = self.state.history or History(settings.step_seconds)
        knowledge.mark_outside(self.history, settings)

    def close(self, step: int, summary: pl.DataFrame) -> Results:
        """Score the window that ends with this step. Steps come in rising order; those left out had no traffic."""
        state, results = self.state, Results()
        if state.first_step is None:
            state.first_step = step
        for missing in range(step if state.next_step is None else state.next_step, step)[:MOST_GAP_WINDOWS]:
            self._close(missing, None, results)
        self._close(step, summary if summary.height else None, results)
        state.next_step = step + 1
        return results

    def _close(self, step: int, summary: pl.DataFrame | None, results: Results) -> None:
        state, settings = self.state, self.settings
        end = (step + 1) * settings.step_seconds
        start = end - settings.window
        state.steps = [kept for kept in state.steps if kept.number > step - settings.steps_per_window]
        record: Record = {"start": start, "end": end, "status": "gap", "flows": 0, "hosts": 0, "edges": 0}
        if summary is None and not state.steps:
            self._note_feed("gap", "No records came", end, results)
            results.windows.append(record | state.judge.unscored())
            return
        window = self._window(step, summary)
        # The first windows of a sliding series begin before the feed does. That is no fault of the feed.
        leading = start < (state.first_step or 0) * settings.step_seconds
        trouble = None if leading else self._trouble(start, end, window)
        self._note_feed(trouble and "partial", trouble or "The feed is whole again", end, results)
        state.windows += 1
        warm = state.windows > WARM_UP
        record |= {
            "status": "partial" if trouble else "ok" if warm else "warming_up",
            "flows": sum(kept.flows for kept in state.steps),
            "hosts": len(window.hosts),
            "edges": len(window.keys),
        }
        learn = not trouble and all(work.learn for work in knowledge.planned_work(settings, start, end))
        record |= state.judge.judge(
            window, end, settings, results, whole=not (trouble or leading), warm=warm, learn=learn
        )
        results.windows.append(record)
        self._forget(end, results)

    def _window(self, step: int, summary: pl.DataFrame | None) -> Window:
        history, known = self.history, len(self.history.hosts)
        links = links_of(SCHEMA.to_frame() if summary is None else summary, history)
        knowledge.mark_outside(history, self.settings, known)
        links, hidden = self._suppress(links, step * self.settings.step_seconds)
        if summary is not None:
            self.state.steps.append(Step(step, pair_keys(links.src, links.dst), count_flows(summary), *timing(summary)))
        return Window(history, union(self.state.steps), links, hidden)

    def _suppress(self, links: Links, start: int) -> tuple[Links, dict[str, Bools]]:
        """A suppressed link stays in the graph only if it was there before, so that a rule changes no geometry."""
        rules = [rule for rule in knowledge.suppressions(self.settings, start) if rule.names_traffic]
        hidden: dict[str, Bools] = {}
        kept = np.ones(len(links), np.bool_)
        for rule, matched in zip(rules, knowledge.matching(rules, links, self.history), strict=True):
            if rule.signal is None:
                kept &= ~(matched & links.new)
            for name in [rule.signal] if rule.signal else [signal.name for signal in self.state.judge.signals]:
                hidden[name] = hidden.get(name, False) | matched
        return (links[kept], {name: mask[kept] for name, mask in hidden.items()}) if rules else (links, {})

    def _trouble(self, start: int, end: int, window: Window) -> str | None:
        coverage = self.state.coverage
        if coverage.thin_run >= settling_windows(self.settings):
            coverage.accept_thinning()
            self.state.judge.start_over()
        return coverage.trouble(self.state.steps, start, end, len(window.keys))

    def _note_feed(self, kind: str | None, summary: str, end: int, results: Results) -> None:
        if kind != self.state.trouble:
            time = end - self.settings.step_seconds
            results.feed.append(
                {"time": time, "kind": kind or "resumed", "summary": f"{summary[0].upper()}{summary[1:]}."}
            )
        self.state.trouble = kind

    def _forget(self, end: int, results: Results) -> None:
        history, state, settings = self.history, self.state, self.settings
        full = len(history.hosts) > settings.remembered_hosts or len(history.keys) > settings.remembered_links
        if not full and state.windows % int(history.steps(0.5)):
            return
        state.steps = state.steps[1:] if len(state.steps) == settings.steps_per_window else state.steps
        in_use = np.concatenate(pair_ends(union(state.steps)))
        renumbered, evicted = history.forget(settings.remembered_hosts, settings.remembered_links, in_use)
        for kept in state.steps:
            kept.keys = renumber(kept.keys, renumbered)
        if evicted:
            summary = f"The history was full, so its {evicted:,} least established hosts and links were forgotten."
            results.feed.append({"time": end, "kind": "history_full", "summary": summary})
