"""What a lab adds to a task, how it grows with nodes, and many tasks on many phones."""

import concurrent.futures
import statistics
import time
from collections.abc import Iterator

from lab_rig import Client, Lab, check_inputs, free_broker_port
from rig import Bench, address_of
from subjects import Row, Subjects, milliseconds

TIMED_TASKS = 300
LOAD_TASKS = 10_000


def start_lab(bench: Bench, thenar: str, nodes: int) -> Lab:
    bench.start_adb()
    brokers = [f"127.0.0.1:{free_broker_port()}" for _ in range(3)]
    lab = Lab(bench, thenar, brokers, [f"n{number}" for number in range(nodes)])
    for number in (1, 2, 3):
        lab.start_broker(number)
    return lab


def add_node(lab: Lab, number: int, count: int, latency: str) -> list[str]:
    """Gives its phones' names in the lab."""
    phones = [lab.bench.start_phone(lab.thenar, latency) for _ in range(count)]
    lab.start_node(f"n{number}", phones)
    return [f"n{number}/{phone}" for phone in phones]


def open_notes(address: str, token: str, phones: list[str]) -> None:
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda phone: Client([address], token).open_note(phone), phones))


def run_tasks(address: str, token: str, numbers: range, clients: int) -> dict[int, object]:
    """Each client starts the next task when its last has ended. All must succeed."""
    left = iter(numbers)
    tasks = {}

    def work(_: int) -> None:
        client = Client([address], token)
        for number in left:
            tasks[number] = client.mark_and_tap(number)
            assert tasks[number]["status"] == "succeeded", tasks[number]

    with concurrent.futures.ThreadPoolExecutor(clients) as pool:
        list(pool.map(work, range(clients)))
    return tasks


def added(subjects: Subjects) -> Iterator[Row]:
    """One tap at a time over REST, on `any` of a lab and on a phone of the server's own, in turns."""
    with Bench() as bench:
        lab = start_lab(bench, subjects.thenar, 1)
        [far_phone] = add_node(lab, 0, 1, "none")
        near_phone = bench.start_phone(subjects.thenar)
        far = Client([lab.start_front_end()[1]], lab.token)
        near = Client([address_of(bench.start(subjects.thenar, "serve", "--port=0"))], lab.token)
        far.open_note(far_phone)
        near.open_note(near_phone)

        def tap(client: Client, device: str) -> None:
            assert client.run("ui.tap", device, {"target": "id=body"})["status"] == "succeeded"

        times = [
            (milliseconds(lambda: tap(far, "any")), milliseconds(lambda: tap(near, near_phone)))
            for _ in range(TIMED_TASKS)
        ]
        through_lab, direct = map(statistics.median, zip(*times, strict=True))
        yield Row("Time that a lab of three brokers adds to a tap", "ms", through_lab - direct, "the limit", 20, 1)


def growth(subjects: Subjects) -> Iterator[Row]:
    """Each node has 4 phones, and there are two clients for each phone."""
    with Bench() as bench:
        lab = start_lab(bench, subjects.thenar, 4)
        phones = add_node(lab, 0, 4, "phone")
        address = lab.start_front_end()[1]
        open_notes(address, lab.token, phones)
        one = milliseconds(lambda: run_tasks(address, lab.token, range(480), 8))
        more = [phone for number in (1, 2, 3) for phone in add_node(lab, number, 4, "phone")]
        open_notes(address, lab.token, more)
        four = milliseconds(lambda: run_tasks(address, lab.token, range(480, 960), 32))
        yield Row("480 tasks on 4 nodes, modelled phone latency", "ms", four, "one node", one, 0.285)


def load(subjects: Subjects) -> Iterator[Row]:
    with Bench() as bench:
        lab = start_lab(bench, subjects.thenar, 8)
        phones = [phone for number in range(8) for phone in add_node(lab, number, 8, "none")]
        address = lab.start_front_end()[1]
        open_notes(address, lab.token, phones)
        began = time.monotonic()
        tasks = run_tasks(address, lab.token, range(LOAD_TASKS), 64)
        seconds = time.monotonic() - began
        logs = {name: bench.run("adb", "-s", name.split("/")[1], "shell", "virtual log") for name in phones}
        check_inputs(tasks, logs)
        taps = sum(log.partition("event text")[2].count("event tap") for log in logs.values())
        name = f"Taps that 64 phones on 8 nodes got, in {seconds:.0f} s"
        yield Row(name, "taps", taps, "the tasks that were sent", LOAD_TASKS, 1)
