"""Runs a benchmark's studies, and prints each one's rows as a Markdown table."""

import argparse
import inspect
import tempfile
from pathlib import Path


def spell(cell):
    if isinstance(cell, float):
        return f"{cell:.3g}" if abs(cell) < 1000 else f"{cell:,.0f}"
    return str(cell)


def main(description, *modules):
    """A study is a generator of rows. It may ask for `data` or `scratch` by naming a parameter so."""
    studies = {study.__name__: study for module in modules for study in module.STUDIES}
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="STUDY", help=f"any of {', '.join(studies)} (default: all)")
    parser.add_argument("--data", type=Path, help="the folder of public data sets")
    parser.add_argument("--scratch", type=Path, help="a folder that keeps generated logs for the next run")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(studies):
        parser.error(f"no such study: {', '.join(sorted(unknown))}")
    with tempfile.TemporaryDirectory() as temporary:
        folders = {"data": arguments.data, "scratch": arguments.scratch or Path(temporary)}
        folders["scratch"].mkdir(parents=True, exist_ok=True)
        for name in arguments.names or studies:
            print(f"\n{name}: {studies[name].__doc__}\n", flush=True)
            wanted = [folders[folder] for folder in inspect.signature(studies[name]).parameters]
            if None in wanted:
                print("Left out: it needs --data.")
                continue
            for number, row in enumerate(studies[name](*wanted) or []):
                if number == 0:
                    print(f"| {' | '.join(row)} |\n|{'---|' * len(row)}")
                print(f"| {' | '.join(map(spell, row.values()))} |", flush=True)
