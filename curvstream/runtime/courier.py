"""Carries records from the outbox to one sink, in order, until the sink has taken them."""

import logging
import threading
import time

from curvstream.detect.results import Record
from curvstream.outputs.metrics import Metrics
from curvstream.outputs.sinks import Sink, Undeliverable
from curvstream.runtime.store import Store

log = logging.getLogger(__name__)

FIRST_RETRY, LAST_RETRY = 0.5, 30
REMIND_EVERY = 60


class Courier:
    """Runs in a thread of its own, so that a sink that is down holds up nothing else."""

    def __init__(self, sink: Sink, store: Store, metrics: Metrics) -> None:
        self._sink, self._store = sink, store
        self._counts = {result: metrics.deliveries.labels(sink.name, result) for result in ("ok", "retry", "refused")}
        self._woken, self._finishing = threading.Event(), threading.Event()
        self._reminded = -float("inf")

    def wake(self) -> None:
        """Say that the outbox may have more."""
        self._woken.set()

    def finish(self) -> None:
        """Have `run` return after one more attempt. What it leaves stays in the outbox."""
        self._finishing.set()
        self._woken.set()

    def run(self) -> None:
        delay, last = FIRST_RETRY, False
        while not last:
            self._woken.clear()
            last = self._finishing.is_set()
            try:
                self._deliver()
            except OSError as error:
                self._counts["retry"].inc()
                log.warning("delivery failed and will be retried", extra={"sink": self._sink.name, "cause": str(error)})
                self._finishing.wait(delay)
                delay = min(2 * delay, LAST_RETRY)
            else:
                delay = FIRST_RETRY
                self._woken.wait(0 if last else REMIND_EVERY / 4)

    def _deliver(self) -> None:
        while pending := self._store.pending(self._sink.name, self._sink.batch):
            self._send(list(pending.values()))
            self._store.delivered(self._sink.name, max(pending))
        if self._sink.forgets and time.monotonic() - self._reminded > REMIND_EVERY:
            for event in self._store.firing():
                self._send([event])
            self._reminded = time.monotonic()

    def _send(self, records: list[Record]) -> None:
        try:
            self._sink.send(records)
            self._counts["ok"].inc(len(records))
        except Undeliverable as error:
            self._counts["refused"].inc(len(records))
            log.error("a record was refused and is dropped", extra={"sink": self._sink.name, "cause": str(error)})
