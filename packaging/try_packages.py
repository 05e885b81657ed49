"""Installs each package in a folder as a user without Rust would, and uses it. `tests/shipping` runs it."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tarfile
import tempfile
import threading
import time
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from product import run, sha256

IS_WINDOWS = os.name == "nt"
PROGRAM_NAME = "thenar.exe" if IS_WINDOWS else "thenar"
TIMEOUT_SECONDS = 180
# One of each kind of notice.
NOTICE_ENDINGS = [
    "/LICENSE",
    "/licences/crates.txt",
    "/licences/preact.LICENSE",
    "/licences/rust-standard-library.html",
    "/licences/standard/MIT.txt",
    ".aws-lc.LICENSE",
    ".METADATA.txt",
]


@dataclass(frozen=True)
class Installation:
    thenar: list[str]
    mcp_server: list[str]
    mcp_environment: dict[str, str]


def require(condition: bool, problem: str) -> None:
    if not condition:
        sys.exit(f"FAILED: {problem}")


def installed_command(program: Path) -> Installation:
    return Installation([str(program)], [str(program), "mcp", "--device", "virtual"], {})


def install_archive(package: Path, folder: Path) -> Installation:
    shutil.unpack_archive(package, folder)
    [program] = folder.glob(f"*/{PROGRAM_NAME}")
    return installed_command(program)


def install_wheel(package: Path, folder: Path) -> Installation:
    run(sys.executable, "-m", "venv", folder / "venv")
    scripts = folder / "venv" / ("Scripts" if IS_WINDOWS else "bin")
    python = scripts / ("python.exe" if IS_WINDOWS else "python")
    run(python, "-m", "pip", "install", "--no-index", "--disable-pip-version-check", package)
    return installed_command(scripts / PROGRAM_NAME)


def install_npm_package(package: Path, folder: Path) -> Installation:
    options: list[str | Path] = ["--offline", "--no-audit", "--no-fund", "--cache", folder / "cache"]
    run("npm", "install", "--global", "--prefix", folder / "npm", *options, package)
    [description] = (folder / "npm").rglob("package.json")
    require("scripts" not in json.loads(description.read_bytes()), "the npm package has a script")
    return installed_command(folder / "npm" / ("thenar.cmd" if IS_WINDOWS else "bin/thenar"))


def install_mcp_bundle(package: Path, folder: Path) -> Installation:
    # Like some clients, this drops the executable bit.
    shutil.unpack_archive(package, folder, "zip")
    configuration = json.loads((folder / "manifest.json").read_bytes())["server"]["mcp_config"]

    def expand(text: str) -> str:
        return text.replace("${__dirname}", str(folder)).replace("${user_config.device}", "virtual")

    command = [expand(word) for word in [configuration["command"], *configuration["args"]]]
    environment = {name: expand(value) for name, value in configuration["env"].items()}
    return Installation(command[: command.index("mcp")], command, environment)


def hide_rust(links: Path) -> None:
    """Takes each folder that has Rust off the PATH, and keeps Node if it was in one of them."""
    links.mkdir()
    if not IS_WINDOWS:
        for name in ["node", "npm"]:
            (links / name).symlink_to(shutil.which(name) or sys.exit(f"{name} was not found."))
    folders = [str(links), *os.get_exec_path()]
    os.environ["PATH"] = os.pathsep.join(
        folder for folder in folders if not any(shutil.which(name, path=folder) for name in ["cargo", "rustc"])
    )


def check_contents(package: Path) -> None:
    checksum = package.with_name(f"{package.name}.sha256").read_text()
    require(checksum == f"{sha256(package)}  {package.name}\n", f"{package.name} does not match its checksum")
    if package.suffix in [".gz", ".tgz"]:
        with tarfile.open(package) as tar:
            names = tar.getnames()
    else:
        with zipfile.ZipFile(package) as zipped:
            names = zipped.namelist()
    for ending in NOTICE_ENDINGS:
        require(any(f"/{name}".endswith(ending) for name in names), f"{package.name} has no *{ending}")


def check_demo(installation: Installation) -> None:
    demo = subprocess.run(
        [*installation.thenar, "demo"], capture_output=True, encoding="utf-8", timeout=TIMEOUT_SECONDS, check=False
    )
    output = demo.stdout + demo.stderr
    require(demo.returncode == 0 and "verified" in output, f"the demo ended with {demo.returncode}:\n{output}")


def check_exit_code(installation: Installation) -> None:
    refused = subprocess.run([*installation.thenar, "--no-such-option"], capture_output=True, check=False)
    require(refused.returncode == 2, f"a wrong option gave the status {refused.returncode}, and not 2")
    require(b"--no-such-option" in refused.stderr, "the error did not reach standard error")


def send(server: subprocess.Popen[bytes], message: dict[str, object]) -> None:
    assert server.stdin is not None
    server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
    server.stdin.flush()


def request(server: subprocess.Popen[bytes], method: str, parameters: dict[str, object]) -> Any:
    assert server.stdout is not None
    send(server, {"id": method, "method": method, "params": parameters})
    for line in server.stdout:
        message = json.loads(line)
        if message.get("id") == method:
            return message
    sys.exit(f"FAILED: the MCP server ended without answering {method}")


def check_mcp_call(installation: Installation) -> None:
    environment = os.environ | installation.mcp_environment
    with subprocess.Popen(
        installation.mcp_server, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment
    ) as server:
        watchdog = threading.Timer(TIMEOUT_SECONDS, server.kill)
        watchdog.daemon = True
        watchdog.start()
        client = {"name": "test", "version": "1"}
        request(server, "initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
        send(server, {"method": "notifications/initialized"})
        answer = request(server, "tools/call", {"name": "settings_navigate", "arguments": {"path": "Battery"}})
        require("succeeded, verified" in json.dumps(answer), f"the MCP call was answered with {answer}")
        if IS_WINDOWS:
            server.communicate()
        else:
            # thenar ends with 0 when it is asked to stop. A launcher that kept the signal would not.
            server.send_signal(signal.SIGTERM)
            server.wait()
        watchdog.cancel()
        require(server.returncode == 0, f"the MCP server stopped with the status {server.returncode}")


def check_server_json(packages: Path) -> None:
    [listed] = json.loads((packages / "server.json").read_bytes())["packages"]
    bundle = packages / listed["identifier"].rsplit("/", 1)[1]
    require(listed["fileSha256"] == sha256(bundle), "server.json does not have the bundle's checksum")
    print("ok server.json")


def try_package(package: Path, install: Callable[[Path, Path], Installation], folder: Path) -> None:
    check_contents(package)
    folder.mkdir()
    os.chdir(folder)
    os.environ["THENAR_HOME"] = str(folder / "home")
    start = time.monotonic()
    installation = install(package, folder)
    installed = time.monotonic()
    check_demo(installation)
    end = time.monotonic()
    check_exit_code(installation)
    check_mcp_call(installation)
    print(
        f"ok {package.name} ({package.stat().st_size / 1e6:.1f} MB): {end - start:.1f} s from the start"
        f" of the install to the end of the demo, of which the install took {installed - start:.1f} s",
        flush=True,
    )


def main() -> None:
    packages = Path(sys.argv[1]).resolve()
    installers = {
        "*.zip" if IS_WINDOWS else "*.tar.gz": install_archive,
        "*.whl": install_wheel,
        "*.tgz": install_npm_package,
        "*.mcpb": install_mcp_bundle,
    }
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        hide_rust(Path(temporary) / "links")
        for pattern, install in installers.items():
            found = list(packages.glob(pattern))
            require(len(found) == 1, f"{packages} should hold one {pattern}, and holds {len(found)}")
            # Users' folders often have a space in their name.
            try_package(found[0], install, Path(temporary) / f"user of {found[0].suffix[1:]}")
        os.chdir(packages)
    check_server_json(packages)


if __name__ == "__main__":
    main()
