"""Settings of the daemon, and of its connection to Kafka."""

from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr, field_validator, model_validator

from curvstream.settings.values import NO_FLAG, CommaSeparated, Duration, Group, Network


def split_address(address: str) -> tuple[str, int]:
    """Host and port from `host:port`, `[v6]:port`, or `:port` for every IPv4 interface."""
    host, colon, port = address.rpartition(":")
    if not (colon and port.isdecimal() and int(port) < 1 << 16):
        raise ValueError(f"{address!r} is not an address; write one such as 127.0.0.1:10915 or [::1]:10915")
    return host.strip("[]") or "0.0.0.0", int(port)


def _printable(secret: SecretStr) -> SecretStr:
    # An HTTP library would refuse it later, and quote it in the error.
    text = secret.get_secret_value().strip()
    if not (text and text.isascii() and text.isprintable()) or " " in text:
        raise ValueError("must be printable ASCII with no spaces")
    return SecretStr(text)


def _web_address(secret: SecretStr) -> SecretStr:
    try:
        url = urlsplit(secret.get_secret_value())
        if url.scheme in ("http", "https") and url.hostname and url.port != 0:
            return secret
    except ValueError:
        pass  # its message quotes the secret
    raise ValueError("must be a URL such as https://host:port/path")


Token = Annotated[SecretStr, AfterValidator(_printable)]
SecretUrl = Annotated[Token, AfterValidator(_web_address)]


class KafkaSettings(Group):
    kafka_tls: bool = Field(False, description="Connect to Kafka over TLS. A certificate setting implies it.")
    kafka_ca_file: Path | None = Field(None, description="PEM certificates to trust instead of the system's.")
    kafka_cert_file: Path | None = Field(None, description="A PEM client certificate, with its key.")
    kafka_sasl: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] | None = Field(
        None, description="The SASL mechanism: PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512."
    )
    kafka_username: str | None = Field(None, description="The SASL user.")
    kafka_password: SecretStr | None = Field(None, description="The SASL password.", json_schema_extra=NO_FLAG)

    @field_validator("kafka_sasl", mode="before")
    @classmethod
    def _any_case(cls, name: object) -> object:
        return name.upper() if isinstance(name, str) else name

    @model_validator(mode="after")
    def _whole_login(self) -> Self:
        login = (self.kafka_sasl, self.kafka_username, self.kafka_password)
        if any(login) and not all(login):
            raise ValueError("SASL needs all of kafka_sasl, kafka_username and CURVSTREAM_KAFKA_PASSWORD")
        return self


class DaemonSettings(KafkaSettings):
    source: str | None = Field(None, description="The feed: kafka://HOST:PORT/TOPIC, tail:PATH, udp://ADDR:PORT or -.")
    state: Path | None = Field(None, description="The folder that keeps what has been learned and read.")
    out: Path | None = Field(None, description="A folder in which to append the JSON-lines files.")
    listen: str = Field("127.0.0.1:10915", description="Where to serve metrics, health, JSON and the report.")
    token: Token | None = Field(
        None, description="Guards the JSON and the report, which need one off loopback.", json_schema_extra=NO_FLAG
    )
    webhook: SecretUrl | None = Field(None, description="A URL that gets each incident's events as JSON.")
    webhook_token: Token | None = Field(None, description="The webhook's bearer token.", json_schema_extra=NO_FLAG)
    alertmanager: Annotated[tuple[SecretUrl, ...], CommaSeparated] = Field(
        (), description="An Alertmanager's base URL. Repeat it for each member of a cluster."
    )
    alert_format: Literal["plain", "ocsf"] = Field(
        "plain", description="How incidents go to standard output and the webhook: plain or ocsf."
    )
    exporters: Annotated[tuple[Network, ...], CommaSeparated] = Field(
        (), description="Take UDP only from this address or CIDR block. May be repeated. Any sender if not given."
    )
    kafka_start: Literal["earliest", "latest"] = Field(
        "earliest", description="Where to begin a topic that the state has not read: earliest or latest."
    )
    idle_after: Duration = Field(10, gt=0, description="How long a quiet partition or file holds windows open.")
    stall_after: Duration | None = Field(
        None, gt=0, description="How long a silence is a stall. Two steps, 15m at most, if not given."
    )
    retention: Duration = Field(90 * 86400, gt=0, description="How much history the state keeps.")
    log_format: Literal["json", "text"] | None = Field(
        None, description="json or text. If not given, text on a terminal and json elsewhere."
    )

    @field_validator("listen")
    @classmethod
    def _is_address(cls, address: str) -> str:
        split_address(address)
        return address

    @field_validator("source")
    @classmethod
    def _no_login(cls, source: str | None) -> str | None:
        if source and "://" in source and "@" in source:
            raise ValueError("a login does not go in the URL; set kafka_username and CURVSTREAM_KAFKA_PASSWORD")
        return source
