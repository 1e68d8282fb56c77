"""Rerun the studies of both papers, and print the tables of docs/papers.md.

python -m benchmarks.papers [STUDY ...] [--data DIR]
"""

from benchmarks.papers import correlation, curvature, speed
from benchmarks.runner import main

main(__doc__, curvature, correlation, speed)
