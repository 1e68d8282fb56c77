import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from curvstream.detect.results import Results
from curvstream.errors import InputError
from curvstream.runtime.store import VERSION, Store
from curvstream.settings import Settings
from tests.live import incident

DAY = 86400
ROOT = Path(__file__).parents[2]


@dataclass
class State:
    values: np.ndarray


STATE = State(np.arange(50_000))


@pytest.fixture
def folder(tmp_path):
    with Store(tmp_path, Settings()) as store:
        store.positions["feed"] = 7
        store.commit(STATE, Results(windows=[{"end": 1}], incidents=[incident()]), {"hook": "incidents"})
    return tmp_path


def test_everything_comes_back_and_only_its_owner_can_read_it(folder):
    with Store(folder, Settings()) as store:
        assert (store.load(State).values == STATE.values).all()
        assert store.positions == {"feed": 7}
        assert store.history("windows", 10) == [{"end": 1}]
        assert list(store.pending("hook", 10).values()) == store.firing() == [incident()]
    assert store.path.stat().st_mode & 0o077 == 0


def test_a_commit_that_fails_halfway_changes_nothing(folder):
    with Store(folder, Settings()) as store, pytest.raises(ValueError, match="JSON"):
        store.positions["feed"] = 8
        store.commit(State(np.zeros(1)), Results(windows=[{"end": 2}, {"end": 3, "score": float("nan")}]))
    test_everything_comes_back_and_only_its_owner_can_read_it(folder)


def test_a_full_disk_loses_nothing_that_was_committed(folder):
    script = f"""
import numpy, pathlib, resource
from tests.runtime.test_store import *
with Store(pathlib.Path({str(folder)!r}), Settings()) as store:
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
    store.positions["feed"] = 8
    store.commit(State(numpy.arange(1 << 20)), Results(windows=[{{"end": 2}}]))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=ROOT)
    assert "RunError" in done.stderr and "What was committed is safe" in done.stderr
    test_everything_comes_back_and_only_its_owner_can_read_it(folder)


def test_a_second_user_of_the_folder_is_refused(folder):
    with Store(folder, Settings()), pytest.raises(InputError, match="in use by another"):
        Store(folder, Settings())


def run_sql(statement):
    def change(path):
        with closing(sqlite3.connect(path)) as db:
            db.execute(statement)

    return change


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[data.index(np.arange(30_000, 30_002).tobytes())] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        (lambda path: path.write_bytes(b"not a database" * 100), {}, "is damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:100_000]), {}, "is damaged"),
        (flip_a_bit, {}, "is damaged"),
        (run_sql(f"PRAGMA user_version = {VERSION + 1}"), {}, "upgrade curvstream"),
        (run_sql("PRAGMA application_id = 1"), {}, "not a curvstream state"),
        (lambda path: None, {"window": "2h"}, r"window = 3600 \(now 7200\)"),
    ],
)
def test_state_that_cannot_be_used_is_explained_and_left_untouched(folder, change, settings, message):
    change(folder / "state.db")
    before = {path.name: path.read_bytes() for path in folder.iterdir()}
    with pytest.raises(InputError, match=message):
        Store(folder, Settings(**settings))
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == before


def test_retention_spares_what_is_undelivered_or_firing(tmp_path):
    events = [incident(id="over", time=1), incident("resolve", "over", 2), incident(id="lasting", time=3)]
    with Store(tmp_path, Settings(retention="2d")) as store:
        store.commit(STATE, Results(incidents=events), {"hook": "incidents"})
        store.commit(STATE, Results(windows=[{"end": day * DAY} for day in range(10)]), {})
        assert store.history("windows", 100) == [{"end": 8 * DAY}, {"end": 9 * DAY}]
        assert store.waiting(["hook", "other"]) == {"hook": 3, "other": 0}
        assert store.history("incidents", 100) == events
        store.delivered("hook", max(store.pending("hook", 100)))
        store.commit(STATE, Results(windows=[{"end": 10 * DAY}]), {})
        assert store.history("incidents", 100) == store.firing() == events[2:]


def test_a_replay_leaves_history_and_nothing_to_send(tmp_path):
    with Store(tmp_path, Settings()) as store:
        store.commit(STATE, Results(incidents=[incident()]))
        assert (store.history("incidents", 10), store.firing(), store.pending("hook", 10)) == ([incident()], [], {})
