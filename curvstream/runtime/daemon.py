"""The daemon: a source read in one thread, the detector in another, and a courier for each sink.

Results leave only through the outbox, after the commit that also holds the state and the position that made them.
So after a crash, whatever was not committed is read again and gives the same results.
"""

import logging
import math
import queue
import threading
import time
from collections.abc import Callable, Sequence

from curvstream.detect.results import Results
from curvstream.errors import InputError
from curvstream.outputs.metrics import Metrics
from curvstream.outputs.sinks import Sink, configured
from curvstream.runtime.courier import Courier
from curvstream.runtime.detector import Detector, DetectorState
from curvstream.runtime.feed_watch import HOPELESS, FeedWatch
from curvstream.runtime.server import Server
from curvstream.runtime.store import Store
from curvstream.runtime.summary_topic import absorb, flows_in
from curvstream.settings import Settings
from curvstream.sources.live import LINGER, Chunk, Source

log = logging.getLogger(__name__)

QUEUE = 4  # chunks
COMMIT_EVERY = 10  # seconds, when there are no results to hurry it
COMMIT_SHARE = 0.1  # of the time, at most, goes to committing
STUCK_AFTER = 600
PARTING = 5  # seconds that the source, and then the sinks, get to finish


def run(
    settings: Settings, source: Source, sinks: Sequence[Sink] = (), on_start: Callable[[str], object] = str
) -> None:
    """Score a feed until it ends or `source.stopping` is set. `on_start` is given the URL that is being served."""
    if not settings.state:
        raise InputError("give --state, a folder in which to keep what is learned")
    with Store(settings.state, settings) as store:
        daemon = _Daemon(settings, source, store, [*configured(settings), *sinks])
        checks = {"/-/healthy": daemon.healthy, "/-/ready": daemon.ready}
        with Server(settings, store, daemon.metrics.registry, checks) as server:
            threading.Thread(target=server.serve_forever, args=[LINGER], daemon=True).start()
            try:
                log.info("started", extra={"url": server.url, "source": settings.source})
                on_start(server.url)
                daemon.run()
            finally:
                server.shutdown()
    log.info("stopped")


class _Daemon:
    def __init__(self, settings: Settings, source: Source, store: Store, sinks: list[Sink]) -> None:
        self._settings, self._source, self._store, self._sinks = settings, source, store, sinks
        self._detector = Detector(settings, store.load(DetectorState))
        self._saved = store.positions.get(source.key, {"at": None, "proven": False})
        self._watch = FeedWatch(settings, self._saved["proven"], store.history("feed", 100))
        self._latest = self._detector.steps.watermark.time
        self._chunks: queue.Queue[Chunk] = queue.Queue(QUEUE)
        self._failure: BaseException | None = None
        self._awaited: frozenset[str] | None = None
        self._results, self._changed = Results(), False
        self._turned: float | None = None  # when the loop last came round
        self._closed = time.monotonic()
        self._committed, self._commit_took = -math.inf, 0.0
        self.metrics = self._measure()
        self._couriers = [Courier(sink, store, self.metrics) for sink in sinks]

    def healthy(self) -> bool:
        return self._turned is None or time.monotonic() - self._turned < STUCK_AFTER

    def ready(self) -> bool:
        return self._source.connected and self._turned is not None and not self._source.stopping.is_set()

    def run(self) -> None:
        couriers = [self._spawn(courier.run) for courier in self._couriers]
        reader, stopping, deadline = self._spawn(self._read), self._source.stopping, math.inf
        try:
            while (reader.is_alive() and time.monotonic() < deadline) or not self._chunks.empty():
                try:
                    self._take(self._chunks.get(timeout=LINGER))
                except queue.Empty:
                    self._take(Chunk())
                if self._commit_is_due():
                    self._commit()
                self._turned = time.monotonic()
                if stopping.is_set():
                    deadline = min(deadline, self._turned + PARTING)
            self._commit()
            if self._failure:
                raise self._failure
            if not stopping.is_set():
                self._watch.insist()
                log.info("the feed has ended; windows that are still open stay in the state")
        finally:
            stopping.set()
            for courier in self._couriers:
                courier.finish()
            deadline = time.monotonic() + PARTING
            for thread in couriers:
                thread.join(max(0, deadline - time.monotonic()))

    def _spawn(self, work: Callable[[], None]) -> threading.Thread:
        def guarded() -> None:
            try:
                work()
            except BaseException as error:
                self._failure = self._failure or error
                self._source.stopping.set()

        thread = threading.Thread(target=guarded, daemon=True)
        thread.start()
        return thread

    def _read(self) -> None:
        for chunk in self._source.read(self._saved["at"]):
            self._chunks.put(chunk)

    def _take(self, chunk: Chunk) -> None:
        began, flows = time.monotonic(), chunk.batch.flows.height + flows_in(chunk.summaries)
        troubles = self._watch.troubles(chunk, flows)
        if self._source.keeps and self._watch.rejected >= HOPELESS:
            self._watch.insist()
        results = self._detect(chunk)
        if chunk.usable or results.windows:
            self.metrics.stages.labels("score" if results.windows else "group").observe(time.monotonic() - began)
        self.metrics.flows.inc(flows)
        self.metrics.skipped.inc(chunk.batch.skipped)
        self.metrics.rejected.inc(chunk.batch.rejected)
        at = time.time() if self._latest is None else self._latest
        results.feed += [{"time": at, "kind": kind, "summary": summary} for kind, summary in troubles]
        self._results.extend(results)
        # Until something parses, the settings may be at fault, and mending them should lose nothing.
        if (self._watch.proven or not self._watch.rejected) and chunk.position is not None:
            saved = {"at": chunk.position, "proven": self._watch.proven}
            self._changed |= saved != self._saved
            self._saved = self._store.positions[self._source.key] = saved
        self._changed |= chunk.usable

    def _detect(self, chunk: Chunk) -> Results:
        detector, steps, closed = self._detector, self._detector.steps, []
        late, stray = detector.late, detector.stray
        if chunk.awaited is not None and chunk.awaited != self._awaited:
            self._awaited = chunk.awaited
            closed += steps.wait_for(chunk.awaited)
        if chunk.summaries:
            closed += absorb(steps, chunk.summaries, chunk.partition)
            self._latest = steps.watermark.time
        elif chunk.usable:
            closed += steps.add(chunk.batch.flows, chunk.partition)
            self._latest = steps.watermark.time or chunk.batch.flows.select("time").median().item()
        elif self._watch.stalled and not self._source.keeps and self._latest is not None:
            closed += steps.advance(min(time.time(), self._latest + self._watch.silence) - self._settings.grace)
        self.metrics.late.inc(detector.late - late)
        self.metrics.stray.inc(detector.stray - stray)
        return detector.score(closed)

    def _commit_is_due(self) -> bool:
        waited = time.monotonic() - self._committed
        wanted = any(vars(self._results).values()) or (self._changed and waited > COMMIT_EVERY)
        return wanted and waited * COMMIT_SHARE > self._commit_took

    def _commit(self) -> None:
        began, results = time.monotonic(), self._results
        self._store.commit(self._detector.state, results, {sink.name: sink.kind for sink in self._sinks})
        self._results, self._changed, self._committed = Results(), False, time.monotonic()
        self._commit_took = self._committed - began
        self.metrics.stages.labels("commit").observe(self._commit_took)
        self.metrics.record(results)
        for courier in self._couriers:
            courier.wake()
        for window in results.windows[-1:]:
            self._closed = began
            log.info("window closed", extra={name: window.get(name) for name in ("end", "status", "flows", "score")})
        for alert in results.alerts:
            log.warning("alert", extra={name: alert[name] for name in ("id", "severity", "summary")})
        for event in results.feed:
            log.warning("feed event", extra={name: event[name] for name in ("kind", "summary")})

    def _measure(self) -> Metrics:
        source, watch, names = self._source, self._watch, [sink.name for sink in self._sinks]
        metrics = Metrics(source.dropped, lambda: self._store.waiting(names))
        metrics.window = next(iter(self._store.history("windows", 1)), {})
        source.decoding = metrics.stages.labels("decode").time
        metrics.gauge("source_connected", "1 while the source can be read.", lambda: source.connected)
        metrics.gauge("source_backlog", "Unread Kafka messages, file bytes or datagrams.", lambda: source.backlog)
        metrics.gauge("feed_stalled", "1 while the feed has been silent for too long.", lambda: watch.stalled)
        metrics.gauge("feed_silence_seconds", "Time since a flow last came.", lambda: watch.silence)
        metrics.gauge("feed_lag_seconds", "How far the feed's clock is behind the wall clock.", self._lag)
        metrics.gauge("window_overdue_seconds", "How long ago the next window should have closed.", self._overdue)
        return metrics

    def _overdue(self) -> float:
        return max(0, time.monotonic() - self._closed - self._settings.step_seconds - self._settings.grace)

    def _lag(self) -> float:
        return math.nan if self._latest is None else time.time() - self._latest
