"""Landmarks held from window to window, and the geometry that a window gives them.

Picking them afresh each time would make more noise than any attack does, so they are renewed only once they have decayed.
"""

from dataclasses import dataclass, field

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
from curvstream.graph.window import Window
from curvstream.settings import Settings

_PLENTY = 12  # cliques, for them to be preferred to roles
_LASTING = 0.7  # the share of cliques that must last
_BETTER = 1.4  # how many times the hosts new roles must cover
# Roles fit no space of constant curvature well, so their fit is held near its reference, and has free effects.
_COLD = {"cliques": Prior(), "roles": Prior(effect=1.0, blur=0.01)}
_WARM = {"cliques": Prior(blur=0.01), "roles": Prior(position=0.05, effect=0.5, blur=0.01)}
_ROLE_DIMENSION = 3
_TOLERANCE = 1e-3  # far below the noise of a distance


@dataclass(frozen=True)
class Survey:
    """What one window says of the landmarks. `status` is `ok`, or why there is no curvature."""

    status: str
    kind: str = "none"
    landmarks: Landmarks = field(default_factory=lambda: Landmarks.of([]))
    counts: Counts | None = None
    distances: Floats | None = None
    curvature: float | None = None
    interval: tuple[float, float] | None = None
    midpoint: float | None = None
    noise: float = 0.0
    comparable: bool = False  # false in the window that cliques were picked from, which flatters them
    renewed: bool = False  # the first comparable survey of these landmarks
    usual: "Usual | None" = None


@dataclass
class Usual:
    """Fading averages over the windows since the landmarks were chosen."""

    links: Floats
    exposure: Floats
    distances: Floats
    variance: Floats  # of the departures below
    windows: int = 1

    def departures(self, counts: Counts) -> Floats:
        """Each pair's links less those expected, on a square-root scale where counting noise is 1."""
        expected = counts.exposure * self.links / np.maximum(self.exposure, 1e-9)
        expected *= np.triu(counts.links, 1).sum() / max(np.triu(expected, 1).sum(), 1e-9)
        return np.triu(2 * (np.sqrt(counts.links + 0.4) - np.sqrt(expected + 0.4)), 1)

    def deviations(self, counts: Counts) -> Floats:
        """The same, in units of each pair's own variation."""
        return np.asarray(self.departures(counts) / np.sqrt(1 + self.variance))

    def learn(self, counts: Counts, distances: Floats, memory: float) -> None:
        self.windows += 1
        rate = 1 / min(self.windows, memory)
        self.variance += rate * (self.departures(counts) ** 2 - self.variance)
        self.links += rate * (counts.links - self.links)
        self.exposure += rate * (counts.exposure - self.exposure)
        self.distances += rate * (distances - self.distances)


@dataclass
class Surveyor:
    kind: str = "none"
    age: int = 0  # windows learned since the landmarks were chosen
    failing: int = 0  # windows in a row in which too few cliques lasted
    multipliers: Multipliers | None = None
    reference: Fit | None = None
    usual: Usual | None = None

    def survey(self, window: Window, settings: Settings, may_renew: bool) -> Survey:
        """Distances and curvature of this window, after renewing the landmarks if that is due."""
        picked = may_renew and self._renew(window, settings)
        if self.kind == "none":
            if settings.landmarks == "cliques":
                return Survey("too few cliques")
            return Survey("too few cliques or roles" if window.history.clock else "learning the hosts' roles")
        landmarks = _held(window.history)
        if self.kind == "roles":
            counts = count_role_links(window.adjacency, landmarks)
        else:
            counts = count_links(window.adjacency, landmarks, settings.host_effects)
        if np.count_nonzero(np.triu(counts.links, 1).any(0) | np.triu(counts.links, 1).any(1)) < FEWEST_LANDMARKS:
            return Survey("too few landmarks have links", self.kind, landmarks, counts)
        weighed = discounted(counts) if self.kind == "roles" else counts
        distances, self.multipliers = newton_distances(weighed, self.multipliers, _TOLERANCE)
        midpoint = midpoint_estimate(distances, triangle_constant=settings.triangle_constant)
        renewed = self.reference is None
        comparable = not (picked and self.kind == "cliques" and settings.estimator == "fit")
        interval, noise = None, 0.05
        if settings.estimator == "fit":
            fit = self._fit(weighed, distances, comparable)
            curvature: float | None = float(truncate(fit.kappa))
            interval = (float(truncate(fit.kappa - 1.96 * fit.error)), float(truncate(fit.kappa + 1.96 * fit.error)))
            # The error of a role fit is mostly a misfit that stays the same from window to window.
            noise = fit.error * (0.05 if self.kind == "roles" else 0.5)
        elif settings.estimator == "paper":
            curvature = midpoint_estimate(distances, 1, settings.triangle_constant)
        else:
            curvature = midpoint
        status = "no fat triangle round a midpoint" if curvature is None else "ok"
        renewed &= self.reference is not None
        found = (curvature, interval, midpoint, noise, comparable, renewed, self.usual)
        return Survey(status, self.kind, landmarks, counts, distances, *found)

    def learn(self, survey: Survey, history: History, in_incident: bool) -> None:
        self.age += 1
        if survey.counts is None:
            return
        if self.kind == "cliques":
            self.failing = self.failing + 1 if lasting(survey.counts).mean() < _LASTING else 0
        if survey.distances is None or not survey.comparable:
            return
        counts = survey.counts
        if self.usual is None:
            self.usual = Usual(counts.links.copy(), counts.exposure, survey.distances.copy(), 0 * counts.links)
        elif not in_incident:
            self.usual.learn(counts, survey.distances, history.steps(7))

    def accept(self) -> None:
        """A change has lasted, so what is usual between the landmarks is learned anew."""
        self.usual = None

    def _fit(self, counts: Counts, distances: Floats, comparable: bool) -> Fit:
        # Every window starts from the same reference, so that one odd window cannot lead the next astray.
        dimension = _ROLE_DIMENSION if self.kind == "roles" else None
        reference = self.reference or fit_cold(counts, distances, _COLD[self.kind], dimension)
        if comparable:
            self.reference = reference
        return fit_warm(counts, reference, _WARM[self.kind], reference)

    def _renew(self, window: Window, settings: Settings) -> bool:
        history = window.history
        held = _held(history)
        broken = self.kind != "none" and (
            len(held) != history.hosts.column("landmark", np.int16).max() or self.failing > 1
        )
        broken |= self.usual is not None and len(held) != len(self.usual.links)
        broken |= self.reference is not None and len(held) != len(self.reference.effects)
        period = int(history.steps(7))
        if self.kind == "none":
            due = self.age < 16 or self.age % 8 == 0 or settings.landmarks == "cliques"
        else:
            due = self.kind == "roles" and (self.age in (2, 12, 36) or self.age % period == period - 1)
        if not (due or broken):
            return False
        kind, chosen = choose(window, settings)
        if not broken and kind in (self.kind, "none") and _cover(history, chosen) <= _BETTER * _cover(history, held):
            return False
        labels = history.hosts.column("landmark", np.int16)
        labels[:] = 0
        labels[chosen.hosts] = chosen.group + 1
        vars(self).update(vars(Surveyor(kind)))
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
    """What would serve as landmarks in a network that looks like this window: `cliques`, `roles` or `none`."""
    history = History(3600)
    links = links_of(summary, history)
    history.learn(links.src, links.dst, np.ones(len(links), np.bool_))
    return choose(Window(history, pair_keys(links.src, links.dst), links), Settings())[0]


def _held(history: History) -> Landmarks:
    """The labels live in the host table, so a host that expires leaves its landmark."""
    labels = history.hosts.column("landmark", np.int16)
    hosts = np.flatnonzero(labels)
    return Landmarks(hosts, np.unique(labels[hosts], return_inverse=True)[1])


def _cover(history: History, landmarks: Landmarks) -> float:
    """How much of the recent traffic's hosts the landmarks hold."""
    return float(history.seen[landmarks.hosts].sum())
