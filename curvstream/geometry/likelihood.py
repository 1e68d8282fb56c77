"""The fit's inner loops: how well points in a space of constant curvature explain the links between landmarks.

A point is a tangent vector at an origin, so any vector is valid at any curvature and everything is smooth through 0.
The parameters are one vector: each landmark's coordinates and effect, then the blur, the offset and the curvature.

A landmark's hosts lie near one point, not on it. That makes near landmarks seem farther apart and, on a sphere,
opposite ones nearer, which would pass for curvature. So a squared chord is replaced by its mean under such scatter.
"""

import math

import numpy as np

from curvstream.compiled import Floats, compiled

# A count with mean mu has variance mu / (1 + _DENSE mu / pairs): nearly binomial, without the pole at a full count.
_DENSE = 1.5


@compiled
def _stumpff(z: float) -> tuple[float, float, float, float]:
    """sin(r) / r and (1 - cos(r)) / r^2 for r = sqrt(z), continued to z <= 0, and their derivatives in z."""
    if abs(z) < 1e-3:
        return 1 - z / 6 + z * z / 120, 1 / 2 - z / 24 + z * z / 720, z / 60 - 1 / 6, z / 360 - 1 / 24
    r = math.sqrt(abs(z))
    sine, cosine = (math.sin(r) / r, math.cos(r)) if z > 0 else (math.sinh(r) / r, math.cosh(r))
    versine = (1 - cosine) / z
    return sine, versine, (cosine - sine) / (2 * z), (sine - 2 * versine) / (2 * z)


@compiled
def _arc(t: float) -> tuple[float, float]:
    """An arc over its chord, asin(r) / r for r = sqrt(t), continued to t <= 0, and its derivative in t."""
    if abs(t) < 1e-4:
        return 1 + t / 6 + 3 * t * t / 40, 1 / 6 + 3 * t / 20
    r = math.sqrt(abs(t))
    ratio = (math.asin(r) if t > 0 else math.log(r + math.sqrt(1 - t))) / r
    return ratio, (1 / math.sqrt(1 - t) - ratio) / (2 * t)


@compiled
def _compare(seen: float, mean: float, pairs: float, logistic: bool) -> tuple[float, float, float]:
    """Half the deviance of one count, its slope in log(mean), and its information."""
    surprise = seen * math.log(seen / mean) if seen > 0 else 0.0
    if logistic:  # Here mean / pairs is the odds.
        chance, gaps = mean / (mean + pairs), pairs - seen
        surprise += pairs * math.log(1 + mean / pairs) + (gaps * math.log(gaps / pairs) if gaps > 0 else 0.0)
        return surprise, pairs * chance - seen, pairs * chance * (1 - chance)
    crowding, excess = _DENSE / pairs, mean - seen
    return surprise + excess + crowding * excess**2 / 2, excess * (1 + crowding * mean), mean * (1 + crowding * mean)


@compiled
def evaluate(
    theta: Floats, links: Floats, exposure: Floats, pairs: Floats, logistic: bool, scatter: float
) -> tuple[float, Floats, Floats, Floats]:
    """Half the deviance, its gradient, its Gauss-Newton Hessian (upper triangle), and the distances.

    The mean squared chord inside a landmark is scatter * exp(blur).
    """
    count, size = len(links), len(theta)
    width = (size - 3) // count
    dim, blur, offset, kappa = width - 1, scatter * math.exp(theta[-3]), theta[-2], theta[-1]
    shrink = 1 - kappa * blur / 2
    # In the space that embeds ours, a point x lies at sine * x sideways, and sqrt(kappa) * drop below the origin.
    radius2, sine, drop = np.zeros(count), np.empty(count), np.empty(count)
    sine_slope, drop_slope = np.empty(count), np.empty(count)
    for a in range(count):
        for k in range(dim):
            radius2[a] += theta[a * width + k] ** 2
        sine[a], versine, sine_slope[a], versine_slope = _stumpff(kappa * radius2[a])
        drop[a], drop_slope[a] = versine * radius2[a], versine_slope * radius2[a] ** 2
    loss, gradient, hessian, distances = 0.0, np.zeros(size), np.zeros((size, size)), np.zeros((count, count))
    apart, slope, index = np.empty(dim), np.empty(2 * width + 3), np.empty(2 * width + 3, np.uint64)
    slope[dim] = slope[width + dim] = slope[-2] = 1.0
    index[-3], index[-2], index[-1] = size - 3, size - 2, size - 1
    for a in range(count):
        for b in range(a + 1, count):
            fall, sharp2, along_a, along_b = drop[a] - drop[b], 0.0, 0.0, 0.0
            for k in range(dim):
                apart[k] = sine[a] * theta[a * width + k] - sine[b] * theta[b * width + k]
                sharp2 += apart[k] ** 2
                along_a += apart[k] * theta[a * width + k]
                along_b += apart[k] * theta[b * width + k]
            sharp2 = max(sharp2 + kappa * fall**2, 0.0)
            chord2 = sharp2 * shrink + blur
            chord, t = math.sqrt(chord2), min(kappa * chord2 / 4, 1 - 1e-9)
            ratio, ratio_slope = _arc(t)
            distances[a, b] = distances[b, a] = chord * ratio
            if exposure[a, b] <= 0:
                continue
            # The slopes of the log of the expected count.
            widen = 1 / (chord * math.sqrt(1 - t))
            stretch = widen * shrink
            radial_a = kappa * (2 * sine_slope[a] * along_a + fall * sine[a])
            radial_b = kappa * (2 * sine_slope[b] * along_b + fall * sine[b])
            for k in range(dim):
                slope[k] = -stretch * (sine[a] * apart[k] + radial_a * theta[a * width + k])
                slope[width + k] = stretch * (sine[b] * apart[k] + radial_b * theta[b * width + k])
            bend = sine_slope[a] * radius2[a] * along_a - sine_slope[b] * radius2[b] * along_b
            bend += fall**2 / 2 + kappa * fall * (drop_slope[a] - drop_slope[b])
            slope[-3] = -widen * blur * (1 - kappa * sharp2 / 2) / 2
            slope[-1] = widen * sharp2 * blur / 4 - stretch * bend - chord * chord2 * ratio_slope / 4
            mean = exposure[a, b] * math.exp(offset + theta[a * width + dim] + theta[b * width + dim] - chord * ratio)
            misfit, residual, information = _compare(links[a, b], mean, pairs[a, b], logistic)
            loss += misfit
            for k in range(width):
                index[k], index[width + k] = a * width + k, b * width + k
            for i in range(len(slope)):
                gradient[index[i]] += residual * slope[i]
                weighted = information * slope[i]
                for j in range(i, len(slope)):
                    hessian[index[i], index[j]] += weighted * slope[j]
    return loss, gradient, hessian, distances


@compiled
def solve(hessian: Floats, ridge: Floats, gradient: Floats) -> tuple[Floats, float]:
    """Solve (hessian + diag(ridge)) x = gradient by Cholesky; also give the last diagonal entry of the inverse.

    LAPACK's threads make systems of this size slower on a busy machine, and its rounding depend on the core count.
    """
    size = len(gradient)
    upper = np.empty((size, size + 1))  # The last column is the right-hand side.
    for i in range(size):
        row = upper[i, i:]
        for j in range(size - i):
            row[j] = hessian[i, i + j]
        row[0] += ridge[i]
        row[-1] = gradient[i]
        for k in range(0, i - 3, 4):  # Four rows at a time, as the loop is bound by memory.
            p, q, r, s = upper[k, i:], upper[k + 1, i:], upper[k + 2, i:], upper[k + 3, i:]
            p0, q0, r0, s0 = p[0], q[0], r[0], s[0]
            for j in range(len(row)):
                row[j] -= p0 * p[j] + q0 * q[j] + r0 * r[j] + s0 * s[j]
        for k in range(i - i % 4, i):
            p = upper[k, i:]
            for j in range(len(row)):
                row[j] -= p[0] * p[j]
        scale = 1 / math.sqrt(row[0])
        for j in range(len(row)):
            row[j] *= scale
    x = np.empty(size)
    for i in range(size - 1, -1, -1):
        rest = upper[i, size]
        for j in range(i + 1, size):
            rest -= upper[i, j] * x[j]
        x[i] = rest / upper[i, i]
    return x, 1 / upper[size - 1, size - 1] ** 2
