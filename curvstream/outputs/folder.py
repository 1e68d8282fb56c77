"""A replay's output folder. Its outputs are replaced all together or not at all, and nothing else in it is touched."""

import os
import tempfile
from contextlib import ExitStack
from pathlib import Path

from curvstream.detect.results import Results
from curvstream.errors import InputError
from curvstream.outputs import jsonl
from curvstream.outputs.report import REPORT, write_report

_OUTPUTS = [*jsonl.FILES.values(), REPORT]


def check_folder(folder: Path) -> None:
    """Refuse a folder that cannot be written, or in which a file that is not ours has an output's name."""
    nearest = next(place for place in (folder, *folder.absolute().parents) if os.path.lexists(place))
    if not nearest.is_dir():
        raise InputError(f"{nearest} is not a folder; give another --out")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"no permission to write in {nearest}; give another --out")
    taken = [name for name in _OUTPUTS if os.path.lexists(folder / name)]
    if taken and not all((folder / name).is_file() for name in _OUTPUTS):
        raise InputError(f"{folder} holds {taken[0]} but is not a replay's output; move that, or give another --out")


def outputs_in(folder: Path) -> set[Path]:
    """Where the outputs are, or will be. The folder may lie among the logs."""
    return {(folder / name).resolve() for name in _OUTPUTS}


def write_folder(folder: Path, results: Results, timezone: str = "UTC") -> None:
    """Write the JSON lines and the report, in place of an earlier replay's."""
    check_folder(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".curvstream-", dir=folder) as scratch, ExitStack() as undo:
        draft = Path(scratch)
        jsonl.append(draft, results)
        write_report(draft, timezone)
        # The old files all leave before a new one comes, so that a reader never meets a mix.
        moves = [(folder / name, draft / f"old-{name}") for name in _OUTPUTS if (folder / name).exists()]
        for source, target in moves + [(draft / name, folder / name) for name in _OUTPUTS]:
            source.rename(target)
            undo.callback(target.rename, source)
        undo.pop_all()
