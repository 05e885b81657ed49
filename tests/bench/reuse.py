"""Model calls for a goal, before and after its skill is learned. The model is a script."""

import http.server
import json
import threading
from collections.abc import Iterator
from typing import Any

from rig import Bench
from subjects import Row, Subjects

Call = tuple[str, dict[str, Any]]


def open_app(app: str) -> Call:
    return "app_open", {"app": app, "from_start": True}


def page(path: str) -> Call:
    return "settings_navigate", {"path": path}


def tap(target: str) -> Call:
    return "ui_tap", {"target": target}


def fill(field: str, text: str) -> Call:
    return "ui_type", {"target": f"id={field}", "text": text}


INTERNET = "Network & internet > Internet"
BLUETOOTH = "Connected devices > Bluetooth"
SOLUTIONS: dict[str, dict[str, list[Call]]] = {
    "settings": {
        "open-settings": [open_app("Settings")],
        "wifi-off": [page(INTERNET), tap("Wi-Fi")],
        "wifi-on": [page(INTERNET), tap("Wi-Fi")],
        "bluetooth-off": [page(BLUETOOTH), tap("Use Bluetooth")],
        "bluetooth-on": [page(BLUETOOTH), tap("Use Bluetooth")],
        "dark-theme-on": [page("Display"), tap("Dark theme")],
        "airplane-mode-off": [page("Network & internet"), tap("Airplane mode")],
        "adaptive-brightness-off": [page("Display"), tap("Adaptive brightness")],
        "auto-rotate-on": [page("Display"), tap("Auto-rotate screen")],
        "battery-percentage-on": [page("Battery"), tap("Battery percentage")],
        "battery-saver-on": [page("Battery > Battery Saver"), tap("Use Battery Saver")],
        "bold-text-on": [page("Display > Display size and text"), tap("Bold text")],
        "display-page": [page("Display")],
        "battery-page": [page("Battery")],
        "date-page": [page("System > Date & time")],
        "about-page": [page("About phone")],
        "storage-by-hand": [open_app("Settings"), ("ui_scroll", {"target": "Storage"}), tap("Storage")],
        "dark-theme-off-in-other-words": [page("Display"), tap("Dark theme")],
        "android-version": [page("About phone > Android version")],
    },
    "virtual": {
        "open-notes": [open_app("Notes")],
        "open-by-label": [open_app("Weather")],
        "new-note": [open_app("Notes"), tap("New note"), fill("title", "Call the dentist"), tap("Save")],
        "open-note": [open_app("Notes"), tap("Shopping list")],
        "cart-without-paying": [open_app("Shop"), tap("Cart")],
        "screen-timeout": [page("Display > Screen timeout"), tap("2 minutes"), page("Display")],
        "rename-phone": [page("About phone"), tap("Device name"), fill("edit", "Lab 7"), tap("OK")],
    },
}


class ScriptedModel(http.server.HTTPServer):
    """Makes the calls in `script`, one for each request, and then finishes."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Answer)
        self.script: list[Call] = []
        self.requests = 0


class Answer(http.server.BaseHTTPRequestHandler):
    server: ScriptedModel

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["content-length"]))
        self.server.requests += 1
        name, arguments = self.server.script.pop(0) if self.server.script else ("finish", {})
        call = {"type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": {"role": "assistant", "tool_calls": [call]}}]}).encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass


def second_runs(subjects: Subjects) -> Iterator[Row]:
    """Each attempt must pass, on a fresh virtual phone."""
    with Bench() as bench, ScriptedModel() as model:
        threading.Thread(target=model.serve_forever, daemon=True).start()
        bench.callback(model.shutdown)
        bench.environment |= {
            "THENAR_MODEL": "scripted",
            "THENAR_MODEL_BASE_URL": f"http://127.0.0.1:{model.server_port}/v1",
            "THENAR_MODEL_API_KEY": "none",
        }
        solved = [(suite, name, calls) for suite, named in SOLUTIONS.items() for name, calls in named.items()]
        requests = []
        for learns in (True, False):
            model.requests = 0
            for suite, name, calls in solved:
                model.script = list(calls)
                bench.run(subjects.thenar, "eval", suite, "--scenario", name, "--device", "virtual")
                if learns:
                    bench.run(subjects.thenar, "skill", "learn", "--last", "1", "-o", name)
                    bench.run(subjects.thenar, "skill", "build", name, "-o", f"{name}.wasm")
                    bench.run(subjects.thenar, "skill", "install", f"{name}.wasm", "--yes")
            requests.append(model.requests)
        measure = f"Model calls in the second run of {len(solved)} scenarios"
        yield Row(measure, "calls", requests[1], "the first, with a scripted model", requests[0], 0)
