"""The state folder: one SQLite file in which state, source positions, history and outbox change together."""

import fcntl
import json
import os
import sqlite3
import threading
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any, Self, TypeVar

from curvstream.detect.results import Record, Results
from curvstream.errors import InputError, RunError
from curvstream.runtime import snapshot
from curvstream.runtime.engine import STATE_DEPENDS_ON
from curvstream.settings import Settings

VERSION = 1
_APPLICATION = int.from_bytes(b"curv")
_SCHEMA = f"""
PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE blobs (name TEXT PRIMARY KEY, digest BLOB NOT NULL, data BLOB NOT NULL);
CREATE TABLE records (seq INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, time REAL, json TEXT NOT NULL);
CREATE INDEX records_by_time ON records (kind, time);
CREATE TABLE outbox (sink TEXT, seq INTEGER, PRIMARY KEY (sink, seq)) WITHOUT ROWID;
CREATE TABLE firing (id TEXT PRIMARY KEY, seq INTEGER NOT NULL);
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {VERSION};
COMMIT;
"""
_SETTINGS, _POSITIONS = "settings.json", "positions.json"
_State = TypeVar("_State")


class Store:
    """Holds the folder's lock until it is closed. Any thread may use it."""

    def __init__(self, folder: Path, settings: Settings) -> None:
        self.path = folder / "state.db"
        self._retention = settings.retention
        self._depends = json.dumps({name: getattr(settings, name) for name in STATE_DEPENDS_ON}, default=str).encode()
        self._lock = threading.Lock()
        with ExitStack() as opened:
            try:
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                handle = os.open(folder, os.O_RDONLY)
                opened.callback(os.close, handle)
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
                os.close(os.open(self.path, os.O_RDWR | os.O_CREAT, 0o600))
            except BlockingIOError:
                raise InputError(f"{folder} is in use by another curvstream; stop it, or use another --state") from None
            except OSError as error:
                raise InputError(f"cannot use {folder} as the state folder: {error.strerror}") from None
            self._db = sqlite3.connect(self.path, timeout=60, check_same_thread=False)
            opened.callback(self._db.close)
            self._blobs = self._open()
            self.positions: dict[str, Any] = json.loads(self._blobs.get(_POSITIONS, b"{}"))
            self._opened = opened.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._opened.close()

    def load(self, kind: type[_State]) -> _State | None:
        """The state as the folder held it when opened, or None if it was new. Call it once."""
        blobs, self._blobs = self._blobs, {}
        try:
            return snapshot.load(kind, blobs) if blobs else None
        except (KeyError, TypeError, ValueError) as error:
            raise self._unusable(f"is damaged ({error!r})") from None

    def commit(self, state: object, results: Results, sinks: Mapping[str, str] | None = None) -> None:
        """Save the state, `positions` and the results as one, and queue for each sink the kind that it takes."""
        blobs = snapshot.dump(state) | {_SETTINGS: self._depends, _POSITIONS: json.dumps(self.positions).encode()}
        with self._transaction() as db:
            saved = dict(db.execute("SELECT name, digest FROM blobs"))
            for name, data in blobs.items():
                if saved.pop(name, None) != (digest := sha256(data).digest()):
                    db.execute("REPLACE INTO blobs VALUES (?, ?, ?)", (name, digest, data))
            db.executemany("DELETE FROM blobs WHERE name = ?", [(name,) for name in saved])
            for kind, records in vars(results).items():
                takers = [sink for sink, taken in (sinks or {}).items() if taken == kind]
                for record in records:
                    row = (kind, record["end" if kind == "windows" else "time"], json.dumps(record, allow_nan=False))
                    seq = db.execute("INSERT INTO records VALUES (NULL, ?, ?, ?)", row).lastrowid
                    db.executemany("INSERT INTO outbox VALUES (?, ?)", [(sink, seq) for sink in takers])
                    if kind == "incidents" and record["event"] == "resolve":
                        db.execute("DELETE FROM firing WHERE id = ?", (record["id"],))
                    elif kind == "incidents" and sinks is not None:
                        db.execute("REPLACE INTO firing VALUES (?, ?)", (record["id"], seq))
            if results.windows:
                db.executemany(
                    "DELETE FROM records WHERE kind = ? AND time <= ?"
                    " AND seq NOT IN (SELECT seq FROM outbox UNION ALL SELECT seq FROM firing)",
                    [(kind, results.windows[-1]["end"] - self._retention) for kind in vars(results)],
                )

    def history(self, kind: str, limit: int, since: float | None = None) -> list[Record]:
        """The first records after a time, or else the latest ones; oldest first."""
        query = "SELECT json FROM records WHERE kind = ?"
        if since is None:
            return self._records(f"{query} ORDER BY time DESC, seq DESC LIMIT ?", kind, limit)[::-1]
        return self._records(f"{query} AND time > ? ORDER BY time, seq LIMIT ?", kind, since, limit)

    def firing(self) -> list[Record]:
        """The latest record of each incident that the daemon has announced and not resolved."""
        return self._records("SELECT json FROM firing JOIN records USING (seq) ORDER BY seq")

    def pending(self, sink: str, limit: int) -> dict[int, Record]:
        """The oldest records that a sink has yet to take, by their number."""
        with self._transaction() as db:
            query = "SELECT seq, json FROM outbox JOIN records USING (seq) WHERE sink = ? ORDER BY seq LIMIT ?"
            return {seq: json.loads(text) for seq, text in db.execute(query, (sink, limit))}

    def delivered(self, sink: str, last: int) -> None:
        """Take a sink's records up to this number out of the outbox."""
        with self._transaction() as db:
            db.execute("DELETE FROM outbox WHERE sink = ? AND seq <= ?", (sink, last))

    def waiting(self, sinks: Collection[str]) -> dict[str, int]:
        """How many records each sink has yet to take."""
        with self._transaction() as db:
            return {
                sink: db.execute("SELECT count(*) FROM outbox WHERE sink = ?", [sink]).fetchone()[0] for sink in sinks
            }

    def _records(self, query: str, *values: object) -> list[Record]:
        with self._transaction() as db:
            rows = db.execute(query, values).fetchall()
        return [json.loads(text) for (text,) in rows]

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._db:
                yield self._db
        except sqlite3.Error as error:
            advice = "What was committed is safe; free some space or mend the disk, and start again"
            raise RunError(f"cannot use {self.path}: {error}. {advice}") from None

    def _open(self) -> dict[str, bytes]:
        """The saved blobs, once everything about the file has been checked. Writes only to a new file."""
        with self._transaction() as db:
            try:
                query = "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
                application, version, tables = db.execute(query).fetchone()
                if not (application or version or tables):
                    db.executescript(_SCHEMA)
                elif application != _APPLICATION:
                    raise self._unusable("is not a curvstream state")
                elif version > VERSION:
                    raise self._unusable(f"has format {version}, newer than this release's", "upgrade curvstream")
                sound = db.execute("PRAGMA quick_check(1)").fetchone() == ("ok",)
                rows = db.execute("SELECT name, digest, data FROM blobs").fetchall()
            except sqlite3.DatabaseError as error:
                if not error.sqlite_errorname.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")):
                    raise
                raise self._unusable(f"is damaged ({error})") from None
        if not sound or any(sha256(data).digest() != digest for _, digest, data in rows):
            raise self._unusable("is damaged (a checksum or an index is wrong)")
        blobs = {name: data for name, _, data in rows}
        saved, now = json.loads(blobs.get(_SETTINGS, self._depends)), json.loads(self._depends)
        if changed := [f"{name} = {old} (now {now.get(name)})" for name, old in saved.items() if now.get(name) != old]:
            raise self._unusable(f"was learned with {', '.join(changed)}", "go back to those settings")
        return blobs

    def _unusable(self, fault: str, remedy: str = "restore a backup") -> InputError:
        return InputError(f"{self.path} {fault}. It is left as it was: {remedy}, or start afresh with another --state")
