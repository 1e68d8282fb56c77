"""Results as the four files of strict JSON, one object a line."""

import json
from collections.abc import Iterable
from pathlib import Path

from curvstream.detect.results import Record, Results
from curvstream.errors import InputError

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


def read_results(folder: Path) -> Results:
    """The results in a folder. A half-written last line is left out: a daemon may be appending."""
    return Results(**{name: _read(folder / file) for name, file in FILES.items()})


def _read(path: Path) -> list[Record]:
    try:
        texts = path.read_bytes().split(b"\n")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; give the --out folder of a replay or a run") from None
    records = []
    for number, text in enumerate(texts, 1):
        try:
            record = json.loads(text)
        except (ValueError, RecursionError):
            record = None
        if isinstance(record, dict):
            records.append(record)
        elif text.strip() and number < len(texts):
            raise InputError(f"{path} line {number} is damaged; replay the logs again")
    return records
