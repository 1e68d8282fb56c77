"""Measure what the detector finds and how quiet it is, and print the tables of docs/results.md.

python -m benchmarks.detection [STUDY ...] [--data DIR]
"""

from benchmarks.detection import alerts, ranking
from benchmarks.runner import main

main(__doc__, ranking, alerts)
