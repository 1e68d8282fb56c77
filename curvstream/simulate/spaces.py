"""Spheres, flat space and hyperbolic space as one model: stereographic coordinates with Möbius addition."""

import numpy as np

from curvstream.compiled import Floats


def from_tangent(vectors: Floats, kappa: float) -> Floats:
    """The points reached by walking each vector from the origin."""
    if kappa == 0:
        return vectors / 2
    angle = np.sqrt(abs(kappa)) * np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-300
    return np.asarray(vectors * ((np.tan if kappa > 0 else np.tanh)(angle / 2) / angle))


def translate(points: Floats, by: Floats, kappa: float) -> Floats:
    """The isometry that takes the origin to `by`."""
    dot, by2, points2 = (kappa * _dot(a, b)[..., None] for a, b in ((by, points), (by, by), (points, points)))
    return np.asarray(((1 - 2 * dot - points2) * by + (1 + by2) * points) / (1 - 2 * dot + by2 * points2))


def distance(a: Floats, b: Floats, kappa: float) -> Floats:
    half_chord = np.sqrt(_dot(a - b, a - b) / ((1 + kappa * _dot(a, a)) * (1 + kappa * _dot(b, b))))
    if kappa == 0:
        return np.asarray(2 * half_chord)
    sine = np.sqrt(abs(kappa)) * half_chord
    return np.asarray(2 * (np.arcsin(np.minimum(sine, 1)) if kappa > 0 else np.arcsinh(sine)) / np.sqrt(abs(kappa)))


def uniform_in_ball(rng: np.random.Generator, count: int, dimension: int, radius: float, kappa: float) -> Floats:
    """Tangent vectors of points spread evenly, by volume, within `radius` of the origin."""
    radii = np.linspace(0, min(radius, np.pi / np.sqrt(kappa)) if kappa > 0 else radius, 1000)
    area = np.abs(radii * np.sinc(radii * np.emath.sqrt(kappa) / np.pi)) ** (dimension - 1)
    directions = rng.standard_normal((count, dimension))
    lengths = rng.choice(radii, count, p=area / area.sum())
    return np.asarray(directions * (lengths / np.linalg.norm(directions, axis=1))[:, None])


def _dot(a: Floats, b: Floats) -> Floats:
    return np.asarray(np.einsum("...i,...i->...", a, b))
