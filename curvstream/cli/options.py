"""Turns groups of settings into a command's flags, so that each is declared once."""

import functools
import inspect
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated, Any, get_origin

import typer
from pydantic.fields import FieldInfo

from curvstream.settings.values import NO_FLAG, Group

Command = Callable[..., None]


def with_settings(*groups: type[Group], only: Collection[str] = ()) -> Callable[[Command], Command]:
    """Give a command `--config` and a flag per setting of these groups. It receives them as `settings`."""
    fields = {
        name: field
        for group in groups
        for name, field in group.model_fields.items()
        if field.json_schema_extra != NO_FLAG and (name in only or not only)
    }

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def wrapper(config: Path | None, **arguments: Any) -> None:
            from curvstream.settings.load import load_settings

            flags = {name: value for name in fields if (value := arguments.pop(name)) is not None}
            command(settings=load_settings(flags, config), **arguments)

        config = typer.Option(envvar="CURVSTREAM_CONFIG", metavar="FILE", help="A TOML file of settings.")
        parameters = [p for p in inspect.signature(command).parameters.values() if p.name != "settings"]
        parameters += [_keyword(name, _flag(field)) for name, field in fields.items()]
        parameters.append(_keyword("config", Annotated[Path | None, config]))
        wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        wrapper.__annotations__ = {p.name: p.annotation for p in parameters}
        return wrapper

    return decorate


def shown_default(field: FieldInfo) -> str:
    """A setting's default as a user would type it; empty where there is none."""
    if field.default in (None, (), ""):
        return ""
    spell = next((item.func for item in field.metadata if type(item).__name__ == "PlainSerializer"), str)
    return str(spell(field.default))


def _flag(field: FieldInfo) -> Any:
    default = shown_default(field)
    option = typer.Option(help=f"{field.description}" + (f" [default: {default}]" if default else ""))
    if field.annotation is bool:
        return Annotated[bool | None, option]
    return Annotated[list[str] | None if get_origin(field.annotation) is tuple else str | None, option]


def _keyword(name: str, annotation: Any) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
