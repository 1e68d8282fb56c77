"""Time every feature beside its baseline, and print the tables of docs/performance.md.

    python -m benchmarks.speed [PART ...] [--scratch DIR]

The generated logs take about 6 GB. With `--scratch` they stay there for the next run.
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.speed import others, reduce, replay, windows

PARTS = {part.__name__: part for module in (replay, windows, reduce, others) for part in module.PARTS}

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)} (default: all)")
parser.add_argument("--scratch", type=Path, help="a folder for the generated logs")
arguments = parser.parse_args()
if unknown := set(arguments.parts) - set(PARTS):
    parser.error(f"no such part: {', '.join(sorted(unknown))}")
with tempfile.TemporaryDirectory() as temporary:
    scratch = arguments.scratch or Path(temporary)
    scratch.mkdir(parents=True, exist_ok=True)
    for name in arguments.parts or PARTS:
        print(f"\n{name}: {PARTS[name].__doc__}\n", flush=True)
        for number, row in enumerate(PARTS[name](scratch) or []):
            if number == 0:
                print(f"| {' | '.join(row)} |\n|{'---|' * len(row)}")
            print(f"| {' | '.join(row.values())} |", flush=True)
