"""Rerun the studies of both papers, and print the tables of docs/papers.md.

    python -m benchmarks.papers [STUDY ...] [--data DIR]

Without `--data`, the studies of public data sets are left out.
"""

import argparse
import inspect
from pathlib import Path

from benchmarks.papers import correlation, curvature, speed

STUDIES = {study.__name__: study for module in (curvature, correlation, speed) for study in module.STUDIES}


def spell(cell):
    return (
        f"{cell:.3g}"
        if isinstance(cell, float) and abs(cell) < 1000
        else f"{cell:,.0f}"
        if isinstance(cell, float)
        else str(cell)
    )


parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("studies", nargs="*", metavar="STUDY", help=f"any of {', '.join(STUDIES)} (default: all)")
parser.add_argument("--data", type=Path, help="a folder that holds coauthors/ and celegans/")
arguments = parser.parse_args()
if unknown := set(arguments.studies) - set(STUDIES):
    parser.error(f"no such study: {', '.join(sorted(unknown))}")
for name in arguments.studies or STUDIES:
    study = STUDIES[name]
    needs_data = bool(inspect.signature(study).parameters)
    print(f"\n{name}: {study.__doc__}\n")
    if needs_data and not arguments.data:
        print("Left out: it needs --data.")
        continue
    for number, row in enumerate(study(arguments.data) if needs_data else study()):
        if number == 0:
            print(f"| {' | '.join(row)} |\n|{'---|' * len(row)}")
        print(f"| {' | '.join(map(spell, row.values()))} |", flush=True)
