"""Settings that say how to read a log."""

from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator

from curvstream.settings.values import CommaSeparated, Group


class ReadingSettings(Group):
    format: str | None = Field(None, description="The input's format. Recognised from its content if not given.")
    columns: Annotated[tuple[str, ...], CommaSeparated] = Field(
        (), description="What the columns of a delimited file hold, such as src,dst,time."
    )
    time_format: str | None = Field(None, description="How times are written, such as '%d/%m/%Y %H:%M:%S'.")
    timezone: str = Field("UTC", description="The zone of times written without one, and of days and weeks.")

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (KeyError, OSError) as error:
            raise ValueError(f"{name!r} is not a time zone; use a name such as Europe/Paris") from error
        return name
