import json
import os
import re
import subprocess
import time
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from urllib.parse import urlencode

import pytest
import yaml

from curvstream.outputs import sinks
from curvstream.settings import Settings
from tests.live import SCANNER, Daemon, as_lines, get, incident, office, receiver
from tests.services import cached, free_port, wait_until

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
DASHBOARD = (DEPLOY / "grafana/dashboards/curvstream.json").read_text()
RULES = yaml.safe_load((DEPLOY / "prometheus/rules.yml").read_text())["groups"][0]["rules"]


def succeeds(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def adapted(name, folder, changes):
    """A copy of a shipped file, with this machine's addresses and shorter waits."""
    text = (DEPLOY / name).read_text()
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, new)
    (path := folder / Path(name).name).write_text(text)
    return path


@contextmanager
def serving(*command):
    port = free_port()
    with subprocess.Popen([*command, f"--web.listen-address=127.0.0.1:{port}", "--log.level=warn"]) as process:
        try:
            wait_until(lambda: get(port, "/-/ready")[0] == 200)
            yield port
        finally:
            process.kill()


@pytest.fixture
def alertmanager(program, tmp_path):
    """The port of a real Alertmanager, and a function that gives the alerts that its webhook has had."""
    with receiver() as hook:
        changes = {"http://127.0.0.1:5001/": hook.url, "group_wait: 10s": "group_wait: 0s\n  group_interval: 1s"}
        flags = f"--config.file={adapted('alertmanager.yml', tmp_path, changes)}", f"--storage.path={tmp_path}"
        with serving(program("prometheus-alertmanager"), *flags, "--cluster.listen-address=") as port:

            def alerts(status, **labels):
                sent = [alert for request in hook.requests for alert in request["body"]["alerts"]]
                return [one for one in sent if one["status"] == status and labels.items() <= one["labels"].items()]

            yield port, alerts


@pytest.mark.xdist_group("kafka")
def test_an_attack_goes_through_kafka_prometheus_and_alertmanager_to_a_webhook(tmp_path, program, kafka, alertmanager):
    topic, (manager, alerts) = kafka.topic(2), alertmanager
    flows = as_lines(office(45, scans=[43]))
    with Daemon(tmp_path, kafka.url(topic), "--idle-after", "60s").start() as daemon:
        changes = {
            "curvstream:10915": f"127.0.0.1:{daemon.port}",
            "alertmanager:9093": f"127.0.0.1:{manager}",
            "rules.yml": str(DEPLOY / "prometheus/rules.yml"),
            "15s": "1s",
        }
        flags = f"--config.file={adapted('prometheus/prometheus.yml', tmp_path, changes)}"
        with serving(program("prometheus"), flags, f"--storage.tsdb.path={tmp_path / 'series'}") as prometheus:

            def query(expression):
                status, text = get(prometheus, "/api/v1/query?" + urlencode({"query": expression}))
                assert status == 200, text
                return json.loads(text)["data"]["result"]

            def send(lines):
                for partition in 0, 1:
                    kafka.send(topic, lines[partition::2], partition)

            send(flows[:-2000])
            daemon.wait(lambda: query("curvstream_score") and query("rate(curvstream_flows_total[1m])"))
            assert not query("ALERTS")
            send(flows[-2000:])
            daemon.wait(lambda: alerts("firing", alertname="CurvstreamIncidentActive"))
            assert daemon.records("alerts")[0]["hosts"][0]["host"] == SCANNER

            dashboard = DASHBOARD.replace("$instance", f"127.0.0.1:{daemon.port}").replace("$__rate_interval", "5m")
            expressions = [json.loads(text) for text in re.findall(r'"expr": (".*?[^\\]")', dashboard)]
            assert len(expressions) > 20
            empty = [expression.partition("{")[0] for expression in expressions if not query(expression)]
            assert empty == ["curvstream_feed_stalled"]  # the marks for stalls, of which there were none

        shown = set(re.findall(r"^# TYPE (curvstream_\w+)", get(daemon.port, "/metrics")[1], re.MULTILINE))
    assert {name for rule in RULES for name in re.findall(r"curvstream_\w+", rule["expr"])} <= shown
    assert shown == set(re.findall(r"^\| `(curvstream_\w+)", (ROOT / "docs/metrics.md").read_text(), re.MULTILINE))


def test_alertmanager_takes_an_incident_from_firing_to_resolved(alertmanager, monkeypatch):
    port, alerts = alertmanager
    monkeypatch.setattr(sinks, "MIN_FIRING", 0)
    [sink] = sinks.configured(Settings(alertmanager=f"http://127.0.0.1:{port}"))
    sink.send([incident()])
    [alert, *_] = wait_until(lambda: alerts("firing", incident="abc", severity="high"))
    assert SCANNER in alert["annotations"]["hosts"] and SCANNER not in str(alert["labels"])
    sink.send([incident("update", severity="critical")])
    wait_until(lambda: alerts("firing", severity="critical") and alerts("resolved", severity="high"))
    sink.send([incident("resolve", severity="critical")])
    wait_until(lambda: alerts("resolved", severity="critical"))


def test_an_incident_that_opens_and_resolves_at_once_is_still_announced(alertmanager):
    port, _ = alertmanager
    [sink] = sinks.configured(Settings(alertmanager=f"http://127.0.0.1:{port}"))
    for event in "open", "resolve":
        sink.send([incident(event)])
    [alert] = json.loads(get(port, "/api/v2/alerts")[1])
    assert alert["status"]["state"] == "active"
    assert 30 < datetime.fromisoformat(alert["endsAt"]).timestamp() - time.time() <= 61


def test_the_rules_pass_their_tests(program):
    succeeds(program("promtool"), "test", "rules", DEPLOY / "prometheus/rules_test.yml")
    assert all(rule["alert"] in (DEPLOY / "prometheus/rules_test.yml").read_text() for rule in RULES)


def test_each_rule_has_its_section_in_the_runbook():
    headings = re.findall(r"^#+ (\w+)$", (ROOT / "docs/runbook.md").read_text().lower(), re.MULTILINE)
    assert {rule["annotations"]["runbook"] for rule in RULES} <= {f"docs/runbook.md#{name}" for name in headings}


def test_the_dashboard_fits_grafana_s_schema(program, tmp_path):
    (tmp_path / "node_modules").symlink_to(cached("grafana") / "node_modules")
    # JSON spells the schema's enums as plain values.
    (tmp_path / "check.ts").write_text(f"""
        import type {{ Dashboard, Panel }} from "@grafana/schema";
        type Plain<T> = 0 extends 1 & T ? any : T extends string ? `${{T}}` : T extends number ? number
            : T extends object ? {{ [K in keyof T]: Plain<T[K]> }} : T;
        type Query = {{ expr: string; titleFormat: string }};  // what the Prometheus plugin adds to an annotation
        type Annotation = NonNullable<NonNullable<Dashboard["annotations"]>["list"]>[number] & Query;
        type Expected = Omit<Dashboard, "panels" | "annotations">
            & {{ panels: Panel[]; annotations: {{ list: Annotation[] }} }};
        const dashboard: Plain<Expected> = {DASHBOARD};
    """)
    flags = "--noEmit --strict --skipLibCheck --module esnext --moduleResolution bundler --types @grafana/schema"
    succeeds(program("node"), "node_modules/typescript/bin/tsc", *flags.split(), "check.ts", cwd=tmp_path)


def test_the_compose_stack_is_valid_and_stays_on_loopback(program):
    variables = os.environ | {"CURVSTREAM_TOKEN": "made-up"}
    succeeds(program("docker-compose"), "-f", DEPLOY / "compose.yml", "config", env=variables)
    for service in yaml.safe_load((DEPLOY / "compose.yml").read_text())["services"].values():
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", []))
        assert all((DEPLOY / path.partition(":")[0]).exists() for path in service.get("volumes", []) if path[0] == ".")


def test_systemd_rates_the_unit_as_hardened(program):
    succeeds(program("systemd-analyze"), "security", "--offline=true", "--threshold=20", DEPLOY / "curvstream.service")
