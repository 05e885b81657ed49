"""The workbench's video, in Chromium. The phone's encoder, thenar and the browser all share this machine."""

import json
import statistics
import time
from collections.abc import Iterator
from typing import Any

from rig import Bench, address_of
from subjects import PATH, Row, Subjects, milliseconds


def video(subjects: Subjects) -> Iterator[Row]:
    def tell(line: str) -> Any:
        assert browser.stdin and browser.stdout
        print(line, file=browser.stdin, flush=True)
        return json.loads(browser.stdout.readline())

    def tasks_when(line: str) -> float:
        tell(line)
        time.sleep(1)
        path = " > ".join(PATH)
        return milliseconds(lambda: [agent.call("settings_navigate", path=path) for _ in range(2)])

    with Bench() as bench:
        bench.start_adb()
        serial = bench.start_phone(subjects.thenar, "phone")
        address_of(bench.start(subjects.thenar, "serve", "--port", "0", "--device", serial))
        link = json.loads(bench.run(subjects.thenar, "open", "--no-browser", "--json"))["url"]
        browser = bench.start("node", str(subjects.tools / "workbench/measure-live.mjs"), link)
        bench.run("adb", "-s", serial, "shell", "virtual fault film on")
        film = tell("measure")
        agent = subjects.start_thenar(bench, ANDROID_SERIAL=serial)
        tasks_when("leave")
        rounds = [(tasks_when("watch"), tasks_when("leave")) for _ in range(3)]
        # The script outlasts a signal, and ends when its input does.
        browser.communicate()
    watched, unwatched = (statistics.median(side) for side in zip(*rounds, strict=True))
    yield Row("Time between the frames that Chromium shows", "ms", 1000 / film["frames_a_second"], "25 a second", 40, 1)
    slowest = statistics.quantiles(film["delays"], n=20)[-1]
    yield Row("From a frame's capture to its display, 95th percentile", "ms", slowest, "the limit", 300, 1)
    yield Row("2 Settings tasks, watched as video, modelled phone latency", "ms", watched, "unwatched", unwatched, 1.1)
