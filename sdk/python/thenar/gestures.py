"""What a finger does beyond a tap and a scroll."""

from . import _host
from .values import Change


def set_slider(target: str, percent: int) -> Change:
    """Moves a slider to `percent`, from 0 to 100."""
    return Change.of(_host.ask("gesture", "set_slider", target, percent))


def drag(target: str, to: str) -> Change:
    """Holds `target`, carries it to `to`, and lets go."""
    return Change.of(_host.ask("gesture", "drag", target, to))


def pinch(scale: float, *, within: str | None = None) -> Change:
    """Moves two fingers on the element `within`, or else on the page. A `scale` above 1 zooms in."""
    return Change.of(_host.ask("gesture", "pinch", within, float(scale)))


def multi_tap(target: str, count: int = 2) -> Change:
    """Taps two or three times in quick succession."""
    return Change.of(_host.ask("gesture", "multi_tap", target, count))


def swipe_between(start: tuple[int, int], end: tuple[int, int], *, duration_ms: int = 300) -> Change:
    """Moves a finger in a straight line. Each point is x and y, in the pixels that bounds count in."""
    return Change.of(_host.ask("gesture", "swipe_between", *start, *end, duration_ms))
