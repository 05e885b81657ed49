"""The phone's own state. Each function gives a report, whose fields `wit/` lists."""

from .apps import Report, _report


def device_info() -> Report:
    """Gives the phone's facts, and what it can and cannot do."""
    return _report("info", "device_info")


def wake() -> Report:
    """Turns the display on, and dismisses a lock screen that has no credential."""
    return _report("state", "wake")


def list_notifications(app: str | None = None, *, limit: int = 20) -> Report:
    """Lists the notifications of `app`, or else of all the skill's apps. The newest come first."""
    return _report("notifications", "list_notifications", app, limit)


def open_notification(id: str) -> Report:
    """Taps the notification with this id. It needs the capability `tap` too."""
    return _report("notifications", "open_notification", id)


def read_clipboard() -> Report:
    """Reads what any app has copied."""
    return _report("clipboard", "read_clipboard")


def set_clipboard(text: str) -> Report:
    """Puts `text` on the clipboard. It needs the capability `state`."""
    return _report("state", "set_clipboard", text)


def set_state(name: str, value: str, *, app: str | None = None, restore: bool = False) -> Report:
    """Changes a setting. With `restore`, it is put back when the outermost task ends. Only `language` takes `app`."""
    return _report("state", "set_state", name, value, app, restore)


def add_media(file: str, *, restore: bool = False) -> Report:
    """Copies a file from the operator's folders. With `restore`, it is removed when the outermost task ends."""
    return _report("media", "add_media", file, restore)
