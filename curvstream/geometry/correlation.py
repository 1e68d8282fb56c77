"""Graph correlation (Wen, Wang and Zhu): do two graphs on the same nodes have dependent latent positions?

Each graph's kernel is estimated by a few eigenpairs, K = U S U'. Every sum over pairs of nodes then reduces to products
of thin matrices, so no n-by-n matrix is formed.
"""

import zlib
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
from scipy.sparse import csr_array, diags_array
from scipy.sparse.linalg import ArpackNoConvergence, eigsh

from curvstream.compiled import Floats
from curvstream.errors import InputError
from curvstream.geometry.choices import check_choice
from curvstream.geometry.graphs import as_graph, on_shared_nodes

Embedding = Literal["adjacency", "laplacian"]
FEWEST_NODES = 4
_MOST_CHOSEN = 10
_MOST_GIVEN = 100


@dataclass(frozen=True)
class Correlation:
    statistic: float  # gCor
    pvalue: float | None  # None without permutations
    covariance: float  # gCov
    dimensions: tuple[int, int]
    nodes: int


@dataclass(frozen=True)
class Kernel:
    """The matrix vectors @ diag(values) @ vectors.T, with a row of `vectors` for each node."""

    values: Floats
    vectors: Floats


def graph_correlation(
    a: Any,
    b: Any,
    *,
    dimension: int | None = None,
    embedding: Embedding = "adjacency",
    permutations: int = 1000,
    seed: int = 0,
) -> Correlation:
    """gCor of two graphs on the nodes that they share, and the permutation test of their independence.

    Each is a sparse or dense adjacency matrix, an igraph graph, or a table with a row for each link. Nodes are matched
    by name, or else by row. Unless `dimension` is given, each graph keeps the eigenvalues that stand above its noise.

    >>> from curvstream.simulate.pairs import correlated_pair
    >>> graph_correlation(*correlated_pair(seed=1, nodes=200, relation="quadratic")[:2]).pvalue < 0.01
    True
    """
    check_choice("embedding", embedding, get_args(Embedding))
    if permutations < 0:
        raise InputError(f"the number of permutations cannot be {permutations}")
    graphs = on_shared_nodes(as_graph(a), as_graph(b))
    nodes = graphs[0].shape[0]
    if nodes < FEWEST_NODES:
        raise InputError(f"too few nodes: the graphs share {nodes}, and correlation needs {FEWEST_NODES} or more")
    if dimension is not None and not 1 <= dimension <= min(nodes - 1, _MOST_GIVEN):
        raise InputError(f"the dimension must be 1 to {min(nodes - 1, _MOST_GIVEN)} here, not {dimension}")
    for which, graph in zip(("first", "second"), graphs, strict=True):
        if graph.nnz in (0, nodes * (nodes - 1)):
            fault = "every possible link" if graph.nnz else "no links"
            raise InputError(f"the {which} graph has {fault} among the {nodes} shared nodes, so nothing in it varies")
    first, second = (embed(graph, dimension, embedding) for graph in graphs)
    found = kernel_correlation(first, second, permutations, seed)
    if found is None:
        raise InputError("the embedding of one graph tells no nodes apart but by their degree; try more dimensions")
    return found


def embed(adjacency: csr_array, dimension: int | None = None, embedding: Embedding = "adjacency") -> Kernel:
    """The eigenpairs of largest magnitude, with their signs: graphs of clients and servers have large negative ones."""
    matrix, degree = adjacency.astype(float), np.diff(adjacency.indptr).astype(float)
    nodes, variance = len(degree), degree * (1 - degree / len(degree))
    # Just past the edge of the spectrum of a random graph with these degrees.
    noise = 2.1 * np.sqrt(variance @ variance / variance.sum()) + 1
    if embedding == "laplacian":
        scale = diags_array(np.maximum(degree, 1) ** -0.5)
        matrix, noise = scale @ matrix @ scale, noise * degree.sum() / (degree @ degree)
    # Where eigenvalues tie, the start picks the vectors. A start shared by two graphs would make them look dependent.
    start = np.random.default_rng(zlib.crc32(degree.tobytes() + adjacency.indices[:999].astype(int).tobytes()))

    def eigenpairs(count: int, **accuracy: Any) -> Kernel:
        if nodes <= max(100, 3 * count):
            values, vectors = np.linalg.eigh(matrix.toarray())
        else:
            values, vectors = eigsh(matrix, count, v0=start.normal(size=nodes), **accuracy)
        top = np.argsort(-np.abs(values) - 1e-9 * values)[:count]
        return Kernel(values[top], vectors[:, top])

    rough = eigenpairs(dimension or _MOST_CHOSEN, tol=0.03)
    dimension = dimension or max(2, int(np.sum(np.abs(rough.values) > noise)))
    with suppress(ArpackNoConvergence):  # Then eigenvalues are too close for their order to matter.
        return eigenpairs(dimension, tol=1e-9, maxiter=max(10, min(300, 1_000_000 // nodes)))
    return Kernel(rough.values[:dimension], rough.vectors[:, :dimension])


def kernel_correlation(a: Kernel, b: Kernel, permutations: int = 0, seed: int = 0) -> Correlation | None:
    """None if either kernel is 0 after U-centring."""
    nodes, first, second = len(a.vectors), _features(a), _features(b)

    def product(x: Kernel, y: Kernel, inner: Floats, totals: float) -> float:
        """The sum over i != j of the product of two U-centred kernels, over n (n - 3), from their features."""
        entries = x.values @ inner[:-2, :-2] ** 2 @ y.values - inner[-2, -2]
        centring = 2 * inner[-1, -1] / (nodes - 2) - totals / ((nodes - 1) * (nodes - 2))
        return float(entries - centring) / (nodes * (nodes - 3))

    total_a, total_b = first[:, -1].sum(), second[:, -1].sum()
    variance_a, variance_b = product(a, a, first.T @ first, total_a**2), product(b, b, second.T @ second, total_b**2)
    if min(variance_a / (a.values @ a.values), variance_b / (b.values @ b.values)) < 1e-12 / nodes**2:
        return None
    covariance, scale = product(a, b, first.T @ second, total_a * total_b), float(np.sqrt(variance_a * variance_b))
    rng = np.random.default_rng(seed)
    shuffled = (second.take(rng.permutation(nodes), axis=0) for _ in range(permutations))
    as_large = sum(product(a, b, first.T @ other, total_a * total_b) >= covariance - 1e-9 * scale for other in shuffled)
    pvalue = (1 + as_large) / (1 + permutations) if permutations else None
    return Correlation(min(covariance / scale, 1.0), pvalue, covariance, (len(a.values), len(b.values)), nodes)


def _features(kernel: Kernel) -> Floats:
    """For each node: its coordinates, its diagonal entry, and the sum of the rest of its row."""
    diagonal = kernel.vectors**2 @ kernel.values
    rows = kernel.vectors @ (kernel.values * kernel.vectors.sum(0)) - diagonal
    return np.ascontiguousarray(np.column_stack([kernel.vectors, diagonal, rows]))
