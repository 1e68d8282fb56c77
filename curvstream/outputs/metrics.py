"""The daemon's Prometheus metrics. No label names a host."""

from collections.abc import Callable, Iterator, Mapping
from importlib.metadata import version

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Info, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from curvstream.detect.results import Record, Results
from curvstream.outputs.ocsf import SEVERITIES

STATUSES = ("ok", "warming_up", "partial", "gap")
# A field of the latest window, its metric, and the metric's help.
_WINDOW_GAUGES = (
    ("curvature", "curvature", "Latent curvature of the latest window."),
    ("score", "score", "Score of the latest window: -log10 of its tail probability."),
    ("threshold", "score_threshold", "The score that raises an alert."),
    ("flows", "window_flows", "Flows in the latest window."),
    ("hosts", "window_hosts", "Hosts in the latest window."),
    ("edges", "window_edges", "Links in the latest window."),
    ("end", "last_window_end_timestamp_seconds", "End of the latest window, on the feed's clock."),
    ("incidents", "active_incidents", "Incidents that are open."),
)


class Metrics(Collector):
    """Counters that the daemon moves, and gauges that are read from the latest window when scraped."""

    def __init__(self, dropped: Mapping[str, int], outbox: Callable[[], Mapping[str, int]]) -> None:
        self.window: Record = {}
        self._dropped, self._outbox = dropped, outbox
        self.registry = CollectorRegistry()
        self.registry.register(self)
        ProcessCollector(registry=self.registry)
        Info("curvstream_build", "The release.", registry=self.registry).info({"version": version("curvstream")})
        self.flows = self._counter("flows", "Flows read.")
        self.skipped = self._counter("skipped_records", "Records that are not flows, such as other events.")
        self.rejected = self._counter("rejected_records", "Records that should have been flows.")
        self.late = self._counter("late_flows", "Flows that came after their window had closed.")
        self.stray = self._counter("stray_flows", "Flows dated far from the rest of the feed.")
        self.deliveries = self._counter(
            "deliveries", "Records sent or refused, and attempts to retry.", "sink", "result"
        )
        self._windows = self._counter("windows", "Windows closed.", "status")
        self._alerts = self._counter("alerts", "Incidents opened.", "severity")
        self._feed_events = self._counter("feed_events", "Troubles with the feed itself.", "kind")
        self.stages = Histogram(
            "curvstream_stage_duration_seconds",
            "Time spent on each stretch of the feed.",
            ["stage"],
            buckets=(0.01, 0.1, 1, 10, 60),
            registry=self.registry,
        )
        # A series must exist at zero for Prometheus to see its first increase.
        for status in STATUSES:
            self._windows.labels(status)
        for severity in SEVERITIES:
            self._alerts.labels(severity)

    def gauge(self, name: str, text: str, value: Callable[[], float]) -> None:
        """Add a gauge that is read when scraped."""
        Gauge(f"curvstream_{name}", text, registry=self.registry).set_function(value)

    def record(self, results: Results) -> None:
        """Show results that have been committed."""
        for window in results.windows:
            self._windows.labels(window["status"]).inc()
            self.window = window
        for alert in results.alerts:
            self._alerts.labels(alert["severity"]).inc()
        for event in results.feed:
            self._feed_events.labels(event["kind"]).inc()

    def collect(self) -> Iterator[Metric]:
        window: Record = {"incidents": 0} | self.window
        for field, name, text in _WINDOW_GAUGES:
            if window.get(field) is not None:
                yield GaugeMetricFamily(f"curvstream_{name}", text, value=window[field])
        bounds = dict(zip(("lower", "upper"), window.get("curvature_interval") or (), strict=False))
        yield _family("curvature_bound", "The 95% interval of the latest curvature.", "bound", bounds)
        statuses = {status: int(status == window.get("status")) for status in STATUSES}
        yield _family("window_status", "1 for the status of the latest window.", "status", statuses)
        for field, name in ("value", "value"), ("p", "tail_probability"):
            values = {signal: reading[field] for signal, reading in window.get("signals", {}).items()}
            yield _family(
                f"signal_{name}", f"Each signal's {name.replace('_', ' ')} in the latest window.", "signal", values
            )
        yield _family("outbox_records", "Records that wait for a sink.", "sink", self._outbox())
        yield _family("source_dropped_total", "What was lost before it became a record.", "reason", dict(self._dropped))

    def _counter(self, name: str, text: str, *labels: str) -> Counter:
        return Counter(f"curvstream_{name}", text, labels, registry=self.registry)


def _family(name: str, text: str, label: str, values: Mapping[str, float | None]) -> Metric:
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = kind(f"curvstream_{name}", text, labels=[label])
    for key, value in values.items():
        if value is not None:
            family.add_metric([key], value)
    return family
