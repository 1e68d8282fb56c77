"""Place all landmarks in a space of constant curvature, by the likelihood of the links between them."""

from dataclasses import dataclass

import numpy as np

from curvstream.compiled import Floats
from curvstream.geometry.landmarks import Counts
from curvstream.geometry.likelihood import evaluate, solve

FEWEST_LANDMARKS = 6
_LARGEST_DIMENSION = 8
_PENALTY = 3.0


@dataclass(frozen=True)
class Fit:
    """Landmarks a and b link at the rate exp(offset + effects[a] + effects[b] - distances[a, b]).

    These effects add to those of the counts. `positions` are tangent vectors at an origin, a row for each landmark.
    `blur` grows with the log of the scatter of hosts around their landmark.
    `error` is the standard error of `kappa`, widened by the `dispersion` where that exceeds the model's 1.
    """

    kappa: float
    error: float
    positions: Floats
    effects: Floats
    offset: float
    distances: Floats
    deviance: float
    dispersion: float
    blur: float

    @property
    def dimension(self) -> int:
        return int(self.positions.shape[1])


@dataclass(frozen=True)
class Prior:
    """Standard deviations of the parameters: around a reference fit if there is one, or else around 0."""

    position: float = 10.0
    effect: float = 0.2
    offset: float = 2.0
    kappa: float = 4.0
    blur: float = 1.5


def fit_cold(counts: Counts, distances: Floats, prior: Prior | None = None, dimension: int | None = None) -> Fit:
    """Fit from the Newton distances of at least FEWEST_LANDMARKS landmarks, and choose the dimension if not given."""
    prior, count = prior or Prior(), len(distances)
    largest = max(2, min(_LARGEST_DIMENSION, count // 4))
    best = None
    for dim in [dimension] if dimension else range(2, largest + 1):
        starts = [_pack(*_scaling(distances, dim, kappa), 0, kappa) for kappa in (0, (2.8 / distances.max()) ** 2)]
        fit = min((_descend(counts, start, prior, 0.0) for start in starts), key=lambda fit: fit.deviance)
        if best and best.deviance - fit.deviance < _PENALTY * (count - dim) * max(fit.dispersion, 1):
            break
        best = fit
    assert best
    return best


def fit_warm(counts: Counts, previous: Fit, prior: Prior | None = None, reference: Fit | None = None) -> Fit:
    """Fit new counts of the same landmarks, in the same dimension. A `prior` can hold the fit near a `reference`."""
    return _descend(counts, _parameters(previous), prior or Prior(), _parameters(reference) if reference else 0.0)


def _scaling(distances: Floats, dim: int, kappa: float) -> tuple[Floats, Floats]:
    """Classical scaling in flat space, or its counterpart on a sphere."""
    if kappa == 0:
        squares = distances**2
        gram = (squares.mean(0) + squares.mean(1)[:, None] - squares.mean() - squares) / 2
    else:
        gram = np.cos(np.sqrt(kappa) * distances)
    values, vectors = np.linalg.eigh(gram)
    points = (vectors * np.sqrt(np.maximum(values, 1e-3)))[:, ::-1][:, : dim + (kappa > 0)]
    if kappa > 0:
        # Reflect the points' mean onto the first axis, and unroll the sphere around that.
        mirror = points.mean(0)
        mirror[0] += np.copysign(np.linalg.norm(mirror), mirror[0])
        points = points - 2 * np.outer(points @ mirror, mirror) / (mirror @ mirror + 1e-300)
        height, sideways = points[:, :1] * np.sign(points[:, 0].sum()), points[:, 1:]
        length = np.linalg.norm(sideways, axis=1, keepdims=True) + 1e-12
        points = sideways / length * np.arctan2(length, height) / np.sqrt(kappa)
    return points, np.zeros(len(points))


def _pack(positions: Floats, effects: Floats, offset: float, kappa: float, blur: float = 0.0) -> Floats:
    return np.concatenate([np.column_stack([positions, effects]).ravel(), [blur, offset, kappa]])


def _parameters(fit: Fit) -> Floats:
    return _pack(fit.positions, fit.effects, fit.offset, fit.kappa, fit.blur)


def _descend(counts: Counts, theta: Floats, prior: Prior, centre: Floats | float) -> Fit:
    """Levenberg-Marquardt on the deviance plus the prior's penalty."""
    links, pairs = np.ascontiguousarray(counts.links, float), np.ascontiguousarray(counts.pairs, float)
    exposure = counts.exposure
    count = len(links)
    dim = (len(theta) - 3) // count - 1
    spread = _pack(
        np.full((count, dim), prior.position), np.full(count, prior.effect), prior.offset, prior.kappa, prior.blur
    )
    stiffness = np.maximum(spread, 1e-6) ** -2.0

    def penalty(theta: Floats) -> float:
        return float(stiffness @ (theta - centre) ** 2 / 2)

    loss, gradient, hessian, distances = evaluate(theta, links, exposure, pairs)
    objective, damping = loss + penalty(theta), 1e-2
    for _ in range(60):
        ridge = stiffness + damping * hessian.diagonal()
        trial = theta - solve(hessian, ridge, gradient + stiffness * (theta - centre))[0]
        result = evaluate(trial, links, exposure, pairs)
        gain = objective - result[0] - penalty(trial)
        if not gain > 0:
            damping *= 8
            if gain > -1e-3:
                break
            continue
        theta, objective, (loss, gradient, hessian, distances) = trial, objective - gain, result
        if gain < 0.02 and damping < 1e-2:
            break
        damping /= 8
    freedom = np.count_nonzero(np.triu(exposure, 1)) - count * dim + dim * (dim + 1) / 2 - 2
    dispersion = 2 * loss / max(freedom, 1)
    error = np.sqrt(solve(hessian, stiffness, gradient)[1] * max(dispersion, 1))
    each = theta[:-3].reshape(count, dim + 1)
    return Fit(
        float(theta[-1]),
        float(error),
        each[:, :dim],
        each[:, dim],
        float(theta[-2]),
        distances,
        2 * loss,
        dispersion,
        float(theta[-3]),
    )
