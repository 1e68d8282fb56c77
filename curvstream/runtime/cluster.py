"""Logs to summaries on a Dask cluster. Workers read whole files, which they must see under the same paths."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any

import polars as pl

from curvstream.errors import InputError, RunError
from curvstream.graph.summary import to_bytes
from curvstream.runtime.reading import Intake, summarise_files
from curvstream.settings import Settings
from curvstream.settings.graph import GraphSettings
from curvstream.settings.reading import ReadingSettings

WAIT = 30  # seconds for the scheduler, and for its first worker


def summarise_on_cluster(
    address: str, files: Sequence[Path], settings: Settings, intake: Intake
) -> Iterator[pl.DataFrame]:
    """What `summarise_files` gives. Dask reruns a dead worker's files, and each file's result is taken once."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError("--cluster needs Dask: pip install 'curvstream[cluster]'") from None
    if not all(file.is_file() for file in files):
        raise InputError("--cluster reads files, not standard input or pipes")
    # Workers get only the settings that they need, and so no secret.
    shared = Settings(
        **{name: getattr(settings, name) for name in ReadingSettings.model_fields | GraphSettings.model_fields}
    )
    try:
        client = Client(address, timeout=WAIT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise RunError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        everything = tuple(file.absolute() for file in files)
        waiting, running = deque(everything), deque[Any]()
        try:
            client.wait_for_workers(1, timeout=WAIT)
            while waiting or running:
                # Few files are ahead of the one in use, so that finished summaries do not fill the workers.
                while waiting and len(running) < 2 * max(1, sum(client.nthreads().values())):
                    file = waiting.popleft()
                    running.append(client.submit(_summarise, file, file.stat().st_size, shared, everything, pure=False))
                summaries, read = running.popleft().result()
                intake.flows += read.flows
                intake.bytes += read.bytes
                intake.others.count(read.others)
                yield from map(pl.read_ipc_stream, summaries)
                intake.due = max(intake.due, read.due)
        except (KilledWorker, TimeoutError, CancelledError) as error:
            raise RunError(f"the Dask cluster at {address} failed: {error}") from None


def _summarise(file: Path, size: int, settings: Settings, others: tuple[Path, ...]) -> tuple[list[bytes], Intake]:
    if not file.is_file() or file.stat().st_size < size:
        raise InputError(f"a worker does not see {file} as this machine does; put the logs on storage that all share")
    intake = Intake()
    return list(map(to_bytes, summarise_files([file], settings, intake, others))), intake
