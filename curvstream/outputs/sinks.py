"""Where the daemon's records go. A sink only sends; `runtime.courier` does the retrying."""

import json
import os
import sys
import time
from abc import ABC, abstractmethod
from base64 import b64encode
from collections.abc import Callable
from datetime import UTC, datetime
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import unquote, urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from pydantic import SecretStr

from curvstream.detect.results import Record
from curvstream.errors import InputError
from curvstream.outputs import jsonl, ocsf
from curvstream.settings import Settings

TIMEOUT = 10
# Longer than Alertmanager's default group_wait: an incident that ended sooner would reach nobody.
MIN_FIRING = 60

Shape = Callable[[Record], Record]


class Undeliverable(Exception):
    """The receiver refuses these very records, so a retry is pointless. Any OSError is worth one."""


class Sink(ABC):
    name: str  # in the outbox, logs and metrics, so never a URL
    kind = "incidents"  # which of the results it takes
    batch = 1000
    forgets = False  # whether it must be reminded of the incidents that are still firing

    @abstractmethod
    def send(self, records: list[Record]) -> None:
        """Deliver all the records. After a failure or a crash, they come again."""


def configured(settings: Settings) -> list[Sink]:
    """The files and receivers that the settings name."""
    sinks: list[Sink] = [Alertmanager(url, number) for number, url in enumerate(settings.alertmanager, 1)]
    if settings.webhook:
        sinks.append(Webhook(settings.webhook, settings.webhook_token, notification(settings)))
    if settings.out:
        sinks += [File(settings.out / name, kind) for kind, name in jsonl.FILES.items()]
        if settings.alert_format == "ocsf":
            sinks.append(File(settings.out / "findings.jsonl", "incidents", ocsf.finding))
    return sinks


def notification(settings: Settings) -> Shape:
    """What a receiver gets of an incident's event."""
    if settings.alert_format == "ocsf":
        return ocsf.finding
    return lambda event: {name: value for name, value in event.items() if name != "picture"}


class File(Sink):
    """Appends each record exactly once, by looking at what an interrupted write left."""

    def __init__(self, path: Path, kind: str, shape: Shape = dict) -> None:
        self.name, self.kind, self._path, self._shape = path.name, kind, path, shape
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.open("ab").close()
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}") from None

    def send(self, records: list[Record]) -> None:
        data = jsonl.lines(map(self._shape, records)).encode()
        # Opened anew each time, so that the file may be rotated.
        with self._path.open("a+b") as file:
            file.seek(max(0, file.tell() - len(data)))
            end = file.read()
            start = 0
            while not data.startswith(memoryview(end)[start:]):
                start = end.find(b"\n", start) + 1
                if not start:
                    start, data = len(end), b"\n" + data  # the file ends in a broken line that is not ours
            file.write(data[len(end) - start :])
            file.flush()
            os.fsync(file.fileno())


class StandardOutput(Sink):
    name = "stdout"

    def __init__(self, shape: Shape) -> None:
        self._shape = shape

    def send(self, records: list[Record]) -> None:
        # Unbuffered, so that a pipe that nobody reads cannot hold up the exit.
        data = jsonl.lines(map(self._shape, records)).encode()
        while data:
            data = data[os.write(sys.stdout.fileno(), data) :]


class Webhook(Sink):
    """One POST for each event."""

    name, batch = "webhook", 1

    def __init__(self, url: SecretStr, token: SecretStr | None, shape: Shape) -> None:
        self._url, self._shape = url, shape
        self._headers = {"Authorization": f"Bearer {token.get_secret_value()}"} if token else {}

    def send(self, records: list[Record]) -> None:
        [event] = records
        _post(self._url, "", self._shape(event), self._headers | {"Idempotency-Key": f'"{ocsf.event_id(event)}"'})


class Alertmanager(Sink):
    """The v2 API. Times are the wall clock's, since a feed's own may be anywhere."""

    batch, forgets = 1, True

    def __init__(self, url: SecretStr, number: int) -> None:
        self.name, self._url = f"alertmanager-{number}", url
        self._firing: dict[str, tuple[float, Record]] = {}  # when each began to fire, and what was last said

    def send(self, records: list[Record]) -> None:
        [event], now = records, time.time()
        began, before = self._firing.get(event["id"], (now, event))
        resolved = event["event"] == "resolve"
        alerts = [_alert(event, began, max(now, began + MIN_FIRING) if resolved else None)]
        if before["severity"] != event["severity"]:
            alerts.append(_alert(before, began, now))  # other labels make it another alert
        _post(self._url, "/api/v2/alerts", alerts, {})
        self._firing[event["id"]] = began, event
        if resolved:
            del self._firing[event["id"]]


def _alert(event: Record, start: float, end: float | None) -> Record:
    times = {"startsAt": start, "endsAt": end}
    return {
        "labels": {
            "alertname": "CurvstreamIncident",
            "incident": event["id"],
            "severity": event["severity"],
        },
        "annotations": {
            "summary": event["summary"],
            "kind": event["kind"],
            "hosts": ", ".join(host["host"] for host in event["hosts"]),
            "description": "\n".join(f"{host['host']}: {host['reason']}" for host in event["hosts"]),
            "signals": ", ".join(event["signals"]),
            "onset": str(event["onset"]),
        },
    } | {name: datetime.fromtimestamp(value, UTC).isoformat() for name, value in times.items() if value}


class _NoRedirects(HTTPRedirectHandler):
    """A redirect would turn the POST into a GET, and take the token to another host."""

    def redirect_request(self, *request: object) -> None:
        return None


def _post(secret: SecretStr, path: str, body: object, headers: dict[str, str]) -> None:
    """No error that leaves here holds any part of the URL's path, query or login."""
    url = urlsplit(secret.get_secret_value())
    login, _, host = url.netloc.rpartition("@")
    if login:
        headers = {"Authorization": f"Basic {b64encode(unquote(login).encode()).decode()}"} | headers
    request = Request(
        url._replace(netloc=host, path=url.path.rstrip("/").removesuffix(path) + path if path else url.path).geturl(),
        json.dumps(body).encode(),
        {"Content-Type": "application/json", "User-Agent": "curvstream"} | headers,
    )
    try:
        build_opener(_NoRedirects).open(request, timeout=TIMEOUT).close()
    except HTTPError as error:
        error.close()
        # Other statuses, such as 401 or 404, come of settings that somebody can mend.
        raise (Undeliverable if error.code in (400, 413, 422) else OSError)(f"HTTP status {error.code}") from None
    except (HTTPException, ValueError) as error:
        raise OSError(f"not an HTTP exchange ({type(error).__name__})") from None
