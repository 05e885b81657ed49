"""thenar beside mobile-mcp, uiautomator2 and bare wasmtime."""

import json
import re
import socket
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import adbutils
import uiautomator2
from rig import Bench, Mcp, end, resident_mib
from subjects import LATENCIES, PATH, Row, Subjects, in_turn, milliseconds

OLDER = "mobile-mcp, in its older plain-adb mode"
ACTIONS = [
    ("ui_tap", {"target": "Display"}),
    ("ui_tap", {"target": "Dark theme"}),
    ("ui_key", {"key": "back"}),
    ("ui_scroll", {}),
]


def install_skills(subjects: Subjects, bench: Bench, count: int) -> None:
    for number in range(count):
        bench.run(subjects.thenar, "skill", "new", f"s{number}", "--lang", "flow")
        bench.run(subjects.thenar, "skill", "build", f"s{number}", "-o", "s.wasm")
        bench.run(subjects.thenar, "skill", "install", "s.wasm", "--yes")


def start(subjects: Subjects, skills: int) -> Iterator[Row]:
    def side(launch: Callable[[Bench], Mcp], memory: list[float], tools: int) -> float:
        began = time.perf_counter()
        server = launch(bench)
        assert len(server.ask("tools/list")["tools"]) > tools
        took = time.perf_counter() - began
        memory.append(resident_mib(server.process))
        end(server.process)
        return took * 1000

    with Bench() as bench:
        bench.start_adb()
        install_skills(subjects, bench, skills)
        our_memory: list[float] = []
        their_memory: list[float] = []
        ours, theirs = in_turn(
            15,
            lambda: side(subjects.start_thenar, our_memory, skills),
            lambda: side(subjects.start_mobile_mcp, their_memory, 0),
        )
    yield Row(f"Start to tool list, {skills} skills installed", "ms", ours, "mobile-mcp", theirs, 0.1)
    ours, theirs = statistics.median(our_memory), statistics.median(their_memory)
    yield Row("Resident memory at that point", "MiB", ours, "mobile-mcp", theirs, 0.5)


def without_nagle(work: Callable[[], Any]) -> None:
    """uiautomator2 sends a request in two writes, and on Linux the second waits 40 ms for the first to be acknowledged."""

    def connect(connection: adbutils.AdbConnection) -> socket.socket:
        made = create(connection)
        made.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return made

    create = adbutils.AdbConnection._create_socket
    with mock.patch.object(adbutils.AdbConnection, "_create_socket", connect):
        work()


def tap(subjects: Subjects, latency: str) -> Iterator[Row]:
    """From the call until the tap arrives at the phone, which is before any wait for the screen to settle."""

    def side(phone: adbutils.AdbDevice, find_and_tap: Callable[[], Any]) -> float:
        phone.shell("virtual log clear")
        time.sleep(0.1)
        began = time.time()
        find_and_tap()
        assert "event tap Dark theme" in phone.shell("virtual log")
        return (float(phone.shell("virtual last-input")) - began) * 1000

    with Bench() as bench:
        bench.start_adb()
        # Android gives its UiAutomation connection to one tool at a time, so each has a phone of its own.
        adb = adbutils.AdbClient("127.0.0.1", bench.adb_port)
        our_phone, their_phone = (adb.device(bench.start_phone(subjects.thenar, latency)) for _ in range(2))
        for phone in (our_phone, their_phone):
            bench.run(subjects.thenar, "run", "settings.navigate", "path=Display", "--device", phone.serial)
        peer, server = uiautomator2.connect(their_phone), subjects.start_thenar(bench)
        ours, theirs, patched = in_turn(
            100 if latency == "none" else 15,
            lambda: side(our_phone, lambda: server.call("ui_tap", target="Dark theme", device=our_phone.serial)),
            lambda: side(their_phone, lambda: peer.xpath("Dark theme").click()),
            lambda: side(their_phone, lambda: without_nagle(peer.xpath("Dark theme").click)),
        )
        peer.stop_uiautomator()
    yield Row(f"Find and tap, {LATENCIES[latency]}", "ms", ours, "uiautomator2", theirs, 1)
    yield Row("The same", "ms", ours, "uiautomator2, patched to set `TCP_NODELAY`", patched, 1)


def trips(subjects: Subjects) -> Iterator[Row]:
    """The phone counts each service that is opened and each request to the helper. The costliest action counts."""

    def count(server: Mcp, serial: str) -> float:
        def so_far() -> int:
            return int(bench.run("adb", "-s", serial, "shell", "virtual trips"))

        server.call("settings_open", device=serial)
        counts = []
        for tool, arguments in ACTIONS:
            before = so_far()
            assert server.call(tool, device=serial, **arguments)["structuredContent"]["output"]["changed"]
            counts.append(so_far() - before)
        return max(counts)

    with Bench() as bench:
        bench.start_adb()
        ours = count(subjects.start_thenar(bench), bench.start_phone(subjects.thenar))
        stock = count(subjects.start_thenar(bench, THENAR_DRIVER="stock"), bench.start_phone(subjects.thenar))
    yield Row("Trips through adb to look, act and settle", "trips", ours, "the limit", 2, 1)
    yield Row("The same", "trips", ours, "the stock driver", stock, None)


def text_bytes(results: list[Any]) -> int:
    return sum(len(block["text"].encode()) for result in results for block in result["content"])


def navigate_by_coordinates(server: Mcp, serial: str) -> list[Any]:
    """The fewest calls that a model could make, with a last look to see that it has arrived."""
    results = []

    def call(tool: str, **arguments: Any) -> str:
        results.append(server.call(f"mobile_{tool}", device=serial, **arguments))
        return results[-1]["content"][0]["text"]

    call("launch_app", packageName="com.android.settings")
    for label in PATH:
        listing = call("list_elements_on_screen")
        found = re.search(rf'"{label}".*?at=(\d+),(\d+)', listing)
        assert found, listing
        call("click_on_screen_at_coordinates", x=int(found[1]) + 5, y=int(found[2]) + 5)
    assert "Notify for public networks" in call("list_elements_on_screen")
    return results


def settings(subjects: Subjects, latency: str) -> Iterator[Row]:
    def by_skill(server: Mcp, serial: str) -> list[Any]:
        result = server.call("settings_navigate", path=" > ".join(PATH), device=serial)
        assert result["structuredContent"]["verified"]
        return [result]

    def side(navigate: Callable[[Mcp, str], list[Any]], server: Mcp, results: list[Any]) -> Callable[[], float]:
        serial = bench.start_phone(subjects.thenar, latency)

        def time_once() -> float:
            bench.run("adb", "-s", serial, "shell", "virtual reset")
            results.clear()
            return milliseconds(lambda: results.extend(navigate(server, serial)))

        return time_once

    with Bench() as bench:
        bench.start_adb()
        restarting = bench.folder / "restarting"
        restarting.mkdir()
        (restarting / "config.toml").write_text("driver.idle_seconds = 0")
        our_results: list[Any] = []
        their_results: list[Any] = []
        ours, cold, theirs = in_turn(
            30 if latency == "none" else 3,
            side(by_skill, subjects.start_thenar(bench), our_results),
            side(by_skill, subjects.start_thenar(bench, THENAR_HOME=str(restarting)), []),
            side(navigate_by_coordinates, subjects.start_mobile_mcp(bench, MOBILEMCP_LEGACY_ROBOT="1"), their_results),
        )
    target = 0.2 if latency == "none" else 0.25
    yield Row(f"Three levels of Settings, {LATENCIES[latency]}", "ms", ours, OLDER, theirs, target)
    yield Row("The same, if the helper must be started first", "ms", cold, "the same", theirs, None)
    if latency == "none":
        calls, theirs = f"its {len(their_results)} calls", text_bytes(their_results)
        yield Row("Text that the model reads for that, in 1 call", "B", text_bytes(our_results), calls, theirs, 0.1)
        ours = len(json.dumps(our_results[0]["structuredContent"], separators=(",", ":"), ensure_ascii=False).encode())
        yield Row("The same, if a client shows `structuredContent` instead", "B", ours, calls, theirs, 0.1)


def sandbox(subjects: Subjects) -> Iterator[Row]:
    with Bench() as bench:
        seconds = json.loads(bench.run(subjects.sandbox))
    yield Row("Starting a Rust skill", "µs", seconds["thenar"] * 1e6, "bare wasmtime", seconds["wasmtime"] * 1e6, 2)
