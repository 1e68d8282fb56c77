"""Landmarks held from window to window, and the geometry that a window gives them.

Picking them afresh each time would make more noise than any attack does, so they are seldom renewed.
"""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from curvstream.compiled import Floats
from curvstream.geometry.cliques import find_cliques
from curvstream.geometry.distances import Multipliers, newton_distances
from curvstream.geometry.fit import FEWEST_LANDMARKS, Fit, Prior, fit_cold, fit_warm
from curvstream.geometry.landmarks import Counts, Landmarks, count_links, lasting
from curvstream.geometry.midpoint import midpoint_estimate, truncate
from curvstream.geometry.roles import count_role_links, discounted, find_roles
from curvstream.geometry.settling import find_landmarks
from curvstream.graph.history import History
from curvstream.graph.links import links_of
from curvstream.graph.pairs import pair_keys
from curvstream.graph.summary import by_step
from curvstream.graph.window import Window
from curvstream.settings import Settings
from curvstream.signals.survey import Survey, Usual

_PLENTY = 12  # cliques, for them to be preferred to roles
_LASTING = 0.7  # the share of cliques that must last
_BETTER = 1.4  # how many times the hosts new roles must cover
# Roles fit no space of constant curvature well, so their fit is held near its reference, and has free effects.
_ROLE_PRIOR = Prior(effect=1.0, blur=0.01)
_HOLD = {"cliques": Prior(blur=0.01), "roles": Prior(position=0.05, kappa=0.1, effect=1.0, blur=0.01)}
_ROLE_DIMENSION = 3
_CHURN = 0.75  # the noise that losing all members would add, in widths of the interval
_ENOUGH_STEPS = 24
_TOLERANCE = 1e-2  # far below the noise of a distance


@dataclass
class Surveyor:
    kind: str = "none"
    count: int = 0
    chosen_at: int = 0  # on the history's clock
    share: float = 0.0  # of the regular hosts' activity that roles held when they were chosen; 0 if not known
    failing: int = 0  # windows in a row in which too few cliques lasted
    measured: bool = False  # whether these landmarks have given a comparable curvature
    multipliers: Multipliers | None = None
    reference: Fit | None = None
    usual: Usual | None = None

    def survey(self, window: Window, settings: Settings, may_renew: bool) -> Survey:
        """Distances and curvature of this window, after renewing the landmarks if that is due."""
        landmarks = _held(window.history)
        # A landmark whose hosts have all been forgotten leaves no choice.
        picked = (may_renew or len(landmarks) != self.count) and self._renew(window, landmarks, settings)
        if picked:
            landmarks = _held(window.history)
        if self.kind == "none":
            if settings.landmarks == "cliques":
                return Survey("too few cliques")
            return Survey("too few cliques or roles" if window.history.clock else "learning the hosts' roles")
        if self.kind == "roles":
            counts = count_role_links(window.adjacency, landmarks)
            weighed = discounted(counts)
        else:
            counts = weighed = count_links(window.adjacency, landmarks, settings.host_effects)
        if np.count_nonzero(counts.links.sum(0) > counts.links.diagonal()) < FEWEST_LANDMARKS:
            return Survey("too few landmarks have links", self.kind, landmarks, counts)
        distances, self.multipliers = newton_distances(weighed, self.multipliers, _TOLERANCE)
        midpoint = midpoint_estimate(distances, triangle_constant=settings.triangle_constant)
        survey = Survey("ok", self.kind, landmarks, counts, distances, self.usual, midpoint=midpoint)
        if settings.estimator == "fit":
            lost = max(0.0, 1 - _share(window.history, landmarks) / self.share) if self.share else 0.0
            return self._fitted(survey, weighed, distances, lost, comparable=not (picked and self.kind == "cliques"))
        if settings.estimator == "paper":
            midpoint = midpoint_estimate(distances, 1, settings.triangle_constant)
        return replace(
            survey, curvature=midpoint, status="no fat triangle has a midpoint" if midpoint is None else "ok"
        )

    def learn(self, survey: Survey, history: History, in_incident: bool) -> None:
        counts = survey.counts
        if counts is not None and self.kind == "cliques":
            self.failing = self.failing + 1 if lasting(counts).mean() < _LASTING else 0
        if counts is None or survey.distances is None or not survey.comparable:
            return
        if self.usual is None:
            self.usual = Usual(counts.links.copy(), counts.exposure, survey.distances.copy(), 0 * counts.links)
        elif not in_incident:
            self.usual.learn(counts, survey.distances, history.steps(7))

    def accept(self) -> None:
        """A change has lasted, so what is usual between the landmarks is learned anew."""
        self.usual = None

    def _fitted(self, survey: Survey, counts: Counts, distances: Floats, lost: float, comparable: bool) -> Survey:
        # Every window starts from the same reference, so that one odd window cannot lead the next astray.
        reference = self.reference or fit_cold(counts, distances)
        fit = fit_warm(counts, reference, _HOLD[self.kind], reference)
        renewed = comparable and not self.measured
        if comparable:
            self.reference, self.measured = reference, True
        error, noise = fit.error, fit.error / 2
        if self.kind == "roles":
            # The reference's error, and most of the fit's, are a misfit that stays the same from window to window.
            error, noise = float(np.hypot(error, reference.error)), error / 5
        low, curvature, high = (float(truncate(fit.kappa + reach * error)) for reach in (-1.96, 0, 1.96))
        # As members leave or change address the fit drifts, which is no change in the network.
        noise = float(np.hypot(noise, _CHURN * lost * (high - low)))
        return replace(
            survey, curvature=curvature, interval=(low, high), noise=noise, comparable=comparable, renewed=renewed
        )

    def _renew(self, window: Window, held: Landmarks, settings: Settings) -> bool:
        history = window.history
        clock, week = history.clock, max(int(history.steps(7)), 160)
        # Roles from a network's first hours are poor, so they are chosen again after two days, and after a week.
        ages = week * 2 // 7, week
        ripe = self.kind == "roles" and any(self.chosen_at < age <= clock for age in ages)
        forced = ripe or len(held) != self.count or self.failing > 1
        if self.kind == "none":
            due = clock < 16 or clock % 8 == 0 or settings.landmarks == "cliques"
        else:
            due = self.kind == "roles" and (clock in (3, 12) or clock % week == 0)
        if not (due or forced):
            return False
        kind, chosen = choose(window, settings)
        if not forced and kind in (self.kind, "none") and _cover(history, chosen) <= _BETTER * _cover(history, held):
            return False
        labels = history.hosts.column("landmark", np.int16)
        labels[:] = 0
        labels[chosen.hosts] = chosen.group + 1
        # Before the first age, few hosts count as regular.
        share = _share(history, chosen) if kind == "roles" and clock >= ages[0] else 0.0
        vars(self).update(vars(Surveyor(kind, len(chosen), clock, share)))
        if kind == "roles" and settings.estimator == "fit":
            # One window, perhaps of a night, would make a poor reference. The history has the average of them all.
            usual = discounted(count_role_links(history.usual_graph(), chosen))
            self.reference = fit_cold(usual, newton_distances(usual)[0], _ROLE_PRIOR, _ROLE_DIMENSION)
        return True


def choose(window: Window, settings: Settings) -> tuple[str, Landmarks]:
    """Cliques where the graph has plenty, or else roles."""
    cliques = roles = Landmarks.of([])
    if settings.landmarks != "roles":
        find = find_cliques if settings.estimator == "paper" else find_landmarks
        cliques = find(window.adjacency, settings.min_clique)
    if settings.landmarks != "cliques" and len(cliques) < _PLENTY:
        roles = find_roles(window.history)
    if len(roles) >= FEWEST_LANDMARKS:
        return "roles", roles
    if len(cliques) >= (_PLENTY if settings.landmarks == "auto" and not window.history.clock else FEWEST_LANDMARKS):
        return "cliques", cliques
    return "none", Landmarks.of([])


def landmark_kind(summary: pl.DataFrame) -> str:
    """What would serve as landmarks in the busiest of these steps: `cliques`, `roles` or `none`."""
    history = History(3600)
    # Roles show over several windows, where one has too few links of each host.
    for step in sorted(by_step(summary).values(), key=len)[-_ENOUGH_STEPS:]:
        links = links_of(step, history)
        history.learn(links.src, links.dst, np.ones(len(links), np.bool_))
    return choose(Window(history, pair_keys(links.src, links.dst), links), Settings())[0]


def _held(history: History) -> Landmarks:
    """The labels live in the host table, so a host that expires leaves its landmark."""
    labels = history.hosts.column("landmark", np.int16)
    hosts = np.flatnonzero(labels)
    return Landmarks(hosts, np.unique(labels[hosts], return_inverse=True)[1])


def _share(history: History, landmarks: Landmarks) -> float:
    return _cover(history, landmarks) / max(float(history.seen @ history.regular()), 1.0)


def _cover(history: History, landmarks: Landmarks) -> float:
    """How much of the recent traffic's hosts the landmarks hold."""
    return float(history.seen[landmarks.hosts].sum())
