"""`curvstream inspect`."""

import json
from typing import Annotated, Any

import typer

from curvstream.cli.options import with_settings
from curvstream.cli.progress import compiling_notice, progress_bar
from curvstream.settings import Settings
from curvstream.settings.graph import GraphSettings
from curvstream.settings.reading import ReadingSettings

_LANDMARKS = {
    "cliques": "from cliques",
    "roles": "from roles, since there are too few cliques",
    "none": "none: too few hosts are linked",
}


@with_settings(ReadingSettings, GraphSettings)
def inspect(
    files: Annotated[list[str], typer.Argument(help="Logs, folders or globs. - is standard input.")],
    settings: Settings,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Say what a log holds, which rows cannot be read, and what window suits it.

    Example: curvstream inspect conn.log.gz
    """
    from curvstream.outputs.text import printable
    from curvstream.runtime.inspection import inspect_files
    from curvstream.sources.files import find_files

    paths, read = find_files(files), [0]
    size = sum(path.stat().st_size for path in paths) if all(path.is_file() for path in paths) else None
    with compiling_notice(), progress_bar(lambda: ("Reading", sum(read), size)):
        found = inspect_files(paths, settings, read.append)
    typer.echo(json.dumps(found) if as_json else "\n".join(map(printable, _lines(found, settings.timezone))))


def _lines(found: dict[str, Any], timezone: str) -> list[str]:
    from curvstream.outputs.text import spell_time

    rows = [("format", found["format"]), *((name, f"{found[name]:,}") for name in ("flows", "hosts"))]
    if found["flows"]:
        rows += [(name, spell_time(found[name], timezone)) for name in ("first", "last")]
        rows += [("window", f"{found['suggested_window']} suits it"), ("curvature", _LANDMARKS[found["landmarks"]])]
    rows += [("skipped", f"{found['skipped']:,}" + " records that are not flows" * bool(found["skipped"]))]
    rows += [("rejected", f"{found['rejected']:,}")]
    rows += [("", f"{count:,}: {reason}") for reason, count in found["reasons"].items()]
    rows += [("", example) for example in found["examples"]]
    return [f"{name:<10} {value}" for name, value in rows]
