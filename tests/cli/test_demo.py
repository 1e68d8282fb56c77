import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from curvstream.simulate.company import HOUR, START
from curvstream.simulate.enterprise import simulate_enterprise
from tests.live import get, records
from tests.services import free_port, wait_until

pytestmark = pytest.mark.xdist_group("demo")
COMMAND = [sys.executable, "-m", "curvstream"]
BUNDLED = Path(__file__).parents[2] / "replay_data"


def curvstream(*arguments):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    out = tmp_path_factory.mktemp("demo")
    done = curvstream("demo", "--out", out)
    assert done.returncode == 0, done.stderr
    return out, done.stdout


def test_the_demo_prints_a_curvature_alert_at_the_planted_change(demo, tmp_path):
    out, printed = demo
    labels = simulate_enterprise()[1]
    start, end, *_ = labels.filter(kind="bridged_sites").row(0)
    (alert,) = [alert for alert in records(out / "alerts.jsonl") if start < alert["time"] <= end]
    assert "curvature" in alert["signals"]
    assert alert["summary"] in printed
    assert (out / "report.html").exists()

    labels.write_csv(tmp_path / "labels.csv")
    found = json.loads(curvstream("evaluate", out, "--labels", tmp_path / "labels.csv", "--json").stdout)
    assert found["figures"]["detector"]["recall"] >= 0.8
    assert found["figures"]["detector"]["false_alerts"] <= 1
    assert len(found["figures"]["triangle_density"]["curve"]) == 5


@pytest.mark.parametrize(
    "text",
    [
        "start,end\n{0},{1}\n",
        "{0} {1}\n",
        "{0},U1@DOM1,C1,C2\n",
        "\ufeffKnown events\r\n\r\nStart Time;End Time;Attack\r\n2026-03-11 10:00:00;2026-03-11 13:00:00;theft\r\n",
    ],
)
def test_labels_as_people_save_them(demo, tmp_path, text):
    (file := tmp_path / "labels.csv").write_bytes(text.format(START + 226 * HOUR, START + 229 * HOUR).encode())
    assert "alert after 1.0 h" in curvstream("evaluate", demo[0], "--labels", file).stdout


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("start\n5\n", "one clock"),
        ("when,what\n5,x\n", "no column called start"),
        ("start,end\n9,5\n", "line 2"),
        ("start,end\n", "no labels"),
    ],
)
def test_bad_labels_name_the_cause(demo, tmp_path, text, cause):
    (file := tmp_path / "labels.csv").write_text(text)
    done = curvstream("evaluate", demo[0], "--labels", file)
    assert done.returncode == 2
    assert cause in done.stderr


def test_the_served_demo_reaches_an_alert():
    port = free_port()
    with subprocess.Popen([*COMMAND, "demo", "--serve", "--listen", f"127.0.0.1:{port}"]) as process:
        try:
            wait_until(lambda: "10.20.0.23" in get(port, "/")[1])
            assert "curvstream_score" in get(port, "/metrics")[1]
        finally:
            process.send_signal(signal.SIGINT)


def test_the_bundled_log_shows_its_change_of_curvature(tmp_path):
    assert curvstream("replay", BUNDLED / "flows.csv.xz", "--out", tmp_path).returncode == 0
    found = json.loads(curvstream("evaluate", tmp_path, "--labels", BUNDLED / "labels.csv", "--json").stdout)
    assert found["figures"]["curvature"]["recall"] > 0
    assert found["figures"]["detector"]["recall"] >= 0.75
