"""The daemon's HTTP side: metrics and health for anyone, and history for whoever may see hosts."""

import binascii
import hmac
import json
import logging
import math
import socket
import threading
from base64 import b64decode
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from ipaddress import ip_address
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from prometheus_client import CollectorRegistry
from prometheus_client.exposition import choose_encoder

from curvstream.detect.results import Results
from curvstream.errors import RunError
from curvstream.outputs.report import render_report
from curvstream.runtime.store import Store
from curvstream.settings import Settings
from curvstream.settings.daemon import split_address

log = logging.getLogger(__name__)

MAX_CONNECTIONS = 64
MAX_RECORDS = 10_000
_KINDS = list(vars(Results()))
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
Reply = tuple[HTTPStatus, str, bytes]


class Server(ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = MAX_CONNECTIONS

    def __init__(
        self, settings: Settings, store: Store, registry: CollectorRegistry, checks: dict[str, Callable[[], bool]]
    ) -> None:
        self.store, self.registry, self.checks, self.settings = store, registry, checks, settings
        self._slots = threading.Semaphore(MAX_CONNECTIONS)
        host, port = split_address(settings.listen)
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            super().__init__((host, port), _Handler)
        except OSError as error:
            raise RunError(f"cannot listen on {settings.listen}: {error.strerror}; choose another --listen") from None
        host, port = self.socket.getsockname()[:2]
        self.url = f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
        self.private = _is_loopback(host)

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return self._slots.acquire(blocking=False)

    def finish_request(self, request: Any, client_address: Any) -> None:
        try:
            super().finish_request(request, client_address)
        except ConnectionError:
            pass  # the client went away
        finally:
            self._slots.release()

    def handle_error(self, request: Any, client_address: Any) -> None:
        log.exception("a request failed")


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 10

    def do_GET(self) -> None:
        status, content_type, body = self._reply()
        self.send_response(status)
        headers = _HEADERS | {"Content-Type": content_type, "Content-Length": str(len(body))}
        if status == HTTPStatus.UNAUTHORIZED:
            headers["WWW-Authenticate"] = 'Basic realm="curvstream: give the token as the password"'
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def version_string(self) -> str:
        return "curvstream"

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are not logged: a URL is where people put tokens by mistake."""

    def _reply(self) -> Reply:
        path, _, query = self.path.partition("?")
        if path == "/metrics":
            encode, content_type = choose_encoder(self.headers.get("Accept", ""))
            return HTTPStatus.OK, content_type, encode(self.server.registry)
        if check := self.server.checks.get(path):
            return _text(HTTPStatus.OK, "OK") if check() else _text(HTTPStatus.SERVICE_UNAVAILABLE, "Not OK")
        if refusal := self._refusal():
            return refusal
        if path == "/":
            results = Results(**{kind: self.server.store.history(kind, MAX_RECORDS) for kind in _KINDS})
            page = render_report(results, live=True, timezone=self.server.settings.timezone)
            return HTTPStatus.OK, "text/html; charset=utf-8", page.encode()
        if (kind := path.removeprefix("/api/")) in _KINDS:
            return self._history(kind, dict(parse_qsl(query)))
        return _text(HTTPStatus.NOT_FOUND, f"Try /, /metrics, or /api/ and one of {', '.join(_KINDS)}.")

    def _refusal(self) -> Reply | None:
        """Why this request may not see what names a host."""
        host = self.headers.get("Host", "")
        if self.headers.get("Origin", f"//{host}").partition("//")[2] != host:
            return _text(HTTPStatus.FORBIDDEN, "Pages on other sites may not read this.")
        if token := self.server.settings.token:
            if hmac.compare_digest(self._offered_token(), token.get_secret_value().encode()):
                return None
            return _text(HTTPStatus.UNAUTHORIZED, "Send the token as a bearer token, or as any user's password.")
        # Another site can point a name of its own at 127.0.0.1, but the browser then sends that name.
        if not (self.server.private and _is_loopback(host)):
            return _text(HTTPStatus.FORBIDDEN, "This names hosts. Set CURVSTREAM_TOKEN to open it beyond loopback.")
        return None

    def _offered_token(self) -> bytes:
        scheme, _, value = self.headers.get("Authorization", "").encode().partition(b" ")
        try:
            return b64decode(value).partition(b":")[2] if scheme.lower() == b"basic" else value.strip()
        except binascii.Error:
            return b""

    def _history(self, kind: str, query: dict[str, str]) -> Reply:
        try:
            limit = int(query.pop("limit", 1000))
            since = float(query.pop("since")) if "since" in query else None
            if query or not 0 < limit <= MAX_RECORDS or math.isnan(since or 0):
                raise ValueError
        except ValueError:
            return _text(HTTPStatus.BAD_REQUEST, f"The parameters are since (seconds) and limit (1 to {MAX_RECORDS}).")
        return HTTPStatus.OK, "application/json", json.dumps(self.server.store.history(kind, limit, since)).encode()


def _text(status: HTTPStatus, text: str) -> Reply:
    return status, "text/plain; charset=utf-8", f"{text}\n".encode()


def _is_loopback(address: str) -> bool:
    try:
        host = address if address == "::1" else urlsplit(f"//{address}").hostname
        return host == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False
