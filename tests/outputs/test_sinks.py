import json
import threading
from base64 import b64encode
from contextlib import contextmanager

import pytest

from curvstream.detect.results import Results
from curvstream.errors import InputError
from curvstream.outputs import jsonl
from curvstream.outputs.metrics import Metrics
from curvstream.outputs.sinks import File, configured
from curvstream.runtime import courier
from curvstream.runtime.store import Store
from curvstream.settings import Settings
from curvstream.settings.load import checked
from tests.live import SCANNER, START, incident, receiver, records
from tests.services import free_port, wait_until

EVENTS = [incident(), incident("update", time=START + 1, severity="critical"), incident("resolve", time=START + 2)]


@contextmanager
def delivering(folder, events, **values):
    settings, metrics = Settings(**values), Metrics({}, dict)
    [sink] = configured(settings)
    with Store(folder, settings) as store:
        store.commit({}, Results(incidents=events), {sink.name: sink.kind})
        carrier = courier.Courier(sink, store, metrics)
        (thread := threading.Thread(target=carrier.run)).start()
        try:
            yield lambda result: metrics.registry.get_sample_value(
                "curvstream_deliveries_total", {"sink": sink.name, "result": result}
            )
        finally:
            carrier.finish()
            thread.join()


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(courier, "FIRST_RETRY", 0.01)
    monkeypatch.setattr(courier, "REMIND_EVERY", 0.1)


def test_a_file_gets_each_record_once_wherever_a_write_was_cut(tmp_path):
    path, windows = tmp_path / "windows.jsonl", [{"end": end} for end in range(8, 13)]
    whole = jsonl.lines(windows)
    for cut in range(len(jsonl.lines(windows[:2])), len(whole) + 1):
        path.write_text(whole[:cut])
        File(path, "windows").send(windows[2:])
        assert path.read_text() == whole


def test_a_file_may_be_rotated_or_hold_somebody_else_s_broken_line(tmp_path):
    sink = File(tmp_path / "out", "windows")
    (tmp_path / "out").unlink()
    sink.send([{"end": 1}])
    assert records(tmp_path / "out") == [{"end": 1}]
    (tmp_path / "out").write_text("broken")
    sink.send([{"end": 2}])
    assert (tmp_path / "out").read_text() == 'broken\n{"end": 2}\n'


def test_a_webhook_that_is_down_gets_everything_later_in_order_with_stable_ids(tmp_path, caplog):
    port = free_port()
    settings = {"webhook": f"http://127.0.0.1:{port}/secret-path?key=secret", "webhook_token": "secret-token"}
    with delivering(tmp_path, EVENTS, **settings) as count:
        wait_until(lambda: count("retry"))
    with receiver(port) as hook:
        hook.statuses += [503, 302, 401]
        with delivering(tmp_path, [], **settings) as count:
            wait_until(lambda: count("ok") == 3)
    assert [request["body"]["event"] for request in hook.requests] == ["open"] * 4 + ["update", "resolve"]
    assert len({request["headers"]["Idempotency-Key"] for request in hook.requests}) == 3
    assert {(request["path"], request["headers"]["Authorization"]) for request in hook.requests} == {
        ("/secret-path?key=secret", "Bearer secret-token")
    }
    assert hook.requests[0]["body"] | {"picture": {"nodes": []}} == EVENTS[0] != hook.requests[0]["body"]
    assert caplog.records and "secret" not in str([vars(record) for record in caplog.records])


def test_a_record_that_is_refused_does_not_block_the_rest(tmp_path):
    with receiver() as hook:
        hook.statuses.append(400)
        with delivering(tmp_path, EVENTS, webhook=hook.url.replace("//", "//me:p%40ss@")) as count:
            wait_until(lambda: count("ok") == 2)
    assert count("refused") == 1
    assert hook.requests[0]["headers"]["Authorization"] == "Basic " + b64encode(b"me:p@ss").decode()


def test_alertmanager_is_reminded_while_an_incident_fires_even_after_a_restart(tmp_path):
    with receiver() as manager:
        with delivering(tmp_path, [*EVENTS, incident(id="lasting")], alertmanager=manager.url):
            pass
        manager.requests.clear()
        with delivering(tmp_path, [], alertmanager=f"{manager.url}/") as count:
            wait_until(lambda: count("ok") >= 3)
    assert {(request["path"], request["body"][0]["labels"]["incident"]) for request in manager.requests} == {
        ("/api/v2/alerts", "lasting")
    }


def test_ocsf_findings(tmp_path):
    settings = Settings(out=tmp_path, alert_format="ocsf")
    configured(settings)[-1].send(EVENTS)
    opened, updated, closed = findings = records(tmp_path / "findings.jsonl")
    assert [(one["type_uid"], one["status_id"], one["severity_id"]) for one in findings] == [
        (200401, 1, 4),
        (200402, 2, 5),
        (200403, 4, 4),
    ]
    assert opened["finding_info"]["uid"] == closed["finding_info"]["uid"] == "abc"
    assert opened["metadata"]["uid"] != updated["metadata"]["uid"]
    assert opened["time"] == START * 1000
    assert opened["evidences"][0] == {"src_endpoint": {"ip": SCANNER}, "dst_endpoint": {"name": "laptop", "port": 445}}


@pytest.mark.parametrize(
    "values",
    [
        {"webhook": "file:///secret"},
        {"webhook": "http://host:secret/"},
        {"webhook": "http://host/a secret"},
        {"alertmanager": "http://ok,secret"},
        {"webhook_token": "secret\nX: y"},
        {"source": "kafka://me:secret@host/topic"},
        {"kafka_password": "secret"},
    ],
)
def test_a_bad_secret_is_refused_without_being_quoted(values):
    with pytest.raises(InputError) as refusal:
        checked(values)
    assert "secret" not in str(refusal.value)


def test_secrets_are_masked_when_settings_are_shown():
    urls = dict.fromkeys(["webhook", "alertmanager"], "http://host/secret")
    tokens = dict.fromkeys(["token", "webhook_token", "kafka_password"], "secret")
    settings = Settings(**urls, **tokens, kafka_sasl="PLAIN", kafka_username="me")
    assert "secret" not in json.dumps(settings.model_dump(mode="json")) + repr(settings)
