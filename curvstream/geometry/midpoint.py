"""Curvature from a triangle x, y, z and the distance from x to the midpoint m of its side yz, which grows with it."""

import math
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from curvstream.compiled import Floats, Ints, compiled

TRUNCATION = 10.0
TRIANGLE_CONSTANT = 1.3
POOLED_MIDPOINTS = 100
_Number = TypeVar("_Number", float, Floats)


def truncate(kappa: _Number) -> _Number:
    """c tanh(kappa / c), which leaves small values nearly alone and brings infinite ones to c = 10."""
    return TRUNCATION * np.tanh(kappa / TRUNCATION)  # type: ignore[no-any-return]


def midpoint_curvature(dxy: ArrayLike, dxz: ArrayLike, dyz: ArrayLike, dxm: ArrayLike) -> Any:
    """The curvature at which triangle xyz has its midpoint m of yz at distance `dxm` from x. Arrays broadcast.

    It is -inf where `dxm` is too short for any space, and that of the smallest sphere that holds the triangle where
    it is too long. It is NaN where the sides make no triangle, or a flat one.

    >>> round(midpoint_curvature(math.pi / 2, math.pi / 2, 1.0, math.pi / 2), 6)
    1.0
    """
    sides = np.stack(np.broadcast_arrays(dxy, dxz, dyz, dxm), axis=-1, dtype=float)
    kappa = _roots(sides.reshape(-1, 4)).reshape(sides.shape[:-1])
    return kappa if kappa.ndim else float(kappa)


def midpoint_estimate(
    distances: Floats, midpoints: int = POOLED_MIDPOINTS, triangle_constant: float = TRIANGLE_CONSTANT
) -> float | None:
    """The truncated median over the fat triangles of the best midpoints; None if there is no such triangle.

    The paper's estimator has `midpoints=1`.
    """
    found = quadruples(distances, best_midpoints(distances, midpoints, triangle_constant), triangle_constant)
    return float(np.median(truncate(midpoint_curvature(*lengths(distances, found)[:4])))) if len(found) else None


def lengths(distances: Floats, quadruples: Ints) -> Floats:
    """dxy, dxz, dyz, dxm, dym and dzm of each row (x, y, z, m), from one matrix or a stack of them."""
    x, y, z, m = quadruples.T
    return np.stack([distances[..., a, b] for a, b in ((x, y), (x, z), (y, z), (x, m), (y, m), (z, m))])


def best_midpoints(distances: Floats, count: int, triangle_constant: float) -> Ints:
    """Rows (y, z, m), best first, of the pairs that are the base of a fat triangle, each with its best midpoint.

    At most about a twelfth of all pairs are given: few points have few good midpoints.
    """
    misfit, middle = _midpoints(np.ascontiguousarray(distances, float), float(triangle_constant))
    best = np.argsort(misfit, axis=None, kind="stable")[: min(count, 1 + misfit.size // 24, np.isfinite(misfit).sum())]
    y, z = np.divmod(best, len(distances))
    return np.stack([y, z, middle[y, z]], axis=1)


def quadruples(distances: Floats, midpoints: Ints, triangle_constant: float) -> Ints:
    """Rows (x, y, z, m), for each midpoint and each x that makes a fat triangle with it."""
    y, z, m = midpoints.T
    longest = np.maximum(np.maximum(distances[y], distances[z]), distances[y, z, None])
    fat = distances[y] + distances[z] + distances[y, z, None] > (1 + triangle_constant) * longest * (1 + 1e-9)
    fat[np.arange(len(m)), m] = False
    row, x = np.nonzero(fat)
    return np.column_stack([x, midpoints[row]])


@compiled
def _midpoints(distances: Floats, triangle_constant: float) -> tuple[Floats, Ints]:
    count = len(distances)
    misfit, middle = np.empty((count, count)), np.zeros((count, count), np.int64)
    misfit[:] = np.inf
    for y in range(count):
        for z in range(y + 1, count):
            base, least, fat, middle_is_fat = distances[y, z], np.inf, 0, False
            for m in range(count):
                left, right = distances[y, m], distances[z, m]
                is_fat = left + right + base > (1 + triangle_constant) * max(left, right, base) * (1 + 1e-9)
                fat += is_fat
                # The Frechet mean's objective, which is 1/2 at a true midpoint, plus the paper's term for balance.
                value = left * left + right * right + base * abs(left - right)
                if value < least and m != y and m != z:
                    least, middle[y, z], middle_is_fat = value, m, is_fat
            if fat > middle_is_fat and base > 0:
                misfit[y, z] = least / base**2
    return misfit, middle


@compiled
def median_length(kappa: float, dxy: float, dxz: float, dyz: float) -> float:
    """The distance from x to the midpoint of yz. Half-angle forms keep their precision near kappa = 0."""
    root = max(math.sqrt(abs(kappa)), 1e-30) / 2
    if kappa > 0:
        a, b, c = math.sin(root * dxy) ** 2, math.sin(root * dxz) ** 2, math.sin(root * dyz / 2) ** 2
        return math.asin(math.sqrt(min(max((a + b - 2 * c) / (2 - 4 * c), 0.0), 1.0))) / root
    a, b, c = math.sinh(root * dxy) ** 2, math.sinh(root * dxz) ** 2, math.sinh(root * dyz / 2) ** 2
    return math.asinh(math.sqrt(max((a + b - 2 * c) / (2 + 4 * c), 0.0))) / root


@compiled
def _roots(sides: Floats) -> Floats:
    kappa = np.empty(len(sides))
    for row in range(len(sides)):
        dxy, dxz, dyz, dxm = sides[row, 0], sides[row, 1], sides[row, 2], sides[row, 3]
        perimeter = dxy + dxz + dyz
        if not (2 * max(dxy, dxz, dyz) < perimeter < np.inf and dxm >= 0):
            kappa[row] = np.nan
            continue
        largest = (2 * math.pi / perimeter) ** 2
        low, high, step = 0.0, 0.0, largest
        below = above = median_length(0.0, dxy, dxz, dyz) - dxm
        if above < 0:
            high, above = largest, median_length(largest, dxy, dxz, dyz) - dxm
        while below >= 0 and step < 5e4 * largest:  # Past that, sinh overflows.
            high, above = low, below
            low, below = -step, median_length(-step, dxy, dxz, dyz) - dxm
            step *= 4
        if above <= 0 or below >= 0:
            kappa[row] = high if above <= 0 else -np.inf
            continue
        for _ in range(60):  # Regula falsi in its Illinois form. From here, `high` is just the newer end.
            guess = (low * above - high * below) / (above - below)
            error = median_length(guess, dxy, dxz, dyz) - dxm
            if error * above < 0:
                low, below = high, above
            else:
                below /= 2
            high, above = guess, error
            if abs(error) < 1e-12 * perimeter:
                break
        kappa[row] = high
    return kappa
