"""The values that the host gives and takes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple


def quote(text: str) -> str:
    """A literal for a target or condition. Whatever `text` holds, it stays one value."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def label(text: str) -> str:
    """A target for this label, even if it looks like a ref or a term."""
    return f"label={quote(text)}"


class Failure(Exception):
    """Why a call or a skill failed. Raise one to fail with a code of your own."""

    def __init__(self, code: str, message: str, hint: str = "", details: dict[str, Any] | None = None) -> None:
        super().__init__(f"{code}: {message}")
        self.code = code
        self.message = message
        self.hint = hint
        self.details = details or {}
        self.outcome = ""


class Bounds(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int


@dataclass(frozen=True)
class Element:
    target: str
    """A ref for exactly this element."""
    role: str
    labels: list[str]
    text: str
    id: str
    states: list[str]
    bounds: Bounds
    partial: bool
    """Its label only contains the one that was asked for."""

    @staticmethod
    def of(raw: Any) -> Element:
        bounds = Bounds(raw.bounds.left, raw.bounds.top, raw.bounds.right, raw.bounds.bottom)
        partial = ("match", "partial") in raw.extra
        return Element(raw.target, raw.role, raw.labels, raw.text, raw.id, raw.states, bounds, partial)


@dataclass(frozen=True)
class Screen:
    in_scope: bool
    app: str
    activity: str
    title: str
    hash: str
    view: str

    @staticmethod
    def of(raw: Any) -> Screen:
        return Screen(raw.in_scope, raw.app, raw.activity, raw.title, raw.hash, raw.view)


@dataclass(frozen=True)
class Change:
    changed: bool
    new_page: bool
    settled: bool
    diff: str
    screen: Screen

    @staticmethod
    def of(raw: Any) -> Change:
        return Change(raw.changed, raw.new_page, raw.settled, raw.diff, Screen.of(raw.screen))


@dataclass(frozen=True)
class Collection:
    elements: list[Element]
    complete: bool
    change: Change


@dataclass(frozen=True)
class Picture:
    artifact: str
    media_type: str
    width: int
    height: int
