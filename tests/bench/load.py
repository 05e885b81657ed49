"""Many clients on many phones, through `thenar serve` and a private adb server, all on loopback.

Fails if a task is lost or doubled. Prints the server's resident memory as the tasks go by.
"""

import argparse
import collections
import concurrent.futures
import http.client
import json
import os
import time

from rig import Bench, address_of, resident_mib

PHONE_LOG_LIMIT = 20_000


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("thenar", help="the program to measure")
    parser.add_argument("--clients", type=int, default=64)
    parser.add_argument("--phones", type=int, default=16)
    parser.add_argument("--tasks", type=int, default=10_000)
    return parser.parse_args()


def run_client(address: str, token: str, phone: str, numbers: range, done: list[int]) -> None:
    """Sends each task twice under one key, as a client does that retries, and follows it to its end."""
    connection = http.client.HTTPConnection(address)

    def ask(method: str, path: str, body: str | None = None, key: str = "-") -> bytes:
        while True:
            connection.request(method, path, body, {"Authorization": f"Bearer {token}", "Idempotency-Key": key})
            answer = connection.getresponse()
            content = answer.read()
            if answer.status != 429:
                assert answer.status < 300, content
                return content
            time.sleep(1)

    for number in numbers:
        body = json.dumps({"skill": "ui.type", "device": phone, "input": {"target": "id=body", "text": f"n{number}"}})
        first, second = (json.loads(ask("POST", "/v1/tasks", body, str(number)))["id"] for _ in range(2))
        assert first == second and b'"succeeded"' in ask("GET", f"/v1/tasks/{first}/events")
        done.append(number)


def main() -> None:
    options = parse_arguments()
    thenar = os.path.abspath(options.thenar)
    assert options.tasks * 20 <= options.phones * PHONE_LOG_LIMIT, "a phone's log would overflow: add phones"
    with Bench() as bench:
        bench.start_adb()
        phones = [bench.start_phone(thenar) for _ in range(options.phones)]
        for phone in phones:
            bench.run(thenar, "run", "app.open", "app=Notes", "--device", phone)
            bench.run(thenar, "run", "ui.tap", "target=New note", "--device", phone)
        tokens = [bench.run(thenar, "token", "create", "--role", "agent").strip() for _ in range(options.clients)]
        server = bench.start(thenar, "serve", "--port", "0")
        address, began = address_of(server), time.monotonic()
        done: list[int] = []
        memory: dict[int, float] = {}
        with concurrent.futures.ThreadPoolExecutor(options.clients) as pool:
            clients = []
            for place, token in enumerate(tokens):
                numbers = range(place, options.tasks, options.clients)
                clients.append(pool.submit(run_client, address, token, phones[place % len(phones)], numbers, done))
            while concurrent.futures.wait(clients, timeout=0.2).not_done:
                memory[len(done) * 10 // (options.tasks + 1)] = resident_mib(server)
        for client in clients:
            client.result()
        seconds = time.monotonic() - began
        logs = "".join(bench.run("adb", "-s", phone, "shell", "virtual log") for phone in phones)
        typed = collections.Counter(line.split()[-1] for line in logs.splitlines() if line.startswith("event text "))
        assert typed == collections.Counter(f"n{number}" for number in range(options.tasks)), "lost or doubled"
        bench.run(thenar, "audit", "verify")
    print(f"{options.tasks} tasks, none lost or doubled, {options.tasks / seconds:.0f} a second")
    print("MiB after each tenth:", *(f"{mib:.0f}" for mib in memory.values()))
    print(f"memory at the end over memory after a fifth: {memory[max(memory)] / memory[1]:.2f}")


if __name__ == "__main__":
    main()
