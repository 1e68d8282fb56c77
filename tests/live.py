"""A small network's flows, and daemons to give them to."""

import json
import os
import random
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prometheus_client.parser import text_string_to_metric_families

from tests.services import free_port, wait_until

START, HOUR = 1_700_006_400, 3600
SCANNER = "10.0.1.7"


def office(hours, scans=(), flows_an_hour=600):
    """Flows in time order: 60 clients that each keep to 3 of 10 servers. In the hours of `scans`, one scans."""
    rng = random.Random(1)
    clients = {f"10.0.1.{n}": [f"10.0.0.{m}" for m in rng.sample(range(1, 11), 3)] for n in range(1, 61)}
    flows = []
    for hour in range(hours):
        pairs = [(client, rng.choice(clients[client]), 443) for client in rng.choices(list(clients), k=flows_an_hour)]
        if hour in scans:
            pairs += [(SCANNER, f"10.0.{subnet}.{n}", 445) for subnet in (1, 100 + hour % 100) for n in range(8, 200)]
        flows += [(START + hour * HOUR + rng.randrange(HOUR), *pair) for pair in pairs]
    return [dict(zip(("time", "src", "dst", "dst_port"), flow, strict=True)) for flow in sorted(flows)]


def as_lines(flows):
    return [json.dumps(flow).encode() + b"\n" for flow in flows]


def incident(event="open", id="abc", time=START, severity="high"):
    return {
        "id": id,
        "event": event,
        "time": time,
        "onset": START - HOUR,
        "kind": "spike",
        "severity": severity,
        "score": 9.5,
        "signals": ["curvature"],
        "summary": "One host reached many others.",
        "hosts": [{"host": SCANNER, "reason": "190 new peers"}, {"host": "laptop", "reason": "3 new peers"}],
        "edges": [{"src": SCANNER, "dst": "laptop", "port": 445}, {"src": SCANNER, "dst": "::1", "port": None}],
    } | ({"picture": {"nodes": []}} if event == "open" else {})


def records(path):
    """The whole lines of a JSON-lines file that may be growing, or not there yet."""
    return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []


def get(port, path, **headers):
    """The status and text of a reply, or 0 if nothing listens."""
    connection = HTTPConnection("127.0.0.1", port, timeout=60)
    try:
        connection.request("GET", path, headers=headers)
        reply = connection.getresponse()
        return reply.status, reply.read().decode()
    except ConnectionError:
        return 0, ""
    finally:
        connection.close()


class Daemon:
    """`curvstream run` in a process of its own, which may be started again and again on one folder."""

    def __init__(self, folder, source, *flags, **variables):
        self.port, self.out, self.state, self.log = free_port(), folder / "out", folder / "state", folder / "log"
        self.printed = folder / "stdout"
        self.command = [sys.executable, "-m", "curvstream", "run", "--source", source, "--idle-after", "2s", *flags]
        self.command += ["--state", self.state, "--out", self.out, "--listen", f"127.0.0.1:{self.port}"]
        self.variables = os.environ | {f"CURVSTREAM_{name.upper()}": value for name, value in variables.items()}

    def start(self, **options):
        with self.log.open("ab") as log, self.printed.open("ab") as printed:
            self.process = subprocess.Popen(self.command, stdout=printed, stderr=log, env=self.variables, **options)
        return self

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.kill()

    def wait(self, condition, seconds=240):
        """Wait for a condition, during which the daemon must stay up. The first run ever has to compile."""

        def check():
            assert self.process.poll() is None, self.log.read_text()
            return condition()

        return wait_until(check, seconds)

    def ready(self):
        self.wait(lambda: get(self.port, "/-/ready")[0] == 200)
        return self

    def stop(self):
        self.process.terminate()
        assert self.process.wait(120) == 0, self.log.read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def records(self, kind):
        return records(self.out / f"{kind}.jsonl")

    def metric(self, name, **labels):
        families = text_string_to_metric_families(get(self.port, "/metrics")[1])
        samples = [sample for family in families for sample in family.samples if sample.name == f"curvstream_{name}"]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


@contextmanager
def receiver(port=0):
    """A webhook. It answers with its `statuses` while they last and then 200, and keeps its `requests`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.requests.append({"path": self.path, "headers": self.headers, "body": body})
            self.send_response(server.statuses.pop(0) if server.statuses else 200)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        server.requests, server.statuses, server.url = [], [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def replayed(folder, lines, *flags):
    """The output folder of an uninterrupted replay of these lines."""
    (folder / "whole.jsonl").write_bytes(b"".join(lines))
    command = ["replay", folder / "whole.jsonl", "--out", folder / "replayed", *flags]
    done = subprocess.run([sys.executable, "-m", "curvstream", *command], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return folder / "replayed"


class Reader:
    """Reads a source in a thread, and keeps its chunks."""

    def __init__(self, source, position=None):
        self.source, self.chunks, self.error = source, [], None
        self._thread = threading.Thread(target=self._read, args=[position], daemon=True)
        self._thread.start()

    def _read(self, position):
        try:
            for chunk in self.source.read(position):
                self.chunks.append(chunk)
        except Exception as error:
            self.error = error

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.source.stopping.set()
        self._thread.join(60)
        if self.error:
            raise self.error

    def wait(self, condition):
        wait_until(lambda: self.error or condition(), int(os.environ.get("W", 60)))
        if self.error:
            raise self.error

    def take(self, count):
        """The times of all flows so far, once there are this many and the source has looked twice more."""
        self.wait(lambda: len(self.times) >= count)
        seen = len(self.chunks)
        self.wait(lambda: sum(not chunk.usable for chunk in self.chunks[seen:]) >= 2)
        return self.times

    @property
    def times(self):
        return [round(time) for chunk in self.chunks for time in chunk.batch.flows["time"]]

    @property
    def troubles(self):
        return [kind for chunk in self.chunks for kind, _ in chunk.troubles]

    @property
    def position(self):
        """The last one, as it would come back from the state."""
        return json.loads(json.dumps([chunk.position for chunk in self.chunks if chunk.position][-1]))
