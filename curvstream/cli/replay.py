"""`curvstream replay`."""

import time
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from curvstream.cli.options import with_settings
from curvstream.cli.progress import Status, compiling_notice, progress_bar
from curvstream.errors import InputError
from curvstream.settings import Settings
from curvstream.settings.detection import DetectionSettings
from curvstream.settings.graph import GraphSettings
from curvstream.settings.reading import ReadingSettings
from curvstream.settings.values import format_duration

if TYPE_CHECKING:
    from curvstream.runtime.replay import Replay


@with_settings(ReadingSettings, GraphSettings, DetectionSettings)
def replay(
    files: Annotated[
        list[str], typer.Argument(help="Logs, folders, globs or saved summaries, in any order. - is standard input.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the JSON lines and the report go.")],
    settings: Settings,
    state: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Leave what was learned here, for `run` to go on from.")
    ] = None,
    save_summaries: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save a Parquet file that replays in place of the logs.")
    ] = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Read the files on the workers of this Dask scheduler.")
    ] = None,
) -> None:
    """Score historical logs, print the alerts, and write a report.

    Example: curvstream replay logs/ --window 1h --out out
    """
    replay_into(out, files, settings, state, save_summaries, cluster)


def replay_into(
    out: Path,
    paths: Sequence[str | Path],
    settings: Settings,
    state: Path | None = None,
    save_summaries: Path | None = None,
    cluster: str | None = None,
) -> "Replay":
    """All that the command does."""
    from curvstream.outputs.folder import check_folder, outputs_in, write_folder
    from curvstream.outputs.text import printable, spell_alert
    from curvstream.runtime.reading import summarise_files
    from curvstream.runtime.replay import Replay, score
    from curvstream.runtime.saved import each_once, saving
    from curvstream.sources.files import find_files

    check_folder(out)
    began, run, outputs = time.monotonic(), Replay(settings), outputs_in(out)
    files = each_once([file for file in find_files(paths) if file.resolve() not in outputs])
    size = sum(file.stat().st_size for file in files) if all(file.is_file() for file in files) else None

    def status() -> Status:
        if run.total_windows:
            return f"Scoring {run.total_windows:,} windows", len(run.results.windows), run.total_windows
        rate = run.intake.flows / (time.monotonic() - began)
        return f"Read {run.intake.flows:,} flows, {rate:,.0f} a second", run.intake.bytes, size

    with ExitStack() as stack:
        if state:
            from curvstream.runtime.detector import DetectorState
            from curvstream.runtime.store import Store

            store = stack.enter_context(Store(state, settings))
            if store.load(DetectorState):
                raise InputError(f"{state} already holds what an earlier run learned; give --state a new folder")
        if cluster:
            from curvstream.runtime.cluster import summarise_on_cluster

            summaries = summarise_on_cluster(cluster, files, settings, run.intake)
        else:
            summaries = summarise_files(files, settings, run.intake)
        if save_summaries:
            summaries = map(stack.enter_context(saving(save_summaries, files, settings)), summaries)
        with compiling_notice(), progress_bar(status):
            detector = score(summaries, run)
        write_folder(out, run.results, settings.timezone)
        if state:
            store.commit(detector.state, run.results)

    for alert in run.results.alerts:
        typer.echo(spell_alert(alert, settings.timezone))
    for line in _closing_summary(run, out, time.monotonic() - began):
        typer.echo(printable(line), err=True)
    return run


def _closing_summary(run: "Replay", out: Path, seconds: float) -> list[str]:
    from curvstream.outputs.report import REPORT
    from curvstream.outputs.text import spell_time
    from curvstream.signals.base import plural

    others, windows, settings = run.intake.others, run.results.windows, run.settings
    lines = [
        f"Read {plural(run.intake.flows, 'flow')} in {seconds:.1f} s: {others.skipped:,} skipped, "
        f"{others.rejected:,} rejected, {run.stray:,} stray, {run.unlinked:,} excluded or not between two hosts.",
        *(f"  rejected: {example}" for example in others.examples),
    ]
    statuses = Counter(window["status"].replace("_", " ") for window in windows)
    start, end = (spell_time(moment, settings.timezone) for moment in (windows[0]["start"], windows[-1]["end"]))
    lines.append(
        f"{plural(len(windows), 'window')} of {format_duration(settings.window)}, from {start} to {end}: "
        + ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())
        + "."
    )
    busy = [window for window in windows if window["status"] != "gap"]
    reasons = Counter(window.get("curvature_status") for window in busy if window["curvature"] is None)
    lines += [f"No curvature in {plural(count, 'window')}: {reason}." for reason, count in reasons.most_common(3)]
    lines += [event["summary"] for event in run.results.feed if event["kind"] == "overflow"][:1]
    if all(window["score"] is None for window in windows):
        lines.append("That is too few windows to learn from: replay a longer log, or use a shorter --window.")
    return [*lines, f"{plural(len(run.results.alerts), 'alert')}. The report is {out / REPORT}"]
