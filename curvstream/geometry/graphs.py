"""The graphs that users bring, as one kind: undirected, unweighted, without loops, with named nodes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse

from curvstream.errors import InputError
from curvstream.formats.catalog import GENERIC, plain

END_NAMES = [
    (*GENERIC.fields["src"].split(), "node1", "fromnodeid", "head", "u"),
    (*GENERIC.fields["dst"].split(), "node2", "tonodeid", "tail", "v", "target"),
]


@dataclass(frozen=True)
class Graph:
    adjacency: csr_array
    names: NDArray[Any] | None = None  # Without names, nodes are known by their row.

    @property
    def labels(self) -> NDArray[Any]:
        return np.arange(self.adjacency.shape[0]) if self.names is None else self.names


def as_graph(graph: Any) -> Graph:
    """From a sparse or dense adjacency matrix, an igraph graph, or a pandas or Polars table with a row for each link.

    A link in either direction, of any weight but 0, is a link.
    """
    if isinstance(graph, Graph):
        return graph
    if hasattr(graph, "get_edgelist"):
        names = np.array(graph.vs["name"]) if graph.is_named() else None
        src, dst = np.array(graph.get_edgelist(), np.int64).reshape(-1, 2).T
        return _from_pairs(src, dst, graph.vcount(), names)
    if hasattr(graph, "columns"):
        if hasattr(graph, "index") and len(graph) > 2 and graph.index.equals(graph.columns):
            return from_matrix(graph.to_numpy(), graph.index.to_numpy())
        return _from_table(graph)
    return from_matrix(graph)


def from_matrix(matrix: Any, names: NDArray[Any] | None = None) -> Graph:
    matrix = matrix if issparse(matrix) else np.asarray(matrix)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.dtype.kind not in "biuf":
        raise InputError(
            "a graph must be a square adjacency matrix of numbers, an igraph graph or a table of links, "
            f"not values of type {matrix.dtype} and shape {matrix.shape}"
        )
    matrix = csr_array(matrix)
    if not (matrix.data >= 0).all():
        raise InputError("the adjacency matrix has negative or missing entries; use 0 for no link")
    linked = matrix.astype(bool)
    linked = linked + linked.T
    if linked.diagonal().any():
        linked.setdiag(False)
        linked.eliminate_zeros()
    linked.sum_duplicates()
    return Graph(linked, names)


def _from_pairs(src: NDArray[Any], dst: NDArray[Any], count: int, names: NDArray[Any] | None) -> Graph:
    return from_matrix(csr_array((np.ones(len(src), bool), (src, dst)), shape=(count, count)), names)


def _from_table(table: Any) -> Graph:
    import polars as pl

    columns = {plain(str(column)): column for column in reversed(table.columns)}
    ends = [next((columns[name] for name in names if name in columns), None) for names in END_NAMES]
    if len(table.columns) < 2:
        raise InputError("a table of links needs two columns of nodes, such as src and dst")
    both = [table[column] for column in (table.columns[:2] if None in ends else ends)]
    both = [pl.Series("node", end.astype("string") if str(end.dtype) == "object" else end) for end in both]
    both = [end if end.dtype.is_numeric() else end.cast(pl.String) for end in both]
    nodes = pl.concat([end.to_frame() for end in both], how="vertical_relaxed")["node"]
    if nodes.has_nulls():
        raise InputError(f"row {nodes.is_null().arg_true()[0] % len(table) + 1} of the table of links lacks a node")
    # The order of nodes settles ties, so it must depend neither on that of the rows nor on numbers being text.
    names = nodes.unique().to_frame().sort(pl.first().cast(pl.String).str.len_bytes(), "node")["node"]
    numbers = nodes.replace_strict(names, np.arange(len(names)), return_dtype=pl.Int32).to_numpy().astype(np.int32)
    return _from_pairs(numbers[: len(table)], numbers[len(table) :], len(names), names.to_numpy())


def on_shared_nodes(a: Graph, b: Graph) -> tuple[csr_array, csr_array]:
    """Both graphs on the nodes that they have in common, in the same order."""
    if a.names is None and b.names is None:
        if a.adjacency.shape != b.adjacency.shape:
            sizes = f"{a.adjacency.shape[0]} and {b.adjacency.shape[0]}"
            raise InputError(f"the graphs have {sizes} nodes and no names to match them by; give tables of links")
        return a.adjacency, b.adjacency
    in_a, in_b = ({str(name): row for row, name in enumerate(graph.labels.tolist())} for graph in (a, b))
    if len(in_a) < len(a.labels) or len(in_b) < len(b.labels):
        raise InputError("two nodes of a graph have the same name, so the graphs cannot be matched")
    shared = [name for name in in_a if name in in_b]
    if not shared:
        raise InputError(f"the graphs share no nodes: theirs have names like {list(in_a)[:2]} and {list(in_b)[:2]}")
    rows_a, rows_b = [in_a[name] for name in shared], [in_b[name] for name in shared]
    return a.adjacency[rows_a][:, rows_a], b.adjacency[rows_b][:, rows_b]
