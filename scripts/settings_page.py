"""Rewrites the tables of docs/settings.md from the settings' own descriptions: python scripts/settings_page.py"""

from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from curvstream.cli.options import shown_default
from curvstream.settings import Settings
from curvstream.settings.values import NO_FLAG

PAGE = Path(__file__).parents[1] / "docs" / "settings.md"
MARK = "<!-- The rest is written by scripts/settings_page.py. -->\n"


def page() -> str:
    """The page as it should be: its introduction, then a table for each group of settings."""
    lines = []
    for group in reversed(Settings.__mro__):
        own = [name for name in vars(group).get("__annotations__", ()) if name in Settings.model_fields]
        if own:
            title = group.__name__.removesuffix("Settings")
            lines += ["", f"## {title}", "", "| Setting | Default | Meaning |", "|---|---|---|"]
            lines += [_row(name, Settings.model_fields[name]) for name in own]
    return PAGE.read_text(encoding="utf-8").partition(MARK)[0] + MARK + "\n".join(lines) + "\n"


def _row(name: str, field: FieldInfo) -> str:
    default, meaning = shown_default(field), field.description or ""
    default = default.lower() if field.annotation is bool else default
    kinds = (field.annotation, *get_args(field.annotation))
    choices = [choice for kind in kinds if get_origin(kind) is Literal for choice in get_args(kind)]
    if any(choice not in meaning for choice in choices):
        meaning += " Choose from " + ", ".join(f"`{choice}`" for choice in choices) + "."
    return f"| `{name}`{' †' * (field.json_schema_extra == NO_FLAG)} | {default and f'`{default}`'} | {meaning} |"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
