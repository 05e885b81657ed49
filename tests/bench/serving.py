"""What `thenar serve` spends on idle connections, large artifacts and queued tasks."""

import collections
import contextlib
import functools
import hashlib
import http.client
import json
import random
import sqlite3
import time
from collections.abc import Callable, Iterator
from typing import Any

from rig import Bench, address_of, cpu_seconds, resident_mib
from subjects import Row, Subjects, in_turn, milliseconds

KB = 1000
MB = 1000 * KB
CONNECTIONS = 300
RANGE_BYTES = 64 * KB
BLOCK = random.Random(1).randbytes(MB)
READERS = 6
QUEUED = 64
CPU_SAMPLE_SECONDS = 10
# Long enough for the server to finish what the last request began.
SETTLE_SECONDS = 1
# These measures ask faster than a token may by default.
CONFIG = "[server]\nrequests_per_second = 10000\n"


class Server:
    """A new `thenar serve` on the virtual phone, which ends with its bench."""

    def __init__(self, subjects: Subjects, bench: Bench, profile: str = "standard") -> None:
        self.bench = bench
        self.home = bench.folder / "home"
        self.token = bench.run(subjects.thenar, "token", "create", "--role", "operator").strip()
        (self.home / "config.toml").write_text(CONFIG)
        (self.home / "policy.toml").write_text(f'profile = "{profile}"\n')
        bench.start_adb()
        self.process = bench.start(subjects.thenar, "serve", "--port", "0", "--device", "virtual")
        self.address = address_of(self.process)

    def connect(self) -> "Client":
        connection = http.client.HTTPConnection(self.address, timeout=60)
        self.bench.callback(connection.close)
        return Client(connection, self.token)

    def settled_mib(self) -> float:
        time.sleep(SETTLE_SECONDS)
        return resident_mib(self.process)


class Client:
    """One keep-alive connection."""

    def __init__(self, connection: http.client.HTTPConnection, token: str) -> None:
        self.connection = connection
        self.headers = {"Authorization": f"Bearer {token}"}

    def ask(self, method: str, path: str, body: dict[str, Any] | None = None) -> Any:
        self.connection.request(method, path, None if body is None else json.dumps(body), self.headers)
        answer = self.connection.getresponse()
        content = answer.read()
        assert answer.status < 300, content
        assert not answer.will_close, "the server did not keep the connection alive"
        return json.loads(content)

    def open_range(self, artifact: str, byte_range: str) -> http.client.HTTPResponse:
        """Returns once the headers have come, with the body unread."""
        headers = self.headers | {"Range": f"bytes={byte_range}"}
        self.connection.request("GET", f"/v1/artifacts/{artifact}/content", headers=headers)
        answer = self.connection.getresponse()
        assert answer.status == 206, answer.status
        return answer


def connections(subjects: Subjects) -> Iterator[Row]:
    with Bench() as bench:
        server = Server(subjects, bench)
        # This one pays for what the server sets up only once. It stays open, so that no other reuses its memory.
        server.connect().ask("GET", "/v1/tasks")
        before = server.settled_mib()
        clients = [server.connect() for _ in range(CONNECTIONS)]
        for client in clients:
            client.ask("GET", "/v1/tasks")
        after = server.settled_mib()
        # This fails on a connection that the server has closed, which would have cost nothing.
        for client in clients:
            client.ask("GET", "/v1/tasks")
    each = (after - before) * 2**20 / KB / CONNECTIONS
    yield Row(f"Memory for each of {CONNECTIONS} idle connections", "kB", each, "the limit", 64, 1)


def make_artifact(server: Server, megabytes: int) -> str:
    """Takes a real screenshot, replaces its file and its record, and gives its id. Each megabyte is `BLOCK`."""
    task = server.connect().ask("POST", "/v1/skills/ui.screenshot/invoke", {})
    artifact: str = task["artifacts"][0]["id"]
    (path,) = (server.home / "artifacts").glob(f"{artifact}.*")
    digest = hashlib.sha256()
    with path.open("wb") as file:
        for _ in range(megabytes):
            file.write(BLOCK)
            digest.update(BLOCK)
    with contextlib.closing(sqlite3.connect(server.home / "thenar.db")) as database, database:
        database.execute(
            "UPDATE artifacts SET record = json_set(record, '$.bytes', ?, '$.sha256', ?) WHERE id = ?",
            (megabytes * MB, digest.hexdigest(), artifact),
        )
    return artifact


def range_time(subjects: Subjects) -> Iterator[Row]:
    """Each size has a server of its own, since cleaning up after a large answer can delay the next one."""

    def side(client: Client, artifact: str, megabytes: int) -> float:
        first = megabytes * MB // 2
        byte_range = f"{first}-{first + RANGE_BYTES - 1}"
        bodies: list[bytes] = []
        took = milliseconds(lambda: bodies.append(client.open_range(artifact, byte_range).read()))
        assert bodies == [BLOCK[first % MB :][:RANGE_BYTES]], "the server sent other bytes than were asked for"
        return took

    def prepare(bench: Bench, megabytes: int) -> Callable[[], float]:
        server = Server(subjects, bench)
        artifact = make_artifact(server, megabytes)
        return functools.partial(side, server.connect(), artifact, megabytes)

    with Bench() as large, Bench() as small:
        ours, theirs = in_turn(31, prepare(large, 200), prepare(small, 1))
    yield Row(f"{RANGE_BYTES // KB} kB from the middle of a 200 MB artifact", "ms", ours, "a 1 MB one", theirs, 1.5)


def range_memory(subjects: Subjects) -> Iterator[Row]:
    """Each size has a server of its own, since a process may keep memory that it has freed."""

    def side(megabytes: int) -> float:
        with Bench() as bench:
            server = Server(subjects, bench)
            artifact = make_artifact(server, megabytes)
            answers = [server.connect().open_range(artifact, "0-") for _ in range(READERS)]
            memory = server.settled_mib()
            # A reader that the server has dropped would have cost nothing.
            for answer in answers:
                for _ in range(megabytes):
                    assert answer.read(MB) == BLOCK, "a paused reader did not get the whole artifact"
        return memory

    measure = f"Resident memory with {READERS} paused readers of a 200 MB artifact"
    yield Row(measure, "MiB", side(200), "a 20 MB one", side(20), 1.2)


def queue(subjects: Subjects) -> Iterator[Row]:
    """The strict profile asks before a task first acts, and nobody answers."""
    request = {"skill": "app.open", "input": {"app": "Settings"}}

    def statuses() -> collections.Counter[str]:
        tasks = server.connect().ask("GET", "/v1/tasks?limit=200")["tasks"]
        return collections.Counter(task["status"] for task in tasks)

    with Bench() as bench:
        server = Server(subjects, bench, profile="strict")
        client = server.connect()
        assert client.ask("POST", "/v1/skills/app.open/invoke", {"input": request["input"]})["approval"]
        for _ in range(QUEUED):
            client.ask("POST", "/v1/tasks", request)
        time.sleep(SETTLE_SECONDS)
        began = time.monotonic()
        before = cpu_seconds(server.process)
        time.sleep(CPU_SAMPLE_SECONDS)
        share = (cpu_seconds(server.process) - before) / (time.monotonic() - began)
        assert statuses() == {"waiting": 1, "queued": QUEUED}, statuses()
    yield Row(f"Share of a core with {QUEUED} tasks queued behind an approval", "%", share * 100, "the limit", 2, 1)
