"""thenar beside itself, with a long history or with someone watching."""

import contextlib
import http.client
import json
import sqlite3
import threading
from collections.abc import Iterator

from rig import Bench, address_of
from subjects import LATENCIES, PATH, Row, Subjects, in_turn, milliseconds

STORED = 100_000
# How long the workbench waits between pictures.
PACE = 0.4
COPY = """
CREATE TEMP TABLE copies AS WITH RECURSIVE counted(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counted WHERE n < {count})
  SELECT 't_' || lower(hex(randomblob(8))) AS new FROM counted;
INSERT INTO tasks (id, root, owner, caller, status, ended, phone, fingerprint, record)
  SELECT new, new, owner, caller, status, ended, phone, fingerprint, replace(record, id, new) FROM tasks, copies;
INSERT INTO steps SELECT new, number, new, replace(record, root, new) FROM steps, copies;
INSERT INTO events SELECT new, number, replace(record, root, new) FROM events, copies;
INSERT INTO audit SELECT NULL, at, kind, caller, skill, digest, device, new, detail, hash FROM audit, copies;
UPDATE audit_marks SET seq = (SELECT max(seq) FROM audit) WHERE name = 'head';
"""


def history(subjects: Subjects) -> Iterator[Row]:
    """The stored tasks are copies of one real task, with its steps, events and audit entries, under random ids."""
    with Bench() as bench:
        bench.start_adb()
        # On one phone, each would have to start its helper again at every turn.
        phones = [bench.start_phone(subjects.thenar) for _ in range(2)]
        full = bench.folder / "full"
        servers = [subjects.start_thenar(bench, THENAR_HOME=str(full)), subjects.start_thenar(bench)]
        for server, phone in zip(servers, phones, strict=True):
            server.call("settings_navigate", path="Display", device=phone)
        with contextlib.closing(sqlite3.connect(full / "thenar.db")) as database:
            database.executescript(COPY.format(count=STORED - 1))
            assert database.execute("SELECT count(*) FROM tasks").fetchone() == (STORED,)
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        ours, theirs = in_turn(
            500,
            lambda: milliseconds(lambda: servers[0].call("ui_tap", target="Dark theme", device=phones[0])),
            lambda: milliseconds(lambda: servers[1].call("ui_tap", target="Dark theme", device=phones[1])),
        )
    yield Row(f"A tap's task with {STORED:,} tasks stored", "ms", ours, "a new store", theirs, 1.2)


def watching(subjects: Subjects, latency: str) -> Iterator[Row]:
    """The watcher asks for pictures as the workbench does. A round is long enough for several of them."""
    count = 100 if latency == "none" else 2

    def ask(method: str, path: str, body: str | None = None) -> bytes:
        with contextlib.closing(http.client.HTTPConnection(address)) as connection:
            connection.request(method, path, body, {"Authorization": f"Bearer {token}"})
            answer = connection.getresponse()
            assert answer.status == 200, answer.read()
            return answer.read()

    def watch(done: threading.Event, pictures: list[bytes]) -> None:
        while not done.is_set():
            pictures.append(ask("GET", f"/v1/devices/{serial}/frame"))
            done.wait(PACE)

    def tasks() -> None:
        body = json.dumps({"device": serial, "input": {"path": " > ".join(PATH)}})
        for _ in range(count):
            assert json.loads(ask("POST", "/v1/skills/settings.navigate/invoke", body))["verified"]

    def watched() -> float:
        done, pictures = threading.Event(), list[bytes]()
        watcher = threading.Thread(target=watch, args=(done, pictures))
        watcher.start()
        took = milliseconds(tasks)
        done.set()
        watcher.join()
        assert len(pictures) > 1
        return took

    with Bench() as bench:
        bench.start_adb()
        serial = bench.start_phone(subjects.thenar, latency)
        token = bench.run(subjects.thenar, "token", "create", "--role", "operator").strip()
        address = address_of(bench.start(subjects.thenar, "serve", "--port", "0"))
        ours, theirs = in_turn(9 if latency == "none" else 3, watched, lambda: milliseconds(tasks))
    yield Row(f"{count} Settings tasks, watched live, {LATENCIES[latency]}", "ms", ours, "unwatched", theirs, 1.1)
