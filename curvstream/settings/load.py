"""Flags beat `CURVSTREAM_*` variables, which beat the file."""

import difflib
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict

from curvstream.errors import InputError
from curvstream.settings import Settings


def load_settings(flags: Mapping[str, Any], file: Path | None = None) -> Settings:
    """The settings in force for a command."""
    return checked({**(_from_file(file) if file else {}), **_from_variables(), **flags})


def checked(values: Mapping[str, Any]) -> Settings:
    """Settings from plain values, or one error that lists every fault."""
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        raise InputError("bad settings:\n" + "\n".join(f"  {_explain(fault)}" for fault in error.errors())) from None


def _from_variables() -> dict[str, Any]:
    class Variables(BaseSettings, Settings):
        model_config = SettingsConfigDict(env_prefix="CURVSTREAM_", env_ignore_empty=True, enable_decoding=False)

    return EnvSettingsSource(Variables)()


def _from_file(file: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"cannot read the settings file {file}: {error}") from None
    values = {key.lower().replace("-", "_"): value for key, value in table.items()}
    if len(values) < len(table):
        raise InputError(f"{file} gives one setting twice, in two spellings")
    return values


def _explain(fault: ErrorDetails) -> str:
    name = ".".join(map(str, fault["loc"]))
    if fault["type"] == "extra_forbidden":
        close = difflib.get_close_matches(name, Settings.model_fields, 1)
        return f"{name}: no such setting" + (f"; did you mean {close[0]}?" if close else "")
    message = fault["msg"].removeprefix("Value error, ")
    return f"{name}: {message}" if name else message
