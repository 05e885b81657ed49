#!/usr/bin/env python3
"""Stands in for the SDK's emulator: it checks its flags, has a console, and serves a virtual phone.

Its environment is scrubbed, so a file in `$ANDROID_HOME/faults` switches each fault on.
"""

import argparse
import json
import os
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

SDK = Path(os.environ["ANDROID_HOME"])


def fault(name):
    return (SDK / "faults" / name).exists()


def read_ini(path):
    return dict(line.split("=", 1) for line in path.read_text().splitlines())


def arguments():
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("-avd", required=True)
    parser.add_argument("-port", required=True, type=int, choices=range(5554, 5684, 2))
    for flag in ["-no-window", "-no-audio", "-no-boot-anim", "-no-snapshot"]:
        parser.add_argument(flag, required=True, action="store_true")
    return parser.parse_args()


def open_avd(name):
    home = Path(os.environ["ANDROID_AVD_HOME"])
    pointer = read_ini(home / f"{name}.ini")
    folder = home.parent / pointer["path.rel"] if "path.rel" in pointer else Path(pointer["path"])
    config = read_ini(folder / "config.ini")
    if config["AvdId"] != name or not (SDK / config["image.sysdir.1"]).is_dir():
        sys.exit("PANIC: Broken AVD system path")
    (folder / "hardware-qemu.ini.lock").mkdir()
    with (folder / "userdata-qemu.img").open("a") as disk:
        disk.write("booted\n")
    return folder


def converse(connection, name, stop):
    token, known = (Path.home() / ".emulator_console_auth_token").read_text(), False
    with connection, connection.makefile("rw", newline="") as stream:
        print("Android Console: Authentication required\r\nOK\r", file=stream, flush=True)
        for line in map(str.strip, stream):
            known = known or line == f"auth {token}"
            answers = {f"auth {token}": "OK", "avd name": f"{name}\r\nOK", "kill": "OK: killing emulator, bye bye"}
            print(
                (answers.get(line, "KO: unknown command") if known else "KO: authentication") + "\r",
                file=stream,
                flush=True,
            )
            if known and line == "kill":
                stop.set()


def listen(console, name, stop):
    while True:
        threading.Thread(target=converse, args=(console.accept()[0], name, stop), daemon=True).start()


def take_port(port):
    """Leaves a process that is no part of this phone on the port, for a few seconds."""
    (SDK / "faults/port-taken").unlink()
    with socket.create_server(("127.0.0.1", port)) as squatter:
        subprocess.Popen(["/bin/sleep", "5"], env={}, pass_fds=[squatter.fileno()])


def main():
    if sys.argv[1:] == ["-accel-check"]:
        lacks = "3\nKVM requires a CPU that supports vmx or svm"
        print("accel:", lacks if fault("no-kvm") else "0\nKVM (version 12) is installed and usable.", "accel", sep="\n")
        return
    given, stop = arguments(), threading.Event()
    (SDK / f"{given.avd}.json").write_text(json.dumps({"pid": os.getpid(), "environment": dict(os.environ)}))
    folder = open_avd(given.avd)
    if fault("port-taken"):
        take_port(given.port)
    console = socket.create_server(("127.0.0.1", given.port))
    threading.Thread(target=listen, args=(console, given.avd, stop), daemon=True).start()
    if fault("crash"):
        sys.exit("FATAL | the GPU has gone")
    while fault("slow"):
        if stop.wait(0.05):
            return
    serve = [SDK / "thenar", "virtual", "serve", "--port", str(given.port + 1)]
    with subprocess.Popen(serve, stdout=subprocess.PIPE) as phone:
        if not phone.stdout.readline():
            sys.exit("ERROR | the adb port is in use")
        with socket.create_connection(("127.0.0.1", int(os.environ["ANDROID_ADB_SERVER_PORT"]))) as server:
            news = f"host:emulator:{given.port + 1}"
            server.sendall(f"{len(news):04x}{news}".encode())
            time.sleep(0.1)
        # It does not outlive a test that has failed.
        while SDK.exists() and not stop.wait(0.2):
            pass
        phone.kill()
    if SDK.exists():
        (folder / "hardware-qemu.ini.lock").rmdir()


main()
