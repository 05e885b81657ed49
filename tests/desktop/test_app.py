"""The installed desktop app, on a desktop with a window manager, a tray and a notification service."""

import contextlib
import json
import os
import socket
import subprocess
import time
import urllib.parse
import urllib.request

import pytest

APP = "/usr/bin/thenar-desktop"
LOCAL = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def until(found):
    deadline = time.monotonic() + 60
    while not (value := found()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.2)
    return value


def run(*words):
    return subprocess.run(words, capture_output=True, text=True, check=True).stdout


def thenar(*words):
    return json.loads(run("/usr/bin/thenar", *words, "--json"))


@contextlib.contextmanager
def started(*words, **options):
    with subprocess.Popen(words, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def picture(name):
    if folder := os.environ.get("THENAR_TEST_PICTURES"):
        time.sleep(1)
        grab = ["-f", "x11grab", "-i", os.environ["DISPLAY"], "-frames:v", "1"]
        run("ffmpeg", "-v", "error", "-y", *grab, f"{folder}/desktop-{name}.png")


def window():
    search = ["xdotool", "search", "--onlyvisible", "--name", "^thenar$"]
    return until(lambda: subprocess.run(search, capture_output=True, text=True, check=False).stdout).split()[0]


def close_window():
    run("xdotool", "windowactivate", "--sync", window(), "key", "alt+F4")


class Page:
    """The app's web view, through WebKit's own WebDriver."""

    def __init__(self, port):
        self.address = f"http://127.0.0.1:{port}/session"
        wanted = {"alwaysMatch": {"webkitgtk:browserOptions": {"binary": APP, "args": []}}}
        self.address += "/" + self.ask("", {"capabilities": wanted})["sessionId"]

    def ask(self, path, body):
        with LOCAL.open(self.address + path, json.dumps(body).encode(), timeout=60) as answer:
            return json.load(answer)["value"]

    def evaluate(self, expression):
        script = f"Promise.resolve({expression}).catch((error) => `refused: ${{error}}`).then(arguments[0])"
        return self.ask("/execute/async", {"script": script, "args": []})

    def see(self, text):
        until(
            lambda: text in self.ask("/execute/sync", {"script": "return document.body?.innerText ?? ''", "args": []})
        )

    def click(self, name):
        query = {"using": "xpath", "value": f"//button[.='{name}' and not(@aria-disabled='true')]"}
        [element] = until(lambda: self.ask("/elements", query))[0].values()
        self.ask(f"/element/{element}/click", {})


@pytest.fixture(scope="module", autouse=True)
def desktop():
    tray = ["trayer", "--edge", "bottom", "--height", "40"]
    with started("openbox"), started("dunst"), started(*tray):
        yield


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name, value in {"HOME": tmp_path, "THENAR_HOME": tmp_path / "data", "THENAR_ADB": "/nonexistent"}.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setenv("ANDROID_ADB_SERVER_PORT", str(free_port()))
    monkeypatch.setenv("ANDROID_SERIAL", "virtual")


@pytest.fixture
def open_app():
    port = free_port()
    with started("WebKitWebDriver", f"--port={port}", env={**os.environ, "TAURI_WEBVIEW_AUTOMATION": "true"}):
        until(lambda: listens(port))
        yield lambda: Page(port)


def test_it_starts_a_server_runs_the_demo_brings_an_approval_and_stops_the_server(open_app):
    page = open_app()
    page.see("Readiness")
    port = int(page.evaluate("location.port"))
    page.click("Run the demo")
    page.see("Refused, as it should be")
    picture("demo")

    steps = json.dumps([{"open": "com.example.shop"}, {"tap": "Cart"}, {"tap": "Pay now"}])
    run("xdotool", "windowminimize", "--sync", window())
    with started("/usr/bin/thenar", "run", "ui.steps", f"steps={steps}", "--wait") as task:
        until(lambda: run("dunstctl", "count", "displayed").strip() == "1")
        picture("notification")
        run("dunstctl", "action")
        window()
        page.see('wants to tap "Pay now"')
        picture("approval")
        page.click("Approve")
        assert task.wait(60) == 0
    page.see("Approved.")

    close_window()
    until(lambda: not listens(port))


def test_its_page_has_no_native_powers_and_stays_at_the_workbench(open_app):
    page = open_app()
    page.see("Readiness")
    for command in ["plugin:app|version", "plugin:window|close", "plugin:event|emit"]:
        invoked = f"window.__TAURI_INTERNALS__?.invoke('{command}') ?? 'refused: there is no way to ask'"
        assert str(page.evaluate(invoked)).startswith("refused")
    origin = page.evaluate("location.origin")
    page.evaluate(f"location.assign('http://127.0.0.1:{free_port()}/')")
    time.sleep(1)
    assert page.evaluate("location.origin") == origin
    close_window()


def test_it_uses_a_running_server_and_leaves_it_running():
    port = free_port()
    with started("/usr/bin/thenar", "serve", "--port", str(port)) as server:
        until(lambda: listens(port))
        with started(APP) as app:
            until(lambda: "workbench" in run("/usr/bin/thenar", "audit", "export"))
            close_window()
            assert app.wait(60) == 0
        assert server.poll() is None and listens(port)


def test_its_server_does_not_outlive_it_even_if_it_is_killed():
    with started(APP) as app:
        window()
        opened = thenar("open", "--no-browser")
        assert not opened["started"]
        app.kill()
    port = urllib.parse.urlsplit(opened["url"]).port
    until(lambda: not listens(port))
