"""Kills a lab's nodes, front ends and leaders, and cuts its links, while tasks run.

Each broker and each node has a network namespace of its own, inside one that reaches nothing else.
It fails if a phone gets a tap twice, or if a task's report disagrees with what its phone got.
"""

import argparse
import collections
import concurrent.futures
import itertools
import os
import pathlib
import random
import signal
import sys
import threading
import time
from typing import Any

from lab_rig import OPEN, Client, Lab, check_inputs
from rig import Bench, address_of

NODES = ("a", "b", "c")
PHONES_EACH = 2
CLIENTS = 6
FRONT_ENDS = (8001, 8002)
STREAMS = ("thenar_work", "KV_thenar_tasks_load", "KV_thenar_nodes")


class Host:
    """A network namespace on the bridge."""

    def __init__(self, bench: Bench, number: int) -> None:
        self.bench, self.link, self.address = bench, f"link{number}", f"10.77.0.{number}"
        holder = bench.start("unshare", "--net", "sh", "-c", "echo ready; exec cat")
        address_of(holder)
        self.place = ("nsenter", f"--net=/proc/{holder.pid}/ns/net")
        bench.run("ip", "link", "add", self.link, "type", "veth", "peer", "name", "eth0", "netns", str(holder.pid))
        bench.run("ip", "link", "set", self.link, "master", "hub", "up")
        setup = f"ip link set lo up; ip address add {self.address}/24 dev eth0; ip link set eth0 up"
        bench.run(*self.place, "sh", "-ec", setup)

    def cut(self) -> None:
        """Packets vanish, and neither side is told."""
        self.bench.run("ip", "link", "set", self.link, "nomaster")

    def mend(self) -> None:
        self.bench.run("ip", "link", "set", self.link, "master", "hub")

    def start_phones(self, thenar: str) -> list[str]:
        """They are processes of their own behind an adb server, so they outlive the node."""
        self.bench.start(*self.place, "adb", "server", "nodaemon")
        while f":{self.bench.adb_port} " not in self.bench.run(*self.place, "ss", "-ltn"):
            time.sleep(0.05)
        serve = (thenar, "virtual", "serve", "--port=0", "--latency=phone")
        phones = [address_of(self.bench.start(*self.place, *serve)) for _ in range(PHONES_EACH)]
        for phone in phones:
            self.bench.run(*self.place, "adb", "connect", phone)
        return phones


class Trial:
    def __init__(self, bench: Bench, thenar: str) -> None:
        self.bench = bench
        hub = "ip link set lo up; ip link add hub type bridge; ip address add 10.77.0.1/24 dev hub; ip link set hub up"
        bench.run("sh", "-ec", hub)
        self.broker_hosts = {number: Host(bench, 10 + number) for number in (1, 2, 3)}
        self.node_hosts = {name: Host(bench, 20 + place) for place, name in enumerate(NODES)}
        self.lab = Lab(bench, thenar, [host.address for host in self.broker_hosts.values()], NODES)
        self.brokers = {number: self.lab.start_broker(number, host.place) for number, host in self.broker_hosts.items()}
        self.phones = {name: host.start_phones(thenar) for name, host in self.node_hosts.items()}
        self.nodes = {name: self.start_node(name) for name in NODES}
        self.front_ends = {port: self.lab.start_front_end(port)[0] for port in FRONT_ENDS}
        self.tasks: dict[int, Any] = {}
        self.numbers = itertools.count()
        self.is_over = threading.Event()

    def start_node(self, name: str) -> Any:
        return self.lab.start_node(name, self.phones[name], self.node_hosts[name].place)

    def client(self, turn: int = 0) -> Client:
        ports = FRONT_ENDS if turn % 2 == 0 else FRONT_ENDS[::-1]
        return Client([f"127.0.0.1:{port}" for port in ports], self.lab.token)

    def names(self) -> list[str]:
        return [f"{node}/{phone}" for node in NODES for phone in self.phones[node]]

    def log(self, name: str, *words: str) -> str:
        node, phone = name.split("/")
        return self.bench.run(*self.node_hosts[node].place, "adb", "-s", phone, "shell", "virtual", "log", *words)

    def keep_sending(self, turn: int) -> None:
        client = self.client(turn)
        while not self.is_over.is_set():
            number = next(self.numbers)
            self.tasks[number] = client.mark_and_tap(number)

    def wait_for_progress(self) -> None:
        """The lab must work again after each fault."""

        def successes() -> int:
            return sum(task["status"] == "succeeded" for task in list(self.tasks.values()))

        wanted, deadline = successes() + 2 * CLIENTS, time.monotonic() + 120
        while successes() < wanted:
            assert time.monotonic() < deadline, "the lab did not recover"
            time.sleep(0.1)

    def kill_node(self, chance: random.Random) -> None:
        name = chance.choice(NODES)
        self.nodes[name].kill()
        self.nodes[name].wait()
        self.nodes[name] = self.start_node(name)

    def kill_front_end(self, chance: random.Random) -> None:
        port = chance.choice(FRONT_ENDS)
        self.front_ends[port].kill()
        self.front_ends[port].wait()
        self.wait_for_progress()
        self.front_ends[port] = self.lab.start_front_end(port)[0]

    def kill_leader(self, stream: str) -> None:
        number = self.lab.leader_of(stream)
        self.brokers[number].kill()
        self.brokers[number].wait()
        time.sleep(1)
        self.wait_for_progress()
        self.brokers[number] = self.lab.start_broker(number, self.broker_hosts[number].place)

    def cut_leader(self, stream: str) -> None:
        host = self.broker_hosts[self.lab.leader_of(stream)]
        host.cut()
        time.sleep(1)
        self.wait_for_progress()
        host.mend()

    def cut_node(self, chance: random.Random) -> None:
        host = self.node_hosts[chance.choice(NODES)]
        host.cut()
        time.sleep(chance.uniform(1, 25) if len(self.tasks) > 400 else 3)
        host.mend()

    def check_cut_off_nodes_stop(self) -> None:
        """One node loses its link and one is frozen, each in a long task. Neither may tap once that is given up."""
        client = self.client()
        cut, frozen = (f"{node}/{self.phones[node][0]}" for node in NODES[:2])
        steps = [{"tap": "id=body"}, {"wait": "Nothing", "seconds": 1, "optional": True}] * 45
        ids = {}
        for name in (cut, frozen):
            self.log(name, "clear")
            ids[name] = client.ask(
                "POST", "/v1/tasks", {"skill": "ui.steps", "device": name, "input": {"steps": steps}}
            )
        while not all("event tap" in self.log(name) for name in ids):
            time.sleep(0.05)
        self.node_hosts[NODES[0]].cut()
        self.nodes[NODES[1]].send_signal(signal.SIGSTOP)
        taps = {}
        try:
            while len(taps) < len(ids):
                for name in ids.keys() - taps.keys():
                    task = client.ask("GET", f"/v1/tasks/{ids[name]['id']}")
                    if task["status"] not in OPEN:
                        taps[name] = self.log(name).count("event tap")
                        assert (task["status"], task["error"]["outcome"]) == ("interrupted", "unknown"), task
                time.sleep(0.1)
        finally:
            self.node_hosts[NODES[0]].mend()
            self.nodes[NODES[1]].send_signal(signal.SIGCONT)
        for name, count in taps.items():
            while name not in [device["id"] for device in client.ask("GET", "/v1/devices")["devices"]]:
                time.sleep(0.2)
            assert client.run("ui.observe", name, {})["status"] == "succeeded"
            assert self.log(name).count("event tap") == count < len(steps) // 2, name
            assert client.ask("GET", f"/v1/tasks/{ids[name]['id']}")["status"] == "interrupted"

    def run(self, rounds: int, seed: int) -> None:
        chance = random.Random(seed)
        with concurrent.futures.ThreadPoolExecutor(CLIENTS) as pool:
            list(pool.map(lambda name: self.client().open_note(name), self.names()))
            clients = [pool.submit(self.keep_sending, turn) for turn in range(CLIENTS)]
            try:
                for number in range(rounds):
                    faults = [
                        (self.kill_node, chance),
                        (self.kill_front_end, chance),
                        (self.kill_leader, STREAMS[number % 3]),
                        (self.cut_node, chance),
                        (self.cut_leader, STREAMS[(number + 1) % 3]),
                    ]
                    for fault, argument in faults:
                        self.wait_for_progress()
                        time.sleep(chance.random())
                        fault(argument)
                self.wait_for_progress()
            finally:
                self.is_over.set()
                for client in clients:
                    client.result()
        check_inputs(self.tasks, {name: self.log(name) for name in self.names()})
        self.check_cut_off_nodes_stop()
        ends = collections.Counter((task["error"] or {}).get("code", "succeeded") for task in self.tasks.values())
        print(f"{len(self.tasks)} tasks through {rounds * 5} faults, none lost or doubled: {dict(ends)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("thenar", type=pathlib.Path, help="the program to test")
    parser.add_argument("--rounds", type=int, default=1, help="each has five faults")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.inside:
        # Every process ends with the first one, which ends after a time even if the lab hangs.
        apart = ["unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"]
        limit = ["timeout", str(300 * options.rounds)]
        os.execvp("unshare", [*apart, *limit, sys.executable, "-B", *sys.argv, "--inside"])
    with Bench() as bench:
        Trial(bench, str(options.thenar.resolve())).run(options.rounds, options.seed)


if __name__ == "__main__":
    main()
