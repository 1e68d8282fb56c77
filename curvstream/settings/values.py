"""The spellings that settings share, and the base of every group of settings."""

import re
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer, PlainValidator

_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}

# Pass as `json_schema_extra` for a setting that has no flag: a table, or a secret that `ps` would show.
NO_FLAG: dict[str, Any] = {"flag": False}


class Group(BaseModel):
    """A group of settings. Each field's description is its help text and its line in the manual."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", validate_default=True, hide_input_in_errors=True, defer_build=True
    )


def parse_duration(value: object) -> int:
    """Whole seconds from `90`, `15m` or `1.5h`."""
    found = re.fullmatch(r"(\d+(?:\.\d+)?)\s*([dhms]?)", str(value).strip().lower())
    if not found:
        raise ValueError(f"{value!r} is not a duration; write a number and one of s, m, h, d, such as 15m")
    seconds = round(float(found[1]) * _UNITS[found[2] or "s"], 6)
    if seconds % 1:
        raise ValueError(f"{value!r} is not a whole number of seconds")
    return int(seconds)


def format_duration(seconds: int) -> str:
    """The shortest spelling that `parse_duration` reads back."""
    return next(f"{seconds // size}{unit}" for unit, size in _UNITS.items() if seconds % size == 0)


def _split(value: object) -> object:
    items = [value] if isinstance(value, str) else value
    if isinstance(items, list | tuple) and all(isinstance(item, str) for item in items):
        return [part.strip() for item in items for part in item.split(",") if part.strip()]
    return value


Duration = Annotated[int, BeforeValidator(parse_duration), PlainSerializer(format_duration), Field(le=36500 * 86400)]
Network = Annotated[
    IPv4Network | IPv6Network, PlainValidator(lambda text: ip_network(str(text), strict=False)), PlainSerializer(str)
]
# Marks a tuple that may also be written as one string with commas.
CommaSeparated = BeforeValidator(_split)
