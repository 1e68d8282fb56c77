"""Place all landmarks in a space of constant curvature, by the likelihood of the links between them."""

from dataclasses import dataclass

import numpy as np

from curvstream.compiled import Floats
from curvstream.geometry.landmarks import Counts
from curvstream.geometry.likelihood import evaluate, solve

FEWEST_LANDMARKS = 6
_LARGEST_DIMENSION = 8
_PENALTY = 2.3  # Deviance that each coordinate of a new dimension must explain. Noise alone explains about 1.5.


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
    blur: float
    distances: Floats
    deviance: float
    dispersion: float

    @property
    def dimension(self) -> int:
        return int(self.positions.shape[1])


@dataclass(frozen=True)
class Prior:
    """Standard deviations of the parameters: around a reference fit if there is one, or else around 0."""

    position: float = 10.0
    effect: float = 0.2
    offset: float = 1.0
    kappa: float = 2.5
    blur: float = 1.0
    scatter: float = 0.05  # No deviation, but the mean squared distance inside a landmark at a blur of 0.


def fit_cold(counts: Counts, distances: Floats, prior: Prior | None = None, dimension: int | None = None) -> Fit:
    """Fit from the Newton distances of at least FEWEST_LANDMARKS landmarks, and choose the dimension if not given."""
    prior, count = prior or Prior(), len(distances)
    sphere = (2.8 / max(distances.max(), 0.5)) ** 2
    scalings = {0.0: scaling(distances, 0.0), sphere: scaling(distances, sphere)}

    def rough(dim: int) -> Fit:
        """A few steps from each start show which to follow."""
        starts = [
            _pack(_unroll(points, dim, kappa), np.zeros(count), 0, 0, kappa) for kappa, points in scalings.items()
        ]
        lead = min((_descend(counts, start, prior, steps=3) for start in starts), key=lambda fit: fit.deviance)
        return _descend(counts, _parameters(lead), prior, enough=1)

    best = rough(dimension or 2)
    while not dimension and best.dimension < min(_LARGEST_DIMENSION, count // 3):
        higher = rough(best.dimension + 1)
        if best.deviance - higher.deviance < _PENALTY * (count - higher.dimension) * max(higher.dispersion, 1):
            break
        best = higher
    return fit_warm(counts, best, prior)


def fit_warm(counts: Counts, previous: Fit, prior: Prior | None = None, reference: Fit | None = None) -> Fit:
    """Fit new counts of the same landmarks, in the same dimension. A `prior` can hold the fit near a `reference`."""
    return _descend(counts, _parameters(previous), prior or Prior(), _parameters(reference) if reference else 0.0)


def fit_distances(distances: Floats, dimension: int | None = None) -> tuple[Fit, float]:
    """Least squares on distances between true points. Also returns the length that is the fit's unit."""
    # Counts that all equal N, with exposure N exp(d), have a deviance close to N times the squared errors in d.
    unit, links = distances.mean() / 2, np.full(distances.shape, 1e6)
    counts = Counts(links, links * np.exp(np.minimum(distances / unit, 50) + 20), np.full(len(links), -10.0))
    return fit_cold(counts, distances / unit, Prior(effect=0, offset=0, blur=0, scatter=1e-8), dimension), unit


def scaling(distances: Floats, kappa: float) -> Floats:
    """Classical scaling in flat space, or its counterpart on a sphere. The leading coordinates come first."""
    squares = distances**2
    flat = (squares.mean(0) + squares.mean(1)[:, None] - squares.mean() - squares) / 2
    values, vectors = np.linalg.eigh(np.cos(np.sqrt(kappa) * distances) if kappa else flat)
    return np.asarray(vectors * np.sqrt(np.maximum(values, 1e-3)))[:, ::-1]


def _unroll(points: Floats, dim: int, kappa: float) -> Floats:
    """Scaled points as tangent vectors at their mean."""
    if not kappa:
        return points[:, :dim]
    points = points[:, : dim + 1]
    axes = np.linalg.qr(points.mean(0)[:, None], mode="complete")[0]
    height, sideways = np.hsplit(points @ axes, [1])
    length = np.linalg.norm(sideways, axis=1, keepdims=True) + 1e-12
    return np.asarray(sideways / length * np.arctan2(length, height * np.copysign(1, height.sum())) / np.sqrt(kappa))


def _pack(positions: Floats, effects: Floats, blur: float, offset: float, kappa: float) -> Floats:
    return np.concatenate([np.column_stack([positions, effects]).ravel(), [blur, offset, kappa]])


def _parameters(fit: Fit) -> Floats:
    return _pack(fit.positions, fit.effects, fit.blur, fit.offset, fit.kappa)


def _descend(
    counts: Counts, theta: Floats, prior: Prior, centre: Floats | float = 0.0, steps: int = 50, enough: float = 0.05
) -> Fit:
    """Levenberg-Marquardt on half the deviance plus the prior's penalty, until a step gains less than `enough`."""
    links, exposure, pairs = (np.ascontiguousarray(x, float) for x in (counts.links, counts.exposure, counts.pairs))
    count, model = len(links), (links, exposure, pairs, counts.logistic, float(prior.scatter))
    dim = (len(theta) - 3) // count - 1
    each = np.full((count, dim), prior.position), np.full(count, prior.effect)
    stiffness = np.maximum(_pack(*each, prior.blur, prior.offset, prior.kappa), 1e-6) ** -2.0
    freedom = max(np.count_nonzero(np.triu(exposure, 1)) - count * (dim + 1) + dim * (dim + 1) / 2 - 2, 1)

    def penalty(theta: Floats) -> float:
        return float(stiffness @ (theta - centre) ** 2 / 2)

    loss, gradient, hessian, distances = evaluate(theta, *model)
    objective, damping = loss + penalty(theta), 1e-2
    for _ in range(steps):
        # Coordinates share one brake, as they share a unit. The global parameters must be free to follow them.
        scale = hessian.diagonal()
        brake = damping * np.concatenate([np.full(len(theta) - 3, scale[:-3].mean()), scale[-3:] / 100])
        slope = gradient + stiffness * (theta - centre)
        step = solve(hessian, stiffness + brake, slope)[0]
        result = evaluate(theta - step, *model)
        gain, promised = objective - result[0] - penalty(theta - step), step @ (slope + brake * step) / 2
        if gain > 0:
            theta, objective, (loss, gradient, hessian, distances) = theta - step, objective - gain, result
        if promised < enough * max(2 * loss / freedom, 1):
            break
        damping *= max(0.2, 1 - (2 * gain / promised - 1) ** 3) if gain > 0 else 5
    dispersion = 2 * loss / freedom
    error = float(np.sqrt(solve(hessian, stiffness, gradient)[1] * max(dispersion, 1)))
    landmarks, (blur, offset, kappa) = theta[:-3].reshape(count, dim + 1), theta[-3:].tolist()
    return Fit(kappa, error, landmarks[:, :dim], landmarks[:, dim], offset, blur, distances, 2 * loss, dispersion)
