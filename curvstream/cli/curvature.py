from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from curvstream.errors import InputError

Columns = Annotated[str | None, Option(metavar="A,B", help="The header names of an edge list's two ends.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]


def curvature(
    graph: Annotated[Path, Argument(help="An edge list, an adjacency matrix of 0 and 1, or a distance matrix.")],
    views: Annotated[list[Path] | None, Argument(help="Other views, to test against the first.")] = None,
    method: Annotated[Literal["fit", "pooled", "paper"] | None, Option(help="The estimator. [default: fit]")] = None,
    min_clique: Annotated[int, Option(help="The fewest hosts in a clique.")] = 4,
    max_landmarks: Annotated[int, Option(help="The most cliques to use.")] = 64,
    exact_seconds: Annotated[float | None, Option(min=0, help="List all cliques, within this time.")] = None,
    effects: Annotated[bool, Option(help="Allow for how gregarious each host is.")] = True,
    link: Annotated[Literal["exp", "expit"], Option(help="From distance to the chance of a link.")] = "exp",
    converge: Annotated[bool, Option("--converge", help="Repeat the Newton step until it converges.")] = False,
    dimension: Annotated[int | None, Option(help="Of the latent space. [default: chosen from the data]")] = None,
    midpoints: Annotated[int, Option(help="How many midpoints to pool.")] = 100,
    triangle_constant: Annotated[float, Option(help="From 1, any triangle, towards 2, equilateral ones.")] = 1.3,
    columns: Columns = None,
    as_json: AsJson = False,
) -> None:
    """Estimate the latent curvature of one graph or distance matrix, and test that it is constant.

    Example: curvstream simulate clustered --curvature -1 --out sim && curvstream curvature sim/edges.csv
    """
    from curvstream.cli.graphs import print_json, read_graph
    from curvstream.geometry.constancy import compare_estimates
    from curvstream.geometry.estimate import curvature_from_distances, estimate_curvature
    from curvstream.geometry.graphs import Graph
    from curvstream.geometry.midpoint import truncate

    shared: dict[str, Any] = {"dimension": dimension, "midpoints": midpoints, "triangle_constant": triangle_constant}
    cliques: dict[str, Any] = {"min_clique": min_clique, "max_landmarks": max_landmarks, "exact_seconds": exact_seconds}
    estimates = []
    for path in (graph, *(views or ())):
        data = read_graph(path, columns)
        if isinstance(data, Graph):
            found = estimate_curvature(
                data, method or "fit", effects=effects, link=link, converge=converge, **shared, **cliques
            )
        else:
            found = curvature_from_distances(data, method, **shared)
        if found.kappa is None:
            raise InputError(f"{path} gives no estimate: {found.status}")
        estimates.append(found)
    found, test = estimates[0], compare_estimates(estimates)
    assert found.kappa is not None
    result = {name: getattr(found, name) for name in ("kappa", "interval", "bounds", "status", "method", "dimension")}
    result |= {
        "truncated": truncate(found.kappa),
        "landmarks": len(found.distances),
        "constant_curvature": asdict(test),
    }
    result["regions"] = [asdict(region) | {"landmarks": region.landmarks.tolist()} for region in found.regions]
    if as_json:
        print_json(result)
    else:
        _print(result, "views" if views else "regions")


def _print(result: dict[str, Any], compared: str) -> None:
    def span(ends: tuple[float, float] | None) -> str:
        return "none" if ends is None else "{:.3g} to {:.3g}".format(*ends)

    def listed(kappas: list[float]) -> str:
        return ", ".join(f"{kappa:.3g}" for kappa in kappas) or "none"

    test, (low, high) = result["constant_curvature"], result["interval"] or (0, 0)
    shape = "" if low == high else " (spherical)" if low > 0 else " (hyperbolic)" if high < 0 else " (may be flat)"
    verdict = f"not tested: {test['status']}"
    if test["pvalue"] is not None:
        verdict = f"p = {test['pvalue']:.2g}, for {compared} of curvature {listed(test['kappas'])}"
    rows = {
        "curvature": f"{result['kappa']:.3g}{shape}",
        "95% interval": span(result["interval"]),
        "method": f"{result['method']}, on {result['landmarks']} landmarks"
        + (f" in {result['dimension']} dimensions" if result["dimension"] else ""),
        "midpoint bounds": f"{span(result['bounds'])}, if the distances were exact",
        "at best midpoints": listed([region["kappa"] for region in result["regions"]]),
        "constant curvature": verdict,
    }
    typer.echo("\n".join(f"{name:<20}{value}" for name, value in rows.items()))
