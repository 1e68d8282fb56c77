"""Summaries saved as Parquet, so that another replay of the same logs need not parse them."""

import json
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any

import polars as pl

from curvstream.errors import InputError
from curvstream.graph.summary import SCHEMA, merge, renamed
from curvstream.settings import Settings
from curvstream.settings.values import format_duration

VERSION = 1
_KEY = "curvstream.summaries"


def describe(settings: Settings) -> dict[str, Any]:
    """What a reader must know of summaries made under these settings."""
    made = settings.model_dump(mode="json", include={"exclude", "subnet", "subnet6"})
    return {"version": VERSION, "step": settings.step_seconds, **made}


def check_fit(made: dict[str, Any], settings: Settings, origin: str) -> None:
    """Settings may ask for less detail than summaries were made with, but not for more."""
    wanted = describe(settings)
    if made["version"] > VERSION:
        raise InputError(f"{origin} has format {made['version']}, and this release reads {VERSION}; upgrade curvstream")
    if wanted["step"] % made["step"]:
        step = format_duration(made["step"])
        raise InputError(f"{origin} has steps of {step}; use a multiple of that as --window and --step")
    lacking = [f"--exclude {block}" for block in made["exclude"] if block not in wanted["exclude"]]
    for name, whole in (("subnet", 32), ("subnet6", 128)):
        lacking += [f"--{name} {made[name]}"] * (made[name] not in (whole, wanted[name]))
    if lacking:
        raise InputError(f"{origin} was made with {' '.join(lacking)}; give the same here")
    if (made["subnet"], made["subnet6"]) != (32, 128) and set(made["exclude"]) != set(wanted["exclude"]):
        raise InputError(f"{origin} groups hosts by subnet, so no more can be excluded from it")


def adapt(summary: pl.DataFrame, made: dict[str, Any], settings: Settings) -> pl.DataFrame:
    """A summary as these settings, which fit it, would have made it."""
    if all(made[name] == value for name, value in describe(settings).items()):
        return summary
    return merge([renamed(summary.with_columns(pl.col("step") // (settings.step_seconds // made["step"])), settings)])


def is_saved(path: Path) -> bool:
    """Whether this file holds summaries. A damaged one is left for the reader of logs to complain of."""
    return bool(_made(path))


def each_once(files: Sequence[Path]) -> list[Path]:
    """These files, without the summaries of logs that are among them, as when both lie in one folder."""
    made = {file: _made(file) for file in files}
    seen, kept = _logs([file for file in files if not made[file]]), []
    for file in files:
        logs = made[file].get("logs", {})
        if not logs.keys() & seen.keys():
            kept.append(file)
            seen |= logs
        elif not logs.items() <= seen.items():
            raise InputError(f"{file} sums up some logs that are also given, which would count twice; leave those out")
    return kept


def read_saved(path: Path, settings: Settings) -> Iterator[pl.DataFrame]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    made = _made(path)
    check_fit(made, settings, str(path))
    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            for group in range(file.num_row_groups):
                yield adapt(pl.DataFrame(file.read_row_group(group)), made, settings)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} is damaged ({error}); replay the logs again") from None


@contextmanager
def saving(path: Path, files: Sequence[Path], settings: Settings) -> Iterator[Callable[[pl.DataFrame], pl.DataFrame]]:
    """A function that adds a summary to the file and returns it. The file appears only if the block succeeds."""
    import pyarrow.parquet as pq

    if path.exists() and not is_saved(path):
        raise InputError(f"{path} exists and does not hold summaries; give --save-summaries a new file's name")
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".curvstream-", dir=path.parent) as scratch:
        draft, schema = Path(scratch, path.name), SCHEMA.to_frame().to_arrow().schema
        with pq.ParquetWriter(draft, schema, compression="zstd", write_page_checksum=True) as writer:
            writer.add_key_value_metadata({_KEY: json.dumps(describe(settings) | {"logs": _logs(files)})})

            def save(summary: pl.DataFrame) -> pl.DataFrame:
                writer.write_table(summary.to_arrow())
                return summary

            yield save
        draft.replace(path)


def _made(path: Path) -> dict[str, Any]:
    """How the summaries in a file were made; empty for any other file."""
    if not path.is_file():
        return {}
    with path.open("rb") as file:
        try:
            return dict(json.loads(pl.read_parquet_metadata(file)[_KEY])) if file.read(4) == b"PAR1" else {}
        except (pl.exceptions.PolarsError, KeyError, ValueError):
            return {}


def _logs(files: Sequence[Path]) -> dict[str, int]:
    """The size of each log in or behind these files. A log is told by its beginning, wherever it has been moved."""
    logs: dict[str, int] = {}
    for path in filter(Path.is_file, files):
        with path.open("rb") as file:
            logs |= _made(path).get("logs", {sha256(file.read(1 << 16)).hexdigest()[:32]: path.stat().st_size})
    return logs
