"""A lab of three brokers with TLS and credentials, and clients of its REST front ends."""

import collections
import http.client
import json
import socket
import subprocess
import time
from collections.abc import Sequence
from typing import Any

from rig import Bench, address_of

OPEN = ("queued", "running", "waiting")


def free_broker_port() -> int:
    """A broker also needs the port 2,000 above its own."""
    while True:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port: int = probe.getsockname()[1]
            try:
                with socket.create_server(("127.0.0.1", port + 2_000)):
                    return port
            except OSError:
                continue


class Lab:
    """Each `place` is what a command starts with to run on another host, or nothing for this one."""

    def __init__(self, bench: Bench, thenar: str, brokers: Sequence[str], nodes: Sequence[str]) -> None:
        self.bench, self.thenar = bench, thenar
        members = [f"--broker={broker}" for broker in brokers] + [f"--node={node}" for node in nodes]
        bench.run(thenar, "lab", "init", "lab", "--agent=load", *members)
        (bench.folder / "home").mkdir(exist_ok=True)
        (bench.folder / "home/config.toml").write_text("server.requests_per_second = 100000")
        self.token = bench.run(thenar, "token", "create", "--role", "agent").strip()

    def start_broker(self, number: int, place: Sequence[str] = ()) -> subprocess.Popen[str]:
        return self.bench.start(*place, "nats-server", "-c", f"lab/nats-{number}.conf", "-l", f"nats-{number}.log")

    def start_node(self, name: str, phones: Sequence[str], place: Sequence[str] = ()) -> subprocess.Popen[str]:
        """It tries again until the brokers are up."""
        words = [self.thenar, "lab", "node", f"--lab=lab/node-{name}.toml", *(f"--device={one}" for one in phones)]
        for _ in range(20):
            node = self.bench.start(*place, *words, THENAR_HOME=str(self.bench.folder / name))
            assert node.stdout
            if "offers" in node.stdout.readline():
                return node
            time.sleep(0.5)
        raise RuntimeError(f"the node {name} did not join")

    def start_front_end(self, port: int = 0) -> tuple[subprocess.Popen[str], str]:
        server = self.bench.start(self.thenar, "serve", "--lab=lab/agent-load.toml", f"--port={port}")
        return server, address_of(server)

    def leader_of(self, stream: str) -> int:
        """The broker that has last logged that it leads the stream."""
        claims = []
        for number in (1, 2, 3):
            lines = (self.bench.folder / f"nats-{number}.log").read_text().splitlines()
            claims += [
                (line.split()[1:3], number) for line in lines if f"new stream leader for '$G > {stream}'" in line
            ]
        return max(claims)[1]


class Client:
    """It turns to the next front end when one fails, with the same idempotency key."""

    def __init__(self, addresses: Sequence[str], token: str) -> None:
        self.addresses, self.token = collections.deque(addresses), token
        self.connection = http.client.HTTPConnection(self.addresses[0])

    def ask(self, method: str, path: str, body: Any = None, key: str | None = None) -> Any:
        headers = {"Authorization": f"Bearer {self.token}"} | ({"Idempotency-Key": key} if key else {})
        for _ in range(600):
            try:
                self.connection.request(method, path, body and json.dumps(body), headers)
                answer = self.connection.getresponse()
                content = json.loads(answer.read())
                if answer.status < 300:
                    return content
                assert content["error"]["code"] in ("LAB_UNAVAILABLE", "QUEUE_FULL", "DEVICE_NOT_FOUND"), content
            except (OSError, http.client.HTTPException):
                self.connection.close()
                self.addresses.rotate()
                self.connection = http.client.HTTPConnection(self.addresses[0])
            time.sleep(0.2)
        raise RuntimeError(f"no front end answered {path}")

    def run(self, skill: str, device: str, given: dict[str, Any], key: str | None = None) -> Any:
        task = self.ask("POST", f"/v1/skills/{skill}/invoke", {"device": device, "input": given}, key)
        assert task["status"] not in OPEN, task
        return task

    def open_note(self, device: str) -> None:
        for skill, given in (("app.open", {"app": "Notes"}), ("ui.tap", {"target": "New note"})):
            assert self.run(skill, device, given)["status"] == "succeeded"
        assert self.run("ui.tap", device, {"target": "id=body"})["status"] == "succeeded"

    def mark_and_tap(self, number: int) -> Any:
        """Types its number, so that the phone's log says whose the next tap is."""
        steps = [{"type": f"n{number}", "into": "id=body"}, {"tap": "id=body"}]
        return self.run("ui.steps", "any", {"steps": steps}, key=str(number))


def check_inputs(tasks: dict[int, Any], logs: dict[str, str]) -> None:
    """Holds each task's report against what each phone, by its name in the lab, really got."""
    typed: dict[int, list[str]] = collections.defaultdict(list)
    taps: collections.Counter[int] = collections.Counter()
    for phone, log in logs.items():
        number = None
        for words in (line.split() for line in log.splitlines()):
            if words[:2] == ["event", "text"]:
                number = int(words[-1].removeprefix("n"))
                typed[number].append(phone)
            elif words[:2] == ["event", "tap"] and number is not None:
                taps[number] += 1
    assert set(typed) <= set(tasks)
    for number, task in tasks.items():
        got = (typed[number], taps[number])
        assert typed[number] in ([], [task["device"]]) and taps[number] <= 1, ("doubled", got, task)
        if task["status"] == "succeeded":
            assert got == ([task["device"]], 1), ("lost", got, task)
        elif task["error"]["outcome"] == "rejected":
            assert got == ([], 0), ("sent, though rejected", got, task)
