import inspect
import json
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from curvstream.errors import InputError

Name = Literal["enterprise", "drifting", "clustered", "two-views", "adjacent-spheres", "pair"]
_TRUTH = "truth.json"


def simulate(
    scenario: Annotated[Name, Argument(metavar="SCENARIO", help="One of those above.")],
    out: Annotated[Path | None, Option(metavar="DIR", help="Where to write. [default: the scenario's name]")] = None,
    seed: Annotated[int, Option(min=0, help="The same seed gives the same files.")] = 1,
    hosts: Annotated[int | None, Option(min=10, max=30_000, help="How many hosts or nodes.")] = None,
    days: Annotated[int | None, Option(min=1, max=366, help="The length of a flow log.")] = None,
    curvature: Annotated[float | None, Option(min=-10, max=10, help="Of `clustered`. [default: 0.5]")] = None,
    dimension: Annotated[int | None, Option(min=2, max=16, help="Of the latent space. [default: 3]")] = None,
    relation: Annotated[
        str | None, Option(help="Of `pair`: linear, exponential, quadratic, sine, circle or independent.")
    ] = None,
) -> None:
    """Write flows or graphs whose truth is known.

    \b
    enterprise        an office network under attack: flows.csv, labels.csv
    drifting          daily graphs whose curvature changes twice: flows.csv, labels.csv
    clustered         one graph on a sphere, in flat or in hyperbolic space: edges.csv
    two-views         the same hosts at curvatures 0.5 and 1.5: a.csv, b.csv
    adjacent-spheres  one graph on touching spheres of curvature 1 and 1.5: edges.csv
    pair              two graphs with related latent positions: a.csv, b.csv, positions.csv

    Example: curvstream simulate drifting --out sim && curvstream replay sim/flows.csv --window 1d --out out
    """
    from curvstream.simulate.scenarios import SCENARIOS

    make, out = SCENARIOS[scenario], out or Path(scenario)
    flags = {"hosts": hosts, "days": days, "curvature": curvature, "dimension": dimension, "relation": relation}
    given = {name: value for name, value in flags.items() if value is not None}
    signature = inspect.signature(make)
    if unused := sorted(given.keys() - signature.parameters.keys()):
        raise InputError(f"--{unused[0]} does not apply to {scenario}")
    arguments = signature.bind(seed, **given)
    arguments.apply_defaults()
    tables, truth = make(**arguments.arguments)
    paths = [out / f"{name}.csv" for name in tables]
    if not (out / _TRUTH).exists() and (taken := [path for path in paths if path.exists()]):
        raise InputError(f"{taken[0]} exists and is not from a simulation; give another --out")
    out.mkdir(parents=True, exist_ok=True)
    (out / _TRUTH).write_text(json.dumps({"scenario": scenario, **arguments.arguments, **truth}) + "\n")
    for path, table in zip(paths, tables.values(), strict=True):
        table.write_csv(path)
        typer.echo(f"{path}: {len(table):,} rows")
