"""The benchmarks that have commands of their own."""

import subprocess
import sys

from benchmarks.speed.process import ENVIRONMENT


def run(module, *words):
    subprocess.run(
        [sys.executable, "-m", f"benchmarks.{module}", *words],
        check=True,
        env=ENVIRONMENT | {"OPENBLAS_NUM_THREADS": "1"},
    )


def formats():
    """Every format, beside Polars' bare read."""
    run("formats")


def daemon():
    """`run` on Kafka, on UDP and over a simulated year."""
    for name in "kafka", "udp", "year":
        run("daemon", name)


def geometry():
    """The estimators and tests, beside CVXPY, igraph and SciPy."""
    from benchmarks.papers.speed import STUDIES

    run("papers", *(study.__name__ for study in STUDIES))


STUDIES = [formats, daemon, geometry]
