"""Whole processes, timed from outside."""

import os
import subprocess
import sys
from typing import NamedTuple

ENVIRONMENT = dict(os.environ)  # before Dask adds its own settings for malloc
# A child's peak memory starts at its parent's, so a small process in between does the measuring.
MEASURE = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.megabytes:,.0f} MB"


def python(*words, repeats=2):
    """The best of a few runs. The first also fills the caches of files and compiled code."""

    def once():
        command = [sys.executable, "-c", MEASURE, sys.executable, *map(str, words)]
        done = subprocess.run(command, capture_output=True, text=True, env=ENVIRONMENT)
        if done.returncode:
            raise SystemExit(done.stderr)
        return Cost(*map(float, done.stdout.split()))

    return min(once() for _ in range(repeats))


def curvstream(*words, repeats=2):
    return python("-m", "curvstream", *words, repeats=repeats)
