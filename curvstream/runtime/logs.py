"""Structured logs on standard error, at a limited rate."""

import json
import logging
import sys
from collections import Counter
from datetime import UTC, datetime

BURST, PERIOD = 10, 60  # each message appears at most BURST times in PERIOD seconds
_STANDARD = vars(logging.makeLogRecord({})).keys() | {"message"}


def log_to_stderr(log_format: str | None) -> None:
    """Send this program's logs, and its libraries' warnings, to standard error as `json` or `text`."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(log_format == "text" if log_format else sys.stderr.isatty()))
    handler.addFilter(_RateLimit())
    logging.basicConfig(handlers=[handler])
    logging.captureWarnings(True)
    logging.getLogger("curvstream").setLevel(logging.INFO)


class _Formatter(logging.Formatter):
    def __init__(self, for_people: bool) -> None:
        super().__init__()
        self._for_people = for_people

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        head = {"time": time, "level": record.levelname.lower(), "logger": record.name, "message": record.getMessage()}
        fields = {name: value for name, value in vars(record).items() if name not in _STANDARD}
        if record.exc_info:
            fields["traceback"] = self.formatException(record.exc_info)
        if not self._for_people:
            return json.dumps(head | fields, default=str)
        # As JSON, a feed's control characters reach the terminal escaped.
        values = (f"{name}={json.dumps(value, default=str)}" for name, value in fields.items())
        return " ".join([time, head["level"], json.dumps(head["message"])[1:-1], *values])


class _RateLimit(logging.Filter):
    def __init__(self) -> None:
        super().__init__()
        self._period = 0.0
        self._counts: Counter[tuple[str, int]] = Counter()

    def filter(self, record: logging.LogRecord) -> bool:
        if record.created // PERIOD != self._period:
            self._period, self._counts = record.created // PERIOD, Counter()
        self._counts[record.pathname, record.lineno] += 1
        return self._counts[record.pathname, record.lineno] <= (BURST if record.name.startswith("curvstream") else 1)
