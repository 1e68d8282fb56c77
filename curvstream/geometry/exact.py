"""The paper's way to cliques: list every maximal one, then take disjoint ones from the largest down."""

import subprocess
import sys

import igraph
import numpy as np
from scipy.sparse import csr_array, triu

from curvstream.compiled import Ints
from curvstream.errors import InputError, RunError
from curvstream.geometry.landmarks import Landmarks


def exact_cliques(adjacency: csr_array, min_size: int, limit: int, seconds: float) -> Landmarks:
    """Listing runs in a child process, as nothing else can stop igraph at the time limit."""
    edges = np.array(triu(adjacency, format="coo").coords, np.int64).T
    command = [sys.executable, "-P", "-m", __name__, str(min_size), str(limit)]
    try:
        done = subprocess.run(command, input=edges.tobytes(), capture_output=True, timeout=seconds, check=True)
    except subprocess.TimeoutExpired:
        advice = "allow more time, raise the least clique size, or leave the cliques to the greedy search"
        raise InputError(f"listing all cliques took more than {seconds:g} s; {advice}") from None
    except subprocess.CalledProcessError as error:
        cause = error.stderr.decode().strip().rpartition("\n")[2] or "it was killed, perhaps for lack of memory"
        raise RunError(f"listing all cliques failed: {cause}") from None
    return Landmarks.of([np.array(line.split(), np.int64) for line in done.stdout.splitlines()])


def _disjoint_cliques(edges: Ints, min_size: int, limit: int) -> list[list[int]]:
    chosen, taken = [], set[int]()
    for clique in sorted(igraph.Graph(edges=edges.tolist()).maximal_cliques(min_size), key=len, reverse=True):
        if taken.isdisjoint(clique):
            chosen.append(sorted(clique))
            taken.update(clique)
    return chosen[:limit]


if __name__ == "__main__":
    for members in _disjoint_cliques(
        np.frombuffer(sys.stdin.buffer.read(), np.int64).reshape(-1, 2), *map(int, sys.argv[1:])
    ):
        print(*members)
