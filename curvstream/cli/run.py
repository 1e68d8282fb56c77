"""`curvstream run`."""

import gc
import signal
from typing import TYPE_CHECKING

from curvstream.cli.options import with_settings
from curvstream.errors import InputError
from curvstream.settings import Settings

if TYPE_CHECKING:
    from curvstream.sources.live import Source


@with_settings(Settings)
def run(settings: Settings) -> None:
    """Watch a live feed, serve metrics and send alerts.

    Incidents go to standard output as JSON lines, and logs to standard error. After a stop or a crash, the same
    command goes on from where it was.

    Example: curvstream run --source udp://0.0.0.0:2055 --state state --out out
    """
    from prometheus_client import disable_created_metrics

    from curvstream.outputs.sinks import StandardOutput, notification
    from curvstream.runtime import daemon
    from curvstream.runtime.logs import log_to_stderr

    source = _source(settings)
    log_to_stderr(settings.log_format)
    disable_created_metrics()  # type: ignore[no-untyped-call]
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda *_: source.stopping.set())
    gc.freeze()  # or each full collection walks the libraries' objects, which costs Kafka a quarter of its speed
    daemon.run(settings, source, [StandardOutput(notification(settings))])


def _source(settings: Settings) -> "Source":
    url = settings.source or ""
    scheme, _, rest = url.partition(":")
    match scheme.lower():
        case "-":
            from curvstream.sources.stdin import StdinSource

            return StdinSource(settings)
        case "tail" if rest:
            from curvstream.sources.tail import TailSource

            return TailSource(rest, settings)
        case "kafka":
            from curvstream.sources.kafka import KafkaSource

            return KafkaSource(url, settings)
        case "udp":
            from curvstream.sources.udp import UdpSource

            return UdpSource(rest.strip("/"), settings)
    raise InputError("give --source as kafka://HOST:PORT/TOPIC, tail:PATH, udp://ADDR:PORT, or - for standard input")
