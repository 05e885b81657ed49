"""What is measured, and what a measure gives."""

import dataclasses
import pathlib
import statistics
import time
from collections.abc import Callable
from typing import Any

from rig import Bench, Mcp

LATENCIES = {"none": "no added latency", "phone": "modelled phone latency"}
PATH = ["Network & internet", "Internet", "Network preferences"]


@dataclasses.dataclass
class Subjects:
    thenar: str
    sandbox: str
    tools: pathlib.Path

    def start_thenar(self, bench: Bench, **variables: str) -> Mcp:
        return Mcp(bench.start(self.thenar, "mcp", **variables))

    def start_mobile_mcp(self, bench: Bench, **variables: str) -> Mcp:
        script = self.tools / "node_modules/@mobilenext/mobile-mcp/lib/index.js"
        return Mcp(bench.start("node", str(script), MOBILEMCP_DISABLE_TELEMETRY="1", **variables))


@dataclasses.dataclass
class Row:
    measure: str
    unit: str
    ours: float
    against: str
    theirs: float
    target: float | None

    def __str__(self) -> str:
        def figure(value: float) -> str:
            return f"{value:,.{0 if value >= 100 else 1}f} {self.unit}"

        ratio = self.ours / self.theirs
        target = ""
        if self.target is not None:
            target = f"{self.target:g}, {'met' if ratio <= self.target else '**missed**'}"
        return (
            f"| {self.measure} | {figure(self.ours)} | {self.against}: {figure(self.theirs)} | {ratio:.2f} | {target} |"
        )


def milliseconds(work: Callable[[], Any]) -> float:
    began = time.perf_counter()
    work()
    return (time.perf_counter() - began) * 1000


def in_turn(rounds: int, *sides: Callable[[], float]) -> list[float]:
    """Each side's median, after one round that warms it. They take turns, so that a busy moment slows all alike."""
    samples = [[side() for side in sides] for _ in range(rounds + 1)][1:]
    return [statistics.median(column) for column in zip(*samples, strict=True)]
