"""Settings that say how flows become one graph per window."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from curvstream.settings.values import CommaSeparated, Duration, Group, Network

MAX_STEPS_PER_WINDOW = 100


class GraphSettings(Group):
    window: Duration = Field(3600, gt=0, description="How much traffic makes one graph. Units: s, m, h, d.")
    step: Duration | None = Field(None, gt=0, description="How often a window starts. The window if not given.")
    grace: Duration = Field(300, description="How long a live window waits for records that come out of order.")
    exclude: Annotated[tuple[Network, ...], CommaSeparated] = Field(
        (), description="Leave out flows to or from this address or CIDR block. May be repeated."
    )
    subnet: int = Field(32, ge=1, le=32, description="Count the IPv4 addresses that share this many bits as one host.")
    subnet6: int = Field(128, ge=1, le=128, description="The same for IPv6, where 64 joins a host's private addresses.")
    max_hosts: int = Field(1_200_000, ge=100, description="The most hosts held for one step. The quietest go first.")
    max_links: int = Field(13_000_000, ge=100, description="The most links held for one step, at about 130 bytes each.")

    @property
    def step_seconds(self) -> int:
        return self.step or self.window

    @property
    def steps_per_window(self) -> int:
        return self.window // self.step_seconds

    @model_validator(mode="after")
    def _step_divides_window(self) -> Self:
        if self.window % self.step_seconds or self.steps_per_window > MAX_STEPS_PER_WINDOW:
            raise ValueError(f"the window must be a whole number of steps, {MAX_STEPS_PER_WINDOW} at most")
        return self
