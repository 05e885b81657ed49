"""Programs in a private environment, with a private adb server and everything on loopback."""

import contextlib
import json
import os
import pathlib
import socket
import subprocess
import tempfile
import time
from typing import Any


class Bench(contextlib.ExitStack):
    """Starts programs, and ends them."""

    def __init__(self) -> None:
        super().__init__()
        self.folder = pathlib.Path(self.enter_context(tempfile.TemporaryDirectory()))
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.adb_port = probe.getsockname()[1]
        self.environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith(("ANDROID_", "THENAR_"))},
            "ADB_EMU": "0",
            "ADB_MDNS": "0",
            "ADB_USB": "0",
            "ADB_SERVER_SOCKET": f"tcp:{self.adb_port}",
            "ANDROID_ADB_SERVER_PORT": str(self.adb_port),
            "HOME": str(self.folder),
            "THENAR_HOME": str(self.folder / "home"),
        }

    def run(self, *words: str, **variables: str) -> str:
        environment = self.environment | variables
        ran = subprocess.run(words, env=environment, cwd=self.folder, capture_output=True, text=True, check=False)
        assert ran.returncode == 0, (words, ran.stdout, ran.stderr)
        return ran.stdout

    def start(self, *words: str, **variables: str) -> subprocess.Popen[str]:
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen(words, env=self.environment | variables, cwd=self.folder, text=True, **pipes)
        self.callback(end, process)
        return process

    def start_adb(self) -> None:
        self.start("adb", "server", "nodaemon")
        for _ in range(500):
            with contextlib.suppress(ConnectionError), socket.create_connection(("127.0.0.1", self.adb_port)):
                return
            time.sleep(0.02)
        raise RuntimeError("the adb server did not start")

    def start_phone(self, thenar: str, latency: str = "none") -> str:
        """Serves a virtual phone, and gives its serial."""
        serial = address_of(self.start(thenar, "virtual", "serve", "--port", "0", "--latency", latency))
        self.run("adb", "connect", serial)
        return serial


def end(process: subprocess.Popen[str]) -> None:
    process.terminate()
    process.wait()


def address_of(process: subprocess.Popen[str]) -> str:
    assert process.stdout
    return process.stdout.readline().split()[-1].removeprefix("http://")


def resident_mib(process: subprocess.Popen[str]) -> float:
    pages = int(pathlib.Path(f"/proc/{process.pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def cpu_seconds(process: subprocess.Popen[str]) -> float:
    """User and system time, of all its threads."""
    # The fields after the program's name, which may itself hold spaces.
    fields = pathlib.Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


class Mcp:
    """The least that a client on stdio can do, so that its own time hides nothing."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        self.process, self.asked = process, 0
        client = {"name": "bench", "version": "1"}
        self.ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        self.send(method="notifications/initialized")

    def send(self, **message: Any) -> None:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.process.stdin, flush=True)

    def ask(self, method: str, **params: Any) -> Any:
        self.asked += 1
        self.send(id=self.asked, method=method, params=params)
        assert self.process.stdout
        return next(answer for answer in map(json.loads, self.process.stdout) if "id" in answer)["result"]

    def call(self, tool: str, **arguments: Any) -> Any:
        result = self.ask("tools/call", name=tool, arguments=arguments)
        assert not result.get("isError"), result
        return result
