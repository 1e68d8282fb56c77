"""Times and alerts as people read them."""

import json
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from curvstream.detect.results import Record

# Earlier times count from the start of a capture, as LANL's do, and not from 1970.
RELATIVE_BEFORE = 10 * 365 * 86400
_LAST_DATE = datetime(9999, 1, 1, tzinfo=UTC).timestamp()
_HOSTS_SHOWN = 3


def spell_time(seconds: float, timezone: str = "UTC") -> str:
    """A time to the minute, or to the second where that differs.

    >>> spell_time(56 * 86400 + 14 * 3600), spell_time(1700000000, "Europe/Paris")
    ('day 57, 14:00', '2023-11-14 23:13:20 CET')
    """
    clock = "%H:%M:%S" if int(seconds) % 60 else "%H:%M"
    if RELATIVE_BEFORE <= seconds < _LAST_DATE:
        return datetime.fromtimestamp(seconds, ZoneInfo(timezone)).strftime(f"%Y-%m-%d {clock} %Z")
    day, rest = divmod(int(seconds), 86400)
    return f"day {day + 1}, {datetime.min + timedelta(seconds=rest):{clock}}"


def spell_alert(alert: Record, timezone: str) -> str:
    """An alert as a few lines that are safe to print."""
    signals = ", ".join(alert["signals"]) or "several together"
    lines = [
        f"{spell_time(alert['time'], timezone)}  {alert['kind']}  {alert['severity']}  signals: {signals}",
        f"  {alert['summary']}",
        *(f"    {host['host']}: {host['reason']}" for host in alert["hosts"][:_HOSTS_SHOWN]),
    ]
    return "\n".join(map(printable, lines))


def printable(text: str) -> str:
    """Text from a feed, with whatever a terminal would act on escaped."""
    return "".join(letter if letter.isprintable() else json.dumps(letter)[1:-1] for letter in text)
