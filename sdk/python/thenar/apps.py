"""Apps and diagnostics. Each gives a report, whose fields `wit/` lists."""

import json
from typing import Any

from . import _host

Report = dict[str, Any]


def _report(capability: str, function: str, *arguments: object) -> Report:
    return dict(json.loads(_host.ask(capability, function, *arguments)))


def list_apps(*, filter: str = "", kind: str = "all", limit: int = 100) -> Report:
    """`filter` is part of an id. `kind` is `all`, `user` or `system`."""
    return _report("inspect", "list_apps", filter, kind, limit)


def inspect_app(app: str) -> Report:
    return _report("inspect", "inspect_app", app)


def install_app(apk: str) -> Report:
    """`apk` names a file in the operator's folders."""
    return _report("install", "install_app", apk)


def stop_app(app: str) -> Report:
    return _report("lifecycle", "stop_app", app)


def clear_data(app: str) -> Report:
    return _report("lifecycle", "clear_data", app)


def uninstall_app(app: str) -> Report:
    return _report("lifecycle", "uninstall_app", app)


def cold_launch(app: str) -> Report:
    """Stops the app and opens its first page."""
    return _report("setup", "cold_launch", app)


def open_link(app: str, url: str) -> Report:
    return _report("setup", "open_link", app, url)


def set_permission(app: str, permission: str, granted: bool) -> Report:
    return _report("setup", "set_permission", app, permission, granted)


def rotate(orientation: str) -> Report:
    """To `portrait` or `landscape`, until the outermost task ends."""
    return _report("setup", "rotate", orientation)


def capture_logs(app: str | None = None, *, level: str = "info", lines: int = 500) -> Report:
    return _report("logs", "capture_logs", app, level, lines)


def measure() -> Report:
    return _report("metrics", "measure")


def capture_bundle(app: str | None = None) -> Report:
    return _report("bundle", "capture_bundle", app)


def start_recording(*, video: bool = True, audio: bool = False, seconds: int = 0) -> Report:
    """It goes on after the task, for `seconds` at most. 0 is the longest allowed."""
    return _report("recording", "start_recording", video, audio, seconds)


def stop_recording(id: str | None = None) -> Report:
    """With no id, the caller's latest."""
    return _report("recording", "stop_recording", id)


def list_recordings() -> Report:
    return _report("recording", "list_recordings")
