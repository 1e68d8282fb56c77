"""`curvstream evaluate`."""

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from curvstream.cli.options import with_settings
from curvstream.errors import InputError
from curvstream.settings import Settings
from curvstream.settings.reading import ReadingSettings

if TYPE_CHECKING:
    from curvstream.detect.evaluation import Label


@with_settings(ReadingSettings, only=("time_format", "timezone"))
def evaluate(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The output of `replay` or `run`.")],
    labels: Annotated[Path, typer.Option(metavar="FILE", help="A table of start and, if known, end, kind and hosts.")],
    settings: Settings,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Compare a run with known events: recall, delay, false alerts, AUC, and delay against alarm rate.

    Example: curvstream evaluate out --labels enterprise/labels.csv
    """
    from curvstream.detect import evaluation
    from curvstream.outputs.jsonl import read_results

    results, events = read_results(folder), _read_labels(labels, settings)
    if all(window["score"] is None for window in results.windows):
        raise InputError(f"{folder} has no scored windows; replay a longer log, or use a shorter --window")
    first, last = results.windows[0]["start"], results.windows[-1]["end"]
    within = [event for event in events if event.end >= first and event.start < last]
    if not within:
        raise InputError(f"no label in {labels} lies within the run; are both on one clock? See --timezone")
    if outside := len(events) - len(within):
        typer.echo(f"Left out: {outside:,} of the labels, which lie outside the run.", err=True)
    found = evaluation.evaluate(results.windows, results.alerts, within)
    typer.echo(json.dumps(found) if as_json else _readable(found, settings.timezone))


def _read_labels(path: Path, settings: Settings) -> "list[Label]":
    import polars as pl

    from curvstream.detect.evaluation import Label
    from curvstream.formats.tables import read_table
    from curvstream.graph.names import normalise

    table = read_table(path)
    start = table.find("start", "start time", "begin", "from", "time", "timestamp", "ts")
    end, kind = (
        table.find("end", "end time", "stop", "until", "to"),
        table.find("kind", "label", "attack", "name", "type"),
    )
    hosts = table.find("hosts", "host", "culprits", "src")
    if start is None:
        if table.looks_headed:
            raise InputError(f"{path} has no column called start or time")
        # With no header, the second column is an end only if it begins as a time does.
        start, end = 0, 1 if table.cells.width > 1 and re.match(r"\d[^@]*$", table.cells[0, 1] or "") else None
    else:
        table = table.body()
        if table.cells.is_empty():
            raise InputError(f"{path} has a header but no labels")
    starts = table.times(start, settings)
    ends = starts if end is None else table.times(end, settings, optional=True).fill_null(starts)
    for row in (ends < starts).arg_true().head(1):
        raise InputError(f"{path} line {table.lines[row]}: the event ends before it starts")
    kinds, names = ([""] * len(starts) if at is None else table.cells[:, at].fill_null("") for at in (kind, hosts))
    culprits = (frozenset(normalise(pl.Series(re.findall(r"[^\s,;|]+", cell), dtype=pl.String))) for cell in names)
    return [Label(*row) for row in zip(starts, ends, kinds, culprits, strict=True)]


def _readable(found: dict[str, Any], timezone: str) -> str:
    from curvstream.detect.evaluation import ALARM_RATES
    from curvstream.outputs.text import printable, spell_time

    def spell(value: float | None, form: str) -> str:
        return "-" if value is None else format(value, form)

    def hours(seconds: float | None) -> str:
        return "-" if seconds is None else f"{seconds / 3600:.1f} h"

    def row(name: str, *cells: str) -> str:
        return f"{name:<18}" + "".join(f"{cell:>15}" for cell in cells)

    lines = []
    for event in found["events"][:30]:
        outcome = "missed" if event["delay"] is None else f"alert after {hours(event['delay'])}"
        named = {True: ", host named", False: ", host not named", None: ""}[event["delay"] and event["named"]]
        lines.append(printable(f"{spell_time(event['start'], timezone)}  {event['kind']}: {outcome}{named}"))
    lines += ["", row("", "recall", "mean delay", "false alerts", "per 30 days", "AUC", "avg precision")]
    for name, of in found["figures"].items():
        false = str(of["false_alerts"]), spell(of["false_alerts_per_30_days"], ".1f")
        ranking = spell(of["auc"], ".3f"), spell(of["average_precision"], ".3f")
        lines.append(row(name, f"{of['recall']:.0%}", hours(of["delay"]), *false, *ranking))
    lines += ["", "Mean delay (and recall) when this share of the clean windows may alarm:"]
    lines.append(row("", *(f"{rate:.1%}" for rate in ALARM_RATES)))
    for name, of in found["figures"].items():
        lines.append(row(name, *(f"{hours(point['delay'])} ({point['recall']:.0%})" for point in of["curve"])))
    return "\n".join(lines)
