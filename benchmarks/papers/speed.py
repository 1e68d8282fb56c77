"""Processor time beside the plain ways to the same answers. Run these with OPENBLAS_NUM_THREADS=1."""

import time
import tracemalloc
from functools import partial

import igraph
import numpy as np
from scipy.sparse import csr_array, triu
from scipy.stats import multiscale_graphcorr

from benchmarks.papers.baselines import nearest_metric
from curvstream import estimate_curvature, graph_correlation
from curvstream.geometry.cliques import find_cliques
from curvstream.geometry.constancy import subsample_distances
from curvstream.geometry.correlation import embed
from curvstream.geometry.distances import newton_distances, newton_problem, start_distances
from curvstream.geometry.fit import fit_cold, fit_warm
from curvstream.geometry.landmarks import count_links
from curvstream.geometry.settling import find_landmarks
from curvstream.simulate.latent import Population
from curvstream.simulate.pairs import correlated_pair


def seconds(work, repeats=1):
    """With repeats, the median, which leaves out compilation."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return float(np.median(times))


def versus(job, ours, baseline, theirs):
    return {"Job": job, "ms": 1000 * ours, "Baseline": baseline, "Its seconds": theirs, "Ratio": theirs / ours}


def curvature_speed():
    """Medians over three graphs of 5,000 hosts, with 60 cliques each."""
    times = []
    for kappa in (-1, 0, 1):
        graph = Population(1, kappa).graph()
        source = estimate_curvature(graph, "paper", max_landmarks=60).source
        problem = newton_problem(source.counts, start_distances(source.counts))
        whole = igraph.Graph(edges=np.transpose(triu(graph).nonzero()).tolist())
        times.append(
            [
                seconds(partial(newton_distances, source.counts), 9),
                seconds(partial(subsample_distances, source, 200, np.random.default_rng(1))),
                seconds(partial(estimate_curvature, graph), 5),
                seconds(partial(estimate_curvature, graph, "paper"), 5),
                seconds(partial(nearest_metric, *problem, solver="OSQP")),
                seconds(partial(whole.maximal_cliques, 8)),
            ]
        )
    newton, subsamples, fit, paper, osqp, listing = np.median(times, axis=0)
    yield versus("One Newton step", newton, "CVXPY with OSQP", osqp)
    yield versus("200 subsamples", subsamples, "One such solve", osqp)
    for method, ours in (("fit", fit), ("paper", paper)):
        yield versus(
            f"A whole estimate, `{method}`", ours, "Listing cliques of 8 or more, and one solve", listing + osqp
        )


def window_speed():
    """The steps of a stream, on the second of two draws of 5,000 hosts. Warm steps start from the first."""
    people = Population(1, 0.5)
    first, second = people.graph(), people.graph()
    for limit in (12, 50):
        landmarks = find_landmarks(first, limit=limit)
        before, counts = count_links(first, landmarks), count_links(second, landmarks)
        distances, multipliers = newton_distances(before)
        steps = {
            "Cliques": partial(find_cliques, second, limit=limit),
            "Landmarks": partial(find_landmarks, second, limit=limit),
            "Counts": partial(count_links, second, landmarks),
            "Newton, cold": partial(newton_distances, counts),
            "Newton, warm": partial(newton_distances, counts, multipliers),
            "Fit, cold": partial(fit_cold, counts, newton_distances(counts)[0]),
            "Fit, warm": partial(fit_warm, counts, fit_cold(before, distances)),
        }
        yield {"K": limit} | {f"{name}, ms": 1000 * seconds(step, 9) for name, step in steps.items()}


def correlation_speed():
    """1,000 permutations at 500 nodes. MGC is given the embeddings, and gCor computes its own."""
    pair = correlated_pair(1, 500)[:2]
    points = [kernel.vectors * np.sqrt(np.abs(kernel.values)) for kernel in (embed(g, 2, "laplacian") for g in pair)]
    ours, theirs = seconds(partial(graph_correlation, *pair), 5), seconds(partial(multiscale_graphcorr, *points))
    yield versus("gCor and its test", ours, "`scipy.stats.multiscale_graphcorr`", theirs)


def correlation_scale():
    """1,000 permutations, on graphs that have four fifths of their links inside the same five groups."""
    rng, nodes, links = np.random.default_rng(1), 100_000, 1_000_000

    def draw():
        src, dst = rng.integers(nodes, size=(2, links))
        dst = np.where(rng.random(links) < 0.8, dst - dst % 5 + src % 5, dst)
        return csr_array((np.ones(links, bool), (src, dst)), shape=(nodes, nodes))

    work = partial(graph_correlation, draw(), draw())
    elapsed = seconds(work)
    tracemalloc.start()
    found, peak = work(), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    yield {"Nodes": nodes, "Links in each": links, "gCor": found.statistic, "Seconds": elapsed, "Peak MB": peak / 1e6}


STUDIES = (curvature_speed, window_speed, correlation_speed, correlation_scale)
