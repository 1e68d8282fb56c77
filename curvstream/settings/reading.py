"""Settings that say how to read a log."""

from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator

from curvstream.settings.values import CommaSeparated, Group

FORMAT_NAMES = (
    *("csv", "jsonl", "parquet", "lanl2017", "lanl2015", "lanl-auth", "lanl-redteam", "zeek", "goflow2", "pmacct"),
    *("nfdump", "suricata", "argus", "cicflowmeter", "hubble", "ecs", "aws-vpc", "gcp-vpc", "azure", "netflow"),
)
TIME_FORMATS = ("day-first", "month-first", "s", "ms", "us", "ns", "excel", "arrival")


class ReadingSettings(Group):
    format: str | None = Field(None, description="The input's format. Recognised from its content if not given.")
    columns: Annotated[tuple[str, ...], CommaSeparated] = Field(
        (),
        description="What the columns hold: in order, as src,dst,-,time, or by name, as src=client,time=seen.",
    )
    time_format: str | None = Field(
        None,
        description="How times are written: a pattern such as '%d/%m/%Y %H:%M:%S', or day-first, month-first, s, ms, "
        "us, ns, excel, or arrival for records that have none.",
    )
    timezone: str = Field("UTC", description="The zone of times written without one, and of days and weeks.")
    site: str | None = Field(None, description="The site of flows that name none, where private addresses overlap.")
    max_rejected: float = Field(0.1, ge=0, le=1, description="The share of a file's rows that may be unreadable.")

    @field_validator("format")
    @classmethod
    def _known_format(cls, name: str | None) -> str | None:
        if name is not None and name.lower() not in FORMAT_NAMES:
            raise ValueError(f"{name!r} is not a format; use one of {', '.join(FORMAT_NAMES)}")
        return name and name.lower()

    @field_validator("time_format")
    @classmethod
    def _known_time_format(cls, text: str | None) -> str | None:
        if text is not None and "%" not in text and text not in TIME_FORMATS:
            raise ValueError(f"write a pattern such as '%d/%m/%Y %H:%M:%S', or one of {', '.join(TIME_FORMATS)}")
        return text

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (KeyError, OSError) as error:
            raise ValueError(f"{name!r} is not a time zone; use a name such as Europe/Paris") from error
        return name
