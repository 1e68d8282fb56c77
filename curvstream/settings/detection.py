"""Settings that say what is worth an alert, and what the operator already knows."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, Field, field_validator, model_validator

from curvstream.settings.values import NO_FLAG, CommaSeparated, Group, Network, parse_duration

SignalName = Literal[
    "curvature", "drift", "odd_links", "fan", "burst", "rare_source", "edge_density", "triangle_density"
]

PRESETS: dict[str, dict[str, Any]] = {
    "paper": {
        "window": "4d",
        "step": "1d",
        "landmarks": "cliques",
        "min_clique": 5,
        "host_effects": False,
        "triangle_constant": 1.4,
        "estimator": "paper",
        "signals": ("curvature",),
    }
}

# A date and time, or seconds on the feed's clock.
Moment = Annotated[float | datetime, Field(union_mode="left_to_right")]
Name = Annotated[str, BeforeValidator(lambda value: str(value) if isinstance(value, int) else value)]


class Suppression(Group):
    """Traffic or a signal that raises no alert. Everything given must match."""

    host: Name | None = None
    peer: Name | None = None
    port: int | None = Field(None, ge=0)
    signal: SignalName | None = None
    until: Moment | None = None
    comment: str | None = None

    @property
    def names_traffic(self) -> bool:
        return any(part is not None for part in (self.host, self.peer, self.port))

    @model_validator(mode="after")
    def _selects_something(self) -> Self:
        if not self.names_traffic and self.signal is None:
            raise ValueError("give a host, a peer, a port or a signal")
        if self.names_traffic and self.signal not in (None, "odd_links", "fan", "burst", "rare_source"):
            raise ValueError(f"{self.signal} is one figure for the whole network; give it alone, or leave it out")
        return self


class Maintenance(Group):
    """A period of planned work."""

    start: Moment
    end: Moment
    mute: bool = True
    learn: bool = False
    comment: str | None = None


class DetectionSettings(Group):
    false_alerts: str = Field("1/90d", description="How many false alerts to allow, for all signals together.")
    preset: Literal["paper"] | None = Field(None, description="'paper' gives the defaults of the paper's LANL study.")
    inside: Annotated[tuple[Network, ...], CommaSeparated] = Field(
        (), description="A CIDR block of your own. Hosts beyond these are no landmarks and are forgotten first."
    )
    signals: Annotated[tuple[SignalName, ...], CommaSeparated] = Field(
        (), description="The signals that make the score and may alert. All if not given."
    )
    suppress: tuple[Suppression, ...] = Field(
        (), description="Tables of host, peer, port, signal and until: what raises no alert.", json_schema_extra=NO_FLAG
    )
    maintenance: tuple[Maintenance, ...] = Field(
        (), description="Tables of start, end, mute and learn: periods of planned work.", json_schema_extra=NO_FLAG
    )
    remembered_hosts: int = Field(
        1_000_000, ge=100, description="The most hosts to remember.", json_schema_extra=NO_FLAG
    )
    remembered_links: int = Field(
        10_000_000, ge=100, description="The most links to remember.", json_schema_extra=NO_FLAG
    )
    landmarks: Literal["auto", "cliques", "roles"] = Field(
        "auto", description="What serves as points of the latent space.", json_schema_extra=NO_FLAG
    )
    estimator: Literal["fit", "pooled", "paper"] = Field(
        "fit", description="How curvature is read from the Newton distances.", json_schema_extra=NO_FLAG
    )
    min_clique: int | None = Field(
        None, ge=3, description="The smallest clique that may be a landmark.", json_schema_extra=NO_FLAG
    )
    host_effects: bool = Field(
        True, description="Whether to allow for each clique member's gregariousness.", json_schema_extra=NO_FLAG
    )
    triangle_constant: float = Field(
        1.3, ge=1, le=2, description="How fat a triangle the midpoint estimates need.", json_schema_extra=NO_FLAG
    )

    @property
    def seconds_per_false_alert(self) -> float:
        return _budget(self.false_alerts)

    @field_validator("false_alerts")
    @classmethod
    def _is_a_rate(cls, text: str) -> str:
        _budget(text)
        return text


def seconds(moment: float | datetime, timezone: str) -> float:
    """A moment on the feed's clock. One written without a zone is in the given one."""
    if not isinstance(moment, datetime):
        return moment
    return (moment if moment.tzinfo else moment.replace(tzinfo=ZoneInfo(timezone))).timestamp()


def _budget(text: str) -> float:
    count, _, period = (part.strip() for part in text.partition("/"))
    try:
        span = parse_duration(f"1{period}" if period.isalpha() else period) / float(count)
    except (ValueError, ZeroDivisionError):
        span = 0
    if not 0 < span < float("inf"):
        raise ValueError(f"{text!r} is not a rate; write a count and a period, such as 1/90d")
    return span
