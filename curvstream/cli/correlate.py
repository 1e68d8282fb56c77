from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from curvstream.cli.curvature import AsJson, Columns
from curvstream.errors import InputError


def correlate(
    first: Annotated[Path, Argument(help="An edge list or an adjacency matrix.")],
    second: Annotated[Path, Argument(help="Another, on some of the same nodes.")],
    dimension: Annotated[int | None, Option(help="Eigenpairs to keep. [default: chosen from the data]")] = None,
    embedding: Annotated[Literal["adjacency", "laplacian"], Option(help="The matrix to embed.")] = "adjacency",
    permutations: Annotated[int, Option(min=1, help="For the test.")] = 1000,
    seed: Annotated[int, Option(min=0, help="For the permutations.")] = 0,
    columns: Columns = None,
    as_json: AsJson = False,
) -> None:
    """Measure the correlation of two graphs on their shared nodes, and test that they are independent.

    Example: curvstream simulate pair --out pair && curvstream correlate pair/a.csv pair/b.csv
    """
    from curvstream.cli.graphs import print_json, read_graph
    from curvstream.geometry.correlation import graph_correlation
    from curvstream.geometry.graphs import Graph

    graphs = [read_graph(path, columns) for path in (first, second)]
    for path, graph in zip((first, second), graphs, strict=True):
        if not isinstance(graph, Graph):
            raise InputError(
                f"{path} is a matrix with entries other than 0 and 1; give links, not weights or distances"
            )
    found = graph_correlation(*graphs, dimension=dimension, embedding=embedding, permutations=permutations, seed=seed)
    if as_json:
        print_json(asdict(found))
        return
    typer.echo(f"graph correlation   {found.statistic:.3g}")
    typer.echo(f"independence        p = {found.pvalue:.2g}, from {permutations:,} permutations")
    typer.echo(f"shared nodes        {found.nodes:,}")
    typer.echo("dimensions          {} and {}, of the {} embedding".format(*found.dimensions, embedding))
