import json
import threading
from base64 import b64encode
from contextlib import ExitStack

import pytest

from curvstream.detect.results import Results
from curvstream.errors import RunError
from curvstream.outputs.metrics import Metrics
from curvstream.runtime.server import Server
from curvstream.runtime.store import Store
from curvstream.settings import Settings
from tests.live import SCANNER, get, incident

PRIVATE = ["/", "/api/windows", "/api/alerts", "/api/incidents", "/api/feed"]


@pytest.fixture
def serve(tmp_path):
    with ExitStack() as stack:

        def start(public=False, **values):
            settings = Settings(**{"listen": "127.0.0.1:0"} | values)
            store = stack.enter_context(Store(tmp_path / str(values), settings))
            store.commit({}, Results(windows=[{"end": end} for end in range(5)], alerts=[incident()]))
            checks = {"/-/healthy": lambda: True, "/-/ready": lambda: False}
            server = stack.enter_context(Server(settings, store, Metrics({}, dict).registry, checks))
            assert server.private
            server.private = not public  # tests bind nothing but loopback
            threading.Thread(target=server.serve_forever, args=[0.01]).start()
            stack.callback(server.shutdown)
            return server.server_address[1]

        yield start


def test_history_can_be_paged(serve):
    port = serve()

    def ends(query):
        return [window["end"] for window in json.loads(get(port, f"/api/windows?{query}")[1])]

    assert (ends(""), ends("limit=2"), ends("since=0&limit=2")) == ([0, 1, 2, 3, 4], [3, 4], [1, 2])
    for query in "limit=0", "limit=10001", "since=soon", "since=nan", "from=1":
        assert get(port, f"/api/windows?{query}")[0] == 400
    assert get(port, "/api/blobs")[0] == 404


def test_other_sites_cannot_read_hosts_through_a_browser(serve):
    port = serve()
    for host in f"localhost:{port}", f"[::1]:{port}", "127.0.0.1":
        assert SCANNER in get(port, "/api/alerts", Host=host, Origin=f"http://{host}")[1]
    for headers in [
        {"Host": f"rebound.example:{port}"},
        {"Host": "127.0.0.1.rebound.example", "Origin": "http://127.0.0.1.rebound.example"},
        {"Origin": "https://other.example"},
        {"Origin": "null"},
    ]:
        assert {get(port, path, **headers)[0] for path in PRIVATE} == {403}


def test_off_loopback_only_metrics_and_health_are_open(serve):
    port = serve(public=True)
    assert [get(port, path)[0] for path in ("/metrics", "/-/healthy", "/-/ready")] == [200, 200, 503]
    assert {get(port, path)[0] for path in PRIVATE} == {403}


@pytest.mark.parametrize("public", [False, True])
def test_a_token_opens_the_rest(serve, public):
    port = serve(public, token="sesame")
    assert get(port, "/metrics")[0] == 200
    for wrong in "", "Bearer sesam", "Basic !", "Bearer sésame", "Basic " + b64encode(b"sesame:").decode():
        assert {get(port, path, Authorization=wrong)[0] for path in PRIVATE} == {401}
    for right in "Bearer sesame", "Basic " + b64encode(b"anyone:sesame").decode():
        assert SCANNER in get(port, "/api/alerts", Authorization=right, Host="detector.example")[1]


def test_a_port_in_use_is_an_error(serve):
    with pytest.raises(RunError, match="another --listen"):
        serve(listen=f"127.0.0.1:{serve()}")
