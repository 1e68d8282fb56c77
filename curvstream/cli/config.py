"""`curvstream config`."""

import json

import typer

from curvstream.cli.options import with_settings
from curvstream.settings import Settings

app = typer.Typer(help="Check or print the settings in force.", no_args_is_help=True, rich_markup_mode=None)


@app.command()
@with_settings(Settings)
def check(settings: Settings) -> None:
    """Validate the settings, and list every fault.

    Example: curvstream config check --config curvstream.toml
    """
    typer.echo("The settings are valid.")


@app.command()
@with_settings(Settings)
def show(settings: Settings) -> None:
    """Print the settings in force as TOML, with secrets masked.

    Example: curvstream config show --preset paper
    """
    for name, value in settings.model_dump(mode="json").items():
        typer.echo(f"# {name} is not set" if value is None else f"{name} = {_toml(value)}")


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_toml(item)}" for key, item in value.items() if item is not None) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)
