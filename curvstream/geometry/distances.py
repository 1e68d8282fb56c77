"""Distances between landmarks: a start from their link rates, then Newton steps under all triangle inequalities."""

from dataclasses import dataclass, field

import numpy as np

from curvstream.compiled import Floats, Ints, compiled
from curvstream.geometry.landmarks import Counts

PSEUDO_COUNT = 0.25  # Of links and of non-links, so that empty and full pairs of landmarks have a finite distance.
FARTHEST = 20.0
_NEAREST_START = 0.02  # The likelihood has a pole at 0.
_SWEEPS = [min(round(6 * 1.2**number), 1000) for number in range(80)]  # In each round. Most problems take 8 rounds.


@dataclass(frozen=True)
class Multipliers:
    """The binding inequalities d[i, j] <= d[i, k] + d[k, j], as rows (i, j, k), and their Lagrange multipliers."""

    triangles: Ints = field(default_factory=lambda: np.empty((0, 3), np.int64))
    values: Floats = field(default_factory=lambda: np.empty(0))


def newton_distances(
    counts: Counts, warm: Multipliers | None = None, tolerance: float = 1e-6
) -> tuple[Floats, Multipliers]:
    """The one-step estimate. Any `warm` multipliers give the same distances; those of similar counts save time."""
    return nearest_metric(*newton_problem(counts, start_distances(counts)), warm, tolerance)


def converged_distances(counts: Counts) -> Floats:
    """The maximum of the likelihood over all metrics, by Newton steps that are halved until they gain."""
    distances, warm = start_distances(counts), None
    for _ in range(100):
        proposal, warm = nearest_metric(*newton_problem(counts, distances), warm)
        # A full step may land on the pole at distance 0, from which Newton's method only creeps away.
        step, level = 0.9 * (proposal - distances), log_likelihood(counts, distances)
        while np.abs(step).max() > 1e-5 and log_likelihood(counts, distances + step) < level:
            step /= 2
        distances = distances + step
        if np.abs(step).max() <= 1e-5:
            break
    return distances


def log_likelihood(counts: Counts, distances: Floats) -> float:
    links, gaps, chance = _binomial(counts, distances)
    return float(np.triu(links * np.log(chance) + gaps * np.log1p(-chance), 1).sum())


def variances(counts: Counts, distances: Floats) -> Floats:
    """Each distance's sampling variance, by the delta method and without the triangle inequalities."""
    links, gaps, chance = _binomial(counts, distances)
    return np.asarray((1 - chance) ** (-1 if counts.logistic else 1) / (chance * (links + gaps)))


def start_distances(counts: Counts) -> Floats:
    """Minus the log of the link rate, corrected for effects, and shortened to a metric by Floyd-Warshall."""
    rate = (counts.links + PSEUDO_COUNT) / (np.maximum(counts.pairs, counts.links) + 2 * PSEUDO_COUNT)
    closeness = np.log(rate / (1 - rate) if counts.logistic else rate)
    distances: Floats = np.clip(np.add.outer(counts.effects, counts.effects) - closeness, _NEAREST_START, FARTHEST)
    np.fill_diagonal(distances, 0)
    for via in distances:
        np.minimum(distances, via[:, None] + via, out=distances)
    return distances


def newton_problem(counts: Counts, distances: Floats) -> tuple[Floats, Floats]:
    """(target, weight): near `distances`, the log-likelihood is a constant minus sum(weight * (d - target)^2) / 2."""
    links, gaps, chance = _binomial(counts, distances)
    if counts.logistic:
        slope, weight = (links + gaps) * chance - links, (links + gaps) * chance * (1 - chance)
    else:
        slope, weight = gaps * chance / (1 - chance) - links, gaps * chance / (1 - chance) ** 2
    return distances + slope / weight, weight


def _binomial(counts: Counts, distances: Floats) -> tuple[Floats, Floats, Floats]:
    """Links, non-links, and the chance of a link at these distances."""
    odds = np.exp(np.add.outer(counts.effects, counts.effects) - distances)
    chance = odds / (1 + odds) if counts.logistic else np.minimum(odds, 1 - 1e-6)
    return counts.links + PSEUDO_COUNT, np.maximum(counts.pairs - counts.links, 0) + PSEUDO_COUNT, chance


def nearest_metric(
    target: Floats, weight: Floats, warm: Multipliers | None = None, tolerance: float = 1e-6
) -> tuple[Floats, Multipliers]:
    """Minimise sum(weight * (d - target)^2) over metrics no wider than FARTHEST, by Hildreth's dual method.

    Few of the 3 C(K, 3) inequalities bind. So each round adds every pair's worst violation to a working set, sweeps
    that set, and drops the inequalities whose multiplier fell to zero.
    """
    count = len(target)
    # An extra, immovable point at FARTHEST / 2 from all others makes the upper bound one more triangle inequality.
    # The lower bound, 0, follows from the inequalities.
    distances, give = np.full((count + 1, count + 1), FARTHEST / 2), np.zeros((count + 1, count + 1))
    distances[:count, :count], give[:count, :count] = target, 1 / weight
    np.fill_diagonal(distances, 0)
    warm = warm or Multipliers()
    usable = (warm.triangles[:, 1] < count) & (warm.triangles[:, 2] <= count)
    triangles, values = warm.triangles[usable], warm.values[usable]
    _apply(distances, give, triangles, values)
    for sweeps in _SWEEPS:
        violated = _worst_violations(distances, tolerance)
        triangles, values = np.concatenate([triangles, violated]), np.concatenate([values, np.zeros(len(violated))])
        moved = _sweep(distances, give, triangles, values, sweeps, tolerance)
        triangles, values = triangles[values > 0], values[values > 0]
        if moved < tolerance and not len(violated):
            break
    return np.maximum(distances[:count, :count], 0), Multipliers(triangles, values)


@compiled
def _push(distances: Floats, give: Floats, i: int, j: int, k: int, force: float) -> None:
    distances[i, j] = distances[j, i] = distances[i, j] - force * give[i, j]
    distances[i, k] = distances[k, i] = distances[i, k] + force * give[i, k]
    distances[j, k] = distances[k, j] = distances[j, k] + force * give[j, k]


@compiled
def _apply(distances: Floats, give: Floats, triangles: Ints, values: Floats) -> None:
    for row in range(len(values)):
        _push(distances, give, triangles[row, 0], triangles[row, 1], triangles[row, 2], values[row])


@compiled
def _worst_violations(distances: Floats, tolerance: float) -> Ints:
    count = len(distances) - 1
    triangles, found = np.empty((count * count // 2, 3), np.int64), 0
    for i in range(count):
        for j in range(i + 1, count):
            shortest, via = distances[i, j] - tolerance, -1
            for k in range(count + 1):
                if distances[i, k] + distances[j, k] < shortest:
                    shortest, via = distances[i, k] + distances[j, k], k
            if via >= 0:
                triangles[found, 0], triangles[found, 1], triangles[found, 2] = i, j, via
                found += 1
    return triangles[:found]


@compiled
def _sweep(distances: Floats, give: Floats, triangles: Ints, values: Floats, sweeps: int, tolerance: float) -> float:
    """Maximise the dual in one multiplier after another. Returns the largest move of the last sweep.

    Nesterov's momentum, dropped whenever it points the wrong way, carries it through very unequal weights.
    """
    before, streak, moved = values.copy(), 0, 0.0
    for _ in range(sweeps):
        for row in range(len(values)):
            force = max(streak / (streak + 3) * (values[row] - before[row]), -values[row])
            before[row] = values[row]
            values[row] += force
            _push(distances, give, triangles[row, 0], triangles[row, 1], triangles[row, 2], force)
        moved = agreement = 0.0
        for row in range(len(values)):
            i, j, k = triangles[row, 0], triangles[row, 1], triangles[row, 2]
            total = give[i, j] + give[i, k] + give[j, k]
            force = max((distances[i, j] - distances[i, k] - distances[j, k]) / total, -values[row])
            values[row] += force
            _push(distances, give, i, j, k, force)
            moved = max(moved, abs(force) * total)
            agreement += force * total * (values[row] - before[row])
        streak = streak + 1 if agreement > 0 else 0
        if moved < tolerance:
            break
    return moved
