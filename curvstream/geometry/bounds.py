"""How far to trust a midpoint's curvature: its sampling error, bounds for an inexact midpoint, and local values."""

import math
from dataclasses import dataclass

import numpy as np

from curvstream.compiled import Floats, Ints, compiled
from curvstream.geometry.midpoint import best_midpoints, lengths, median_length, midpoint_curvature, quadruples


@dataclass(frozen=True)
class Region:
    """The curvature read at one midpoint (y, z, m), and the landmarks that lie nearer to it than to the others."""

    midpoint: tuple[int, int, int]
    landmarks: Ints
    kappa: float
    bounds: tuple[float, float]


def midpoint_error(sides: Floats, variances: Floats) -> Floats:
    """The delta method's standard error, for independent (dxy, dxz, dyz, dxm) with these variances, along axis 0."""
    nudges = 1e-5 * np.einsum("ij,j...->ij...", np.eye(4), sides)
    with np.errstate(invalid="ignore"):  # There is no slope at an infinite curvature.
        rises = [midpoint_curvature(*sides + nudge) - midpoint_curvature(*sides - nudge) for nudge in nudges]
    return np.asarray(np.sqrt(np.sum((rises / (2e-5 * sides)) ** 2 * variances, axis=0)))


def curvature_bounds(sides: Floats) -> tuple[Floats, Floats]:
    """The least and greatest curvature that fit (dxy, dxz, dyz, dxm, dym, dzm), on axis 0, where m is any point.

    The true midpoint lies at a known distance from m, for each curvature. So its distance from x is dxm, give or take
    that much.
    """
    rows = np.ascontiguousarray(sides.reshape(6, -1).T, float)
    return _limits(rows, -1.0).reshape(sides.shape[1:]), _limits(rows, 1.0).reshape(sides.shape[1:])


def separate_midpoints(distances: Floats, count: int, triangle_constant: float) -> list[Ints]:
    """The quadruples (x, y, z, m) of each of the best midpoints that share no landmark."""
    chosen, taken = list[Ints](), set[int]()
    for midpoint in best_midpoints(distances, 1000, triangle_constant):
        if len(chosen) < count and taken.isdisjoint(midpoint):
            chosen.append(quadruples(distances, midpoint[None], triangle_constant))
            taken.update(midpoint)
    return chosen


def local_curvatures(distances: Floats, count: int, triangle_constant: float) -> list[Region]:
    midpoints = separate_midpoints(distances, count, triangle_constant)
    regions, middles = [], [found[0, 3] for found in midpoints]
    for number, found in enumerate(midpoints):
        sides, (_, y, z, m) = lengths(distances, found), found[0].tolist()
        kappa, lower, upper = np.median([midpoint_curvature(*sides[:4]), *curvature_bounds(sides)], axis=1).tolist()
        regions.append(Region((y, z, m), np.flatnonzero(distances[middles].argmin(0) == number), kappa, (lower, upper)))
    return regions


@compiled
def _limits(rows: Floats, side: float) -> Floats:
    """The lower (side -1) or upper (side 1) bounds. The upper one can have several roots; the highest is safe."""
    limits = np.empty(len(rows))
    for row in range(len(rows)):
        dxy, dxz, dyz, dxm, dym, dzm = (
            rows[row, 0],
            rows[row, 1],
            rows[row, 2],
            rows[row, 3],
            rows[row, 4],
            rows[row, 5],
        )
        largest = (2 * math.pi / (dyz + max(dxy + dxz, dym + dzm))) ** 2
        # With kappa = largest * (1 - sinh(s)^2), walk down from the smallest sphere to the first root, then bisect.
        above, below, s = 0.0, np.inf, 0.0
        while below - above > 1e-7 and s < 6:  # Past 6, sinh overflows in median_length.
            kappa = largest * (1 - math.sinh(s) ** 2)
            if median_length(kappa, dxy, dxz, dyz) <= dxm + side * median_length(kappa, dym, dzm, dyz):
                below = s
            else:
                above = s
            s = (above + below) / 2 if below < np.inf else 1.25 * s + 0.05
        limits[row] = largest * (1 - math.sinh(below if side < 0 or below == np.inf else above) ** 2)
    return limits
