"""The studies of Wen, Wang and Zhu."""

from itertools import combinations

import numpy as np
import pandas as pd

from benchmarks.papers.baselines import hsic_correlation
from benchmarks.papers.curvature import rejected
from curvstream import graph_correlation
from curvstream.geometry.graphs import as_graph
from curvstream.simulate.pairs import RELATIONS, correlated_pair


def convergence():
    """gCor, and after the slash the HSIC correlation of the latent positions: means of 5 pairs."""
    for relation in ("linear", "exponential", "quadratic"):
        row = {"Relation": relation}
        for nodes in (100, 300, 1000, 3000):
            values = []
            for a, b, x, y in (correlated_pair([nodes, draw], nodes, relation) for draw in range(5)):
                latent = hsic_correlation(np.exp(-((x - x[:, None]) ** 2)), np.exp(-np.abs(y - y[:, None])))[1]
                values.append((graph_correlation(a, b, permutations=0).statistic, latent))
            row[f"{nodes:,} nodes"] = "{:.2f} / {:.2f}".format(*np.mean(values, axis=0))
        yield row


def power():
    """How often independence is rejected at the 5% level: 100 pairs each, and 1,000 for `independent`."""
    for relation in RELATIONS:
        row = {"Relation": relation}
        for nodes in (20, 50, 100, 200):
            draws = range(1000 if relation == "independent" else 100)
            pairs = [correlated_pair([nodes, draw], nodes, relation)[:2] for draw in draws]
            row[f"{nodes} nodes"] = " / ".join(
                rejected(graph_correlation(*pair, embedding=embedding, permutations=199) for pair in pairs)
                for embedding in ("adjacency", "laplacian")
            )
        yield row


def celegans(data):
    """Over embedding dimensions 1 to 10."""
    synapses = pd.read_csv(data / "celegans" / "NeuronConnect.csv").query("Type != 'NMJ'")
    targets = pd.read_csv(data / "celegans" / "NeuronFixedPoints.csv")
    wiring = as_graph(synapses)

    def part(prefix):
        rows = np.flatnonzero(np.isin(wiring.names, targets["Neuron"][targets["Landmark"].str.match(prefix)]))
        rows = rows[np.argsort(wiring.names[rows])]
        return wiring.adjacency[rows][:, rows].toarray()

    parts = {"sensory": part("Sensory"), "dorsal": part("MD[LR]"), "ventral": part("MV[LR]")}
    size, rng = min(map(len, parts.values())), np.random.default_rng(1)
    parts = {name: matrix[:size, :size] for name, matrix in parts.items()}
    cases = {f"{a} and {b}, by position": [(parts[a], parts[b])] for a, b in combinations(parts, 2)}
    controls = np.triu(rng.random((20, size, size)) < parts["sensory"].mean())
    cases["sensory and 20 random graphs"] = [(parts["sensory"], control) for control in controls]
    cases["chemical and electrical, by name"] = [(synapses.query("Type != 'EJ'"), synapses.query("Type == 'EJ'"))]
    for name, pairs in cases.items():
        found = [graph_correlation(*pair, dimension=dimension) for pair in pairs for dimension in range(1, 11)]
        statistics = [result.statistic for result in found]
        yield {
            "Graphs": name,
            "Nodes": found[0].nodes,
            "gCor": f"{min(statistics):.2f} to {max(statistics):.2f}",
            "p at most 0.05": rejected(found),
        }


STUDIES = (convergence, power, celegans)
