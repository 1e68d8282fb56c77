"""Time every feature beside its baseline, and print the tables of docs/performance.md.

    python -m benchmarks.speed [STUDY ...] [--scratch DIR]

The generated logs take about 6 GB.
"""

from benchmarks.runner import main
from benchmarks.speed import others, reduce, replay, windows

if __name__ == "__main__":
    main(__doc__, replay, windows, reduce, others)
