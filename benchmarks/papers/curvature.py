"""The studies of Wilkins-Reeves and McCormick, with `fit` beside their estimator."""

from itertools import product

import numpy as np
import pandas as pd

from curvstream import constant_curvature_test, curvature_from_distances, estimate_curvature, segment
from curvstream.geometry.constancy import compare_estimates
from curvstream.geometry.graphs import as_graph
from curvstream.geometry.midpoint import truncate
from curvstream.simulate.latent import DRIFT, Population, adjacent_spheres, drifting, two_views

KAPPAS = (-2, -1, -0.5, 0, 0.5, 1)
SIZES = (3536, 5000, 10_000)
# The least clique size, the number of cliques, and the curvature and p-value of the paper's Tables 2 and 3.
NETWORKS = {
    "astro": (19, 57, -0.01378, 0.03),
    "condmat": (12, 52, 0.107, 1.0),
    "gr": (7, 44, 0.0989, 1.0),
    "hep": (14, 42, -0.986, 1.0),
    "hep-theory": (7, 42, 0.1674, 0.24),
}


def graphs(draws, hosts=5000, dimension=3):
    for (number, kappa), draw in product(enumerate(KAPPAS), range(draws)):
        yield kappa, Population([hosts, dimension, number, draw], kappa, hosts, dimension).graph()


def rmse(estimates, kappas):
    """After truncation. No estimate counts as -10."""
    found = np.array([-np.inf if estimate.kappa is None else estimate.kappa for estimate in estimates])
    return np.sqrt(np.mean((truncate(found) - truncate(np.array(kappas, float))) ** 2))


def coverage(estimates, kappas):
    return share(
        bool(e.interval) and e.interval[0] <= k <= e.interval[1] for e, k in zip(estimates, kappas, strict=True)
    )


def rejected(tests):
    return share(test.pvalue is not None and test.pvalue <= 0.05 for test in tests)


def share(outcomes):
    return f"{np.mean(list(outcomes)):.0%}"


def consistency():
    """RMSE and the coverage of the 95% interval, on 60 graphs of each size."""
    methods = ("paper", "pooled", "fit")
    for hosts in (1250, 2500, *SIZES):
        rows = [(kappa, *(estimate_curvature(graph, m) for m in methods)) for kappa, graph in graphs(10, hosts)]
        kappas, *estimates = zip(*rows, strict=True)
        found = dict(zip(methods, estimates, strict=True))
        errors = {f"RMSE, `{method}`": rmse(found[method], kappas) for method in methods}
        yield {"Hosts": hosts} | errors | {f"Coverage, `{m}`": coverage(found[m], kappas) for m in methods}


def dimensions():
    """`fit`, not told the dimension, on 60 graphs of 5,000 hosts in each."""
    for dimension in (2, 3, 4, 5):
        kappas, found = zip(
            *((k, estimate_curvature(graph)) for k, graph in graphs(10, dimension=dimension)), strict=True
        )
        yield {
            "Dimension": dimension,
            "Found": share(estimate.dimension == dimension for estimate in found),
            "RMSE": rmse(found, kappas),
            "Coverage": coverage(found, kappas),
            "Constant curvature rejected": rejected(compare_estimates([estimate]) for estimate in found),
        }


def constancy():
    """How often constant curvature is rejected at the 5% level, in 30 draws of each case."""
    cases = {
        "One space (true null)": lambda draw, hosts: [Population([1, draw], KAPPAS[draw % 6], hosts).graph()],
        "Two views, both 0.5 (true null)": lambda draw, hosts: two_views([2, draw], (0.5, 0.5), hosts),
        "Two views, 0.5 and 1.5": lambda draw, hosts: two_views([3, draw], (0.5, 1.5), hosts),
        "Adjacent spheres, 1 and 1.5": lambda draw, hosts: [adjacent_spheres([4, draw], hosts=hosts)],
    }
    for (name, make), hosts in product(cases.items(), (5000, 10_000)):
        draws = (make(draw, hosts) for draw in range(30))
        tests = [[constant_curvature_test(*views, method=m) for m in ("paper", "fit")] for views in draws]
        paper, fit = zip(*tests, strict=True)
        yield {"Case": name, "Hosts": hosts, "`paper`": rejected(paper), "`fit`": rejected(fit)}


def changepoints():
    """Five sequences of 50 graphs, of curvature 1, 0.15 and 1.3, segmented with the absolute loss."""
    truth = (np.flatnonzero(np.diff(DRIFT)) + 1).tolist()
    for hosts in (2500, 5000):
        methods = ("paper", "pooled", "fit")
        sequences = [drifting(seed, hosts=hosts) for seed in range(5)]
        kappas = np.array([[[estimate_curvature(g, m).kappa for m in methods] for g in s] for s in sequences], float)
        for method, runs in zip(methods, truncate(kappas).transpose(2, 0, 1), strict=True):
            changes = [segment(run, "absolute") for run in runs]
            levels = [
                [np.nanmedian(part) for part in np.split(run, cuts) for _ in part]
                for run, cuts in zip(runs, changes, strict=True)
            ]
            hits = sum(any(abs(cut - change) <= 1 for cut in cuts) for cuts in changes for change in truth)
            yield {
                "Hosts": hosts,
                "Method": f"`{method}`",
                "Mean absolute deviation": np.abs(np.array(levels) - DRIFT).mean(),
                "Changes found to one step, of 10": hits,
                "Other changes": sum(map(len, changes)) - hits,
            }


def coauthors(data):
    """Median (10th to 90th percentile) of 20 picks of cliques, each after shuffling and dropping 2% of authors."""

    def spread(values):
        found = [value for value in values if value is not None]
        text = "{:.2f} ({:.2f} to {:.2f})".format(*np.percentile(found, [50, 10, 90]))
        return text if len(found) == len(values) else f"{text}, from {len(found)}"

    rng = np.random.default_rng(1)
    for name, (size, count, kappa, pvalue) in NETWORKS.items():
        whole = as_graph(pd.read_csv(data / "coauthors" / f"{name}.edges.csv.gz")).adjacency
        picks = [rng.permutation(whole.shape[0])[whole.shape[0] // 50 :] for _ in range(20)]
        options = {"min_clique": size, "max_landmarks": count, "triangle_constant": 1.2}
        paper, fit = (
            [estimate_curvature(whole[pick][:, pick], method, **options) for pick in picks]
            for method in ("paper", "fit")
        )
        stored = np.loadtxt(data / "coauthors" / f"{name}.distances.csv", delimiter=",")
        yield {
            "Network": name,
            "Table 3": kappa,
            "`paper`, on the authors' distances": curvature_from_distances(
                stored, "paper", triangle_constant=1.2
            ).kappa,
            "`paper`": spread([estimate.kappa and truncate(estimate.kappa) for estimate in paper]),
            "`fit`": spread([estimate.kappa for estimate in fit]),
            "p, Table 3": pvalue,
            "p, `paper`": spread([compare_estimates([estimate]).pvalue for estimate in paper]),
        }


STUDIES = (consistency, dimensions, constancy, changepoints, coauthors)
