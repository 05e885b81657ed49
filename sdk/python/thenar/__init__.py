"""Write thenar skills in Python. Each function is one call to the host; `wit/` documents them in full.

import thenar as phone

@phone.skill("local.battery")
def battery() -> dict[str, str]:
    phone.open_app("settings", from_start=True)
    page = phone.tap("Battery")
    phone.finish_verify("title=Battery")
    return {"view": page.screen.view}
"""

import json
from typing import Any

from . import _host
from ._host import skill
from .apps import (
    capture_bundle,
    capture_logs,
    clear_data,
    cold_launch,
    inspect_app,
    install_app,
    list_apps,
    list_recordings,
    measure,
    open_link,
    rotate,
    set_permission,
    start_recording,
    stop_app,
    stop_recording,
    uninstall_app,
)
from .gestures import drag, multi_tap, pinch, set_slider, swipe_between
from .state import (
    add_media,
    device_info,
    list_notifications,
    open_notification,
    read_clipboard,
    set_clipboard,
    set_state,
    wake,
)
from .values import Bounds, Change, Collection, Element, Failure, Picture, Screen, label, plain, quote

__all__ = [
    "FOCUSED_FIELD",
    "Bounds",
    "Change",
    "Collection",
    "Element",
    "Failure",
    "Picture",
    "Screen",
    "add_media",
    "append_text",
    "call",
    "capture_bundle",
    "capture_logs",
    "clear_data",
    "cold_launch",
    "collect",
    "device_info",
    "drag",
    "exists",
    "find",
    "finish_verify",
    "inspect_app",
    "install_app",
    "label",
    "list_apps",
    "list_notifications",
    "list_recordings",
    "locate",
    "log",
    "long_press",
    "look",
    "measure",
    "multi_tap",
    "open_app",
    "open_link",
    "open_notification",
    "open_settings",
    "payments",
    "pinch",
    "plain",
    "press_key",
    "quote",
    "read_clipboard",
    "read_text",
    "rotate",
    "screenshot",
    "scroll",
    "scroll_to",
    "set_clipboard",
    "set_permission",
    "set_slider",
    "set_state",
    "skill",
    "start_recording",
    "stop_app",
    "stop_recording",
    "swipe",
    "swipe_between",
    "tap",
    "tap_point",
    "type_secret",
    "type_text",
    "uninstall_app",
    "wait_until",
    "wake",
]

FOCUSED_FIELD = "role=field focused=true"
"""This target is the field that has the focus."""


def look(*, since: str | None = None, bounds: bool = False, skip: int = 0) -> Screen:
    """The screen now. Its view can hold only what changed `since` a hash, have bounds, or `skip` lines."""
    return Screen.of(_host.ask("observe", "look_with", since, bounds, skip))


def find(target: str) -> list[Element]:
    """The exact matches, else the partial ones, else none."""
    return [Element.of(element) for element in _host.ask("observe", "find", target)]


def exists(target: str) -> bool:
    """Whether an element matches exactly."""
    return any(not element.partial for element in find(target))


def wait_until(condition: str, seconds: float = 10) -> Screen:
    return Screen.of(_host.ask("observe", "wait_until", condition, round(seconds * 1000)))


def tap(target: str) -> Change:
    return Change.of(_host.ask("tap", "tap_element", target))


def long_press(target: str) -> Change:
    return Change.of(_host.ask("tap", "long_press", target))


def swipe(direction: str, *, within: str | None = None, percent: int = 60) -> Change:
    """Moves a finger in `direction`, across `percent` of the screen or of the element `within`."""
    return Change.of(_host.ask("swipe", "swipe", direction, within, percent))


def scroll(direction: str, *, within: str | None = None) -> Change:
    """Shows more of what lies in `direction`."""
    return Change.of(_host.ask("swipe", "scroll", direction, within))


def scroll_to(target: str, *, direction: str | None = None, within: str | None = None, max_scrolls: int = 20) -> Change:
    """Scrolls until `target` can be pressed."""
    return Change.of(_host.ask("swipe", "scroll_to", target, direction, within, max_scrolls))


def collect(
    target: str, *, direction: str | None = None, within: str | None = None, max_scrolls: int = 20
) -> Collection:
    """Scrolls to the end of a list, gathering what matches `target`."""
    found = _host.ask("swipe", "collect", target, direction, within, max_scrolls)
    return Collection([Element.of(element) for element in found.elements], found.complete, Change.of(found.change))


def type_text(target: str, text: str) -> Change:
    """Replaces what a field holds."""
    return Change.of(_host.ask("text", "type_text", target, text))


def append_text(target: str, text: str) -> Change:
    """Adds to the end of what a field holds."""
    return Change.of(_host.ask("text", "append_text", target, text))


def type_secret(target: str, name: str) -> Change:
    """Has the host type a secret that the manifest names."""
    return Change.of(_host.ask("text", "type_secret", target, name))


def press_key(key: str) -> Change:
    return Change.of(_host.ask("keys", "press_key", key))


def open_app(app: str, *, from_start: bool = False) -> Change:
    """With `from_start` the app opens on its first page, not where it was left."""
    return Change.of(_host.ask("launch", "open_app", app, from_start))


def open_settings(panel: str) -> Change:
    return Change.of(_host.ask("launch", "open_settings", panel))


def finish_verify(*conditions: str) -> bool:
    """Has the host check `conditions` on a fresh screen. Gives whether the task is verified."""
    return bool(_host.ask("verify", "finish_verify", list(conditions)))


def screenshot(*, max_side: int | None = None, marks: bool = False) -> Picture:
    picture = _host.ask("screenshot", "capture", max_side, marks)
    return Picture(picture.artifact, picture.media_type, picture.width, picture.height)


def read_text(*, bounds: bool = False) -> Screen:
    """The screen now, with the text that OCR finds."""
    return Screen.of(_host.ask("vision", "read_text", bounds))


def locate(description: str) -> Element:
    """Where the operator's vision model sees what is described."""
    return Element.of(_host.ask("vision", "locate", description))


def tap_point(x: int, y: int, *, picture: str | None = None) -> Change:
    """In the pixels of that picture, or else of the caller's last one."""
    return Change.of(_host.ask("point", "tap_point", x, y, picture))


def call(skill: str, /, **inputs: object) -> Any:
    """Runs a skill that the manifest names in `calls`, and gives its output."""
    return json.loads(_host.ask("call", "call_skill", skill, json.dumps(inputs)))


def payments() -> int:
    """Counts the task's actions that may have paid. Do not try steps again if it has risen since they began."""
    return int(_host.ask("history", "payments"))


def log(message: str) -> None:
    """Adds a line to the task's log."""
    _host.ask("log", "write", "info", message)
