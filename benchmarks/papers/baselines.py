"""The plain ways to the same answers. Tests use them as oracles, and the benchmark as the speed to beat."""

from itertools import combinations

import cvxpy as cp
import numpy as np
from scipy.sparse import csr_array

from curvstream.geometry.distances import FARTHEST


def triangle_constraints(count):
    """The matrix T of T d <= 0: every triangle inequality on the upper triangle d of a distance matrix."""
    index = np.zeros((count, count), int)
    index[np.triu_indices(count, 1)] = np.arange(count * (count - 1) // 2)
    i, j, k = np.array(list(combinations(range(count), 3))).T
    sides = np.column_stack([index[i, j], index[i, k], index[j, k]])
    columns = np.concatenate([np.roll(sides, shift, axis=1) for shift in range(3)])
    return csr_array((np.tile([1.0, -1, -1], len(columns)), (np.arange(len(columns)).repeat(3), columns.ravel())))


def best_metric(count, loss, **solver):
    """Minimise loss(d) over all metrics, with a general convex solver."""
    d = cp.Variable(count * (count - 1) // 2)
    cp.Problem(cp.Minimize(loss(d)), [triangle_constraints(count) @ d <= 0, d >= 0, d <= FARTHEST]).solve(**solver)
    matrix = np.zeros((count, count))
    matrix[np.triu_indices(count, 1)] = d.value
    return matrix + matrix.T


def nearest_metric(target, weight, **solver):
    upper = np.triu_indices(len(target), 1)
    return best_metric(len(target), lambda d: weight[upper] @ cp.square(d - target[upper]), **solver)


def hsic_correlation(first, second):
    """The unbiased HSIC of two n-by-n kernels, and the same as a correlation."""
    count = len(first)

    def centred(kernel):
        kernel = kernel - np.diag(kernel.diagonal())
        rows = kernel.sum(1)
        kernel = kernel - (rows + rows[:, None]) / (count - 2) + rows.sum() / ((count - 1) * (count - 2))
        return kernel - np.diag(kernel.diagonal())

    a, b = centred(first), centred(second)
    return (a * b).sum() / (count * (count - 3)), (a * b).sum() / np.sqrt((a * a).sum() * (b * b).sum())
