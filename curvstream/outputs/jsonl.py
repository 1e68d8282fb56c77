"""Results as the four files of strict JSON, one object a line."""

import json
from collections.abc import Iterable
from pathlib import Path

from curvstream.detect.results import Record, Results

FILES = {name: f"{name}.jsonl" for name in vars(Results())}

_encode = json.JSONEncoder(allow_nan=False).encode


def lines(records: Iterable[Record]) -> str:
    """The text of these records."""
    return "".join(f"{_encode(record)}\n" for record in records)


def append(folder: Path, results: Results) -> None:
    """Add results to a folder's files. All four exist afterwards."""
    for name, file in FILES.items():
        with (folder / file).open("a", encoding="ascii", newline="") as stream:
            stream.write(lines(getattr(results, name)))
