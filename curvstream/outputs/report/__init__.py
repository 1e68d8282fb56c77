"""The report: one page that loads nothing from outside, for a replay's folder and for the daemon's `/`."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from pathlib import Path

import jinja2

from curvstream.detect.results import Results
from curvstream.outputs.jsonl import read_results
from curvstream.outputs.report import glossary, story
from curvstream.outputs.report.series import timeline
from curvstream.outputs.text import RELATIVE_BEFORE, printable, spell_time
from curvstream.settings.values import format_duration
from curvstream.signals.base import plural

REPORT = "report.html"
MOST_INCIDENTS = 300
MOST_FEED_EVENTS = 200

_HERE = Path(__file__).parent


def write_report(folder: Path, timezone: str = "UTC") -> None:
    """Write the page for the four JSON-lines files in a folder, beside them."""
    (folder / REPORT).write_bytes(render_report(read_results(folder), timezone=timezone).encode())


def render_report(results: Results, live: bool = False, timezone: str = "UTC") -> str:
    """The page. A live one keeps itself up to date from the address that served it."""
    incidents = story.incidents(results)
    shown = story.ranked(incidents, live)[:MOST_INCIDENTS]
    drawn = timeline(results.windows, incidents)
    return _template().render(
        live=live,
        windows=results.windows,
        incidents=incidents,
        shown=shown,
        feed=results.feed[-MOST_FEED_EVENTS:],
        feed_events=len(results.feed),
        facts=story.facts(results),
        when=lambda seconds: spell_time(seconds, timezone),
        timeline=drawn,
        data={
            "live": live,
            "timezone": timezone,
            "relativeBefore": RELATIVE_BEFORE,
            "timeline": drawn,
            "pictures": {incident["id"]: incident.get("picture") for incident in shown},
        },
    )


@cache
def _template() -> jinja2.Template:
    def joined(*names: str) -> str:
        return "\n".join((_HERE / name).read_text(encoding="utf-8") for name in names)

    def allowed(source: str) -> str:
        return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"

    style = joined("vendor/uPlot.min.css", "page.css")
    script = f"/*\n{joined('vendor/uPlot.LICENSE')}*/\n"
    script += joined("vendor/uPlot.iife.min.js", "timeline.js", "picture.js", "page.js")
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    pages.filters |= {"printable": printable, "plural": plural, "duration": format_duration}
    pages.globals |= {"glossary": glossary, "style": style, "script": script, "allowed": allowed}
    return pages.get_template("page.html")
