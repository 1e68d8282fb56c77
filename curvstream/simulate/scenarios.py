"""Each scenario as tables to write, by file name, with the truth behind them."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import csr_array, triu

from curvstream.simulate import latent, pairs

Scenario = tuple[dict[str, pl.DataFrame], dict[str, Any]]
DAY = 86400
_LABELLED_DAYS = 3


def clustered(seed: int, hosts: int = latent.HOSTS, curvature: float = 0.5, dimension: int = 3) -> Scenario:
    graph = latent.Population(seed, curvature, hosts, dimension).graph()
    return {"edges": edge_table(graph)}, {"curvature": curvature}


def two_views(seed: int, hosts: int = latent.HOSTS, dimension: int = 3) -> Scenario:
    a, b = latent.two_views(seed, kappas := (0.5, 1.5), hosts, dimension)
    return {"a": edge_table(a), "b": edge_table(b)}, {"curvatures": kappas}


def adjacent_spheres(seed: int, hosts: int = latent.HOSTS, dimension: int = 3) -> Scenario:
    graph = latent.adjacent_spheres(seed, kappas := (1.0, 1.5), hosts, dimension)
    return {"edges": edge_table(graph)}, {"curvatures": kappas}


def pair(seed: int, hosts: int = 500, relation: str = "linear") -> Scenario:
    a, b, x, y = pairs.correlated_pair(seed, hosts, relation)
    positions = pl.DataFrame({"node": np.arange(hosts), "x": x, "y": y})
    return {"a": edge_table(a), "b": edge_table(b), "positions": positions}, {"relation": relation}


def drifting(seed: int, hosts: int = 2500, dimension: int = 3, days: int = len(latent.DRIFT)) -> Scenario:
    """A flow for each link of each day's graph. Each change of curvature is labelled for its first three days."""
    kappas = np.array(latent.DRIFT)[np.arange(days) * len(latent.DRIFT) // days]
    rng, logs = np.random.default_rng([seed, 1]), []
    for day, graph in enumerate(latent.drifting(seed, kappas.tolist(), hosts, dimension)):
        links = edge_table(graph)
        logs.append(links.insert_column(0, pl.Series("time", day * DAY + rng.integers(DAY, size=len(links)))))
    flows = pl.concat(logs).sort("time", maintain_order=True).with_columns(_address("src"), _address("dst"))
    start = DAY * (1 + np.flatnonzero(np.diff(kappas)))
    labels = pl.DataFrame({"start": start, "end": start + _LABELLED_DAYS * DAY})
    labels = labels.with_columns(kind=pl.lit("curvature"), hosts=pl.lit(None, pl.String))
    return {"flows": flows, "labels": labels}, {"curvatures": kappas.tolist()}


def enterprise(seed: int, days: int = 28) -> Scenario:
    from curvstream.simulate.enterprise import simulate_enterprise

    flows, labels = simulate_enterprise(seed=seed, days=days)
    return {"flows": flows, "labels": labels}, {"attacks": labels["kind"].to_list()}


SCENARIOS: dict[str, Callable[..., Scenario]] = {
    make.__name__.replace("_", "-"): make
    for make in (enterprise, drifting, clustered, two_views, adjacent_spheres, pair)
}


def edge_table(graph: csr_array) -> pl.DataFrame:
    src, dst = triu(graph, format="coo").coords
    return pl.DataFrame({"src": src, "dst": dst})


def _address(column: str) -> pl.Expr:
    return pl.format("10.0.{}.{}", pl.col(column) // 250, pl.col(column) % 250 + 1).alias(column)
