"""`curvstream reduce`."""

import signal
from typing import Annotated

import typer

from curvstream.cli.options import with_settings
from curvstream.settings import Settings
from curvstream.settings.daemon import KafkaSettings
from curvstream.settings.graph import GraphSettings
from curvstream.settings.reading import ReadingSettings
from curvstream.settings.values import parse_duration


@with_settings(ReadingSettings, GraphSettings, KafkaSettings)
def reduce(
    source: Annotated[str, typer.Option(metavar="URL", help="The raw flows: kafka://HOST:PORT/TOPIC.")],
    sink: Annotated[str, typer.Option(metavar="URL", help="The topic for summaries, with as many partitions.")],
    settings: Settings,
    group: Annotated[str | None, typer.Option(help="The workers' consumer group. [default: curvstream-SINK]")] = None,
    every: Annotated[
        int, typer.Option(parser=parse_duration, metavar="DURATION", help="How often summaries are sent.")
    ] = "5s",  # type: ignore[assignment]
    session_timeout: Annotated[
        int, typer.Option(parser=parse_duration, metavar="DURATION", help="How soon a dead worker is replaced.")
    ] = "30s",  # type: ignore[assignment]
) -> None:
    """Turn a Kafka topic of flows into summaries for `run`, when the feed is too large for one process.

    Start up to one worker per partition. No flow is lost or counted twice when workers come, go or die.

    Example: curvstream reduce --source kafka://kafka:9092/flows --sink kafka://kafka:9092/summaries
    """
    from curvstream.runtime.logs import log_to_stderr
    from curvstream.runtime.reduce import Reducer

    group = group or f"curvstream-{sink.rstrip('/').rpartition('/')[2]}"
    worker = Reducer(source, sink, group, max(1, every), max(1, session_timeout), settings)
    log_to_stderr(settings.log_format)

    def stop(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)  # a second signal does not wait for the broker
        worker.stopping.set()

    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, stop)
    worker.run()
