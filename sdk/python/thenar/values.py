"""The values that the host gives and takes."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any, NamedTuple

_PLAIN = str.maketrans(
    {
        **dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2015\u2212", "-"),
        **dict.fromkeys("\u00a0\u2007\u2009\u202f", " "),
        **dict.fromkeys("\u2018\u2019", "'"),
        **dict.fromkeys("\u201c\u201d", '"'),
        **dict.fromkeys("\u00ad\u200b\u200e\u200f\u2060", ""),
    }
)


def plain(text: str) -> str:
    """The text with the hyphens, spaces and quotes of a keyboard. Android writes "Wi-Fi" with another hyphen."""
    return text.translate(_PLAIN)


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

    @staticmethod
    def of(raw: Any) -> Failure:
        failure = Failure(raw.code, raw.message, raw.hint, json.loads(raw.details))
        failure.outcome = raw.outcome
        return failure


class States(list[str]):
    """`in` also knows the view's words: "on" for "checked", and "off" for "unchecked"."""

    def __contains__(self, state: object) -> bool:
        return super().__contains__("checked" if state == "on" else "unchecked" if state == "off" else state)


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

    @property
    def on(self) -> bool:
        """Whether it is a switch, box or radio button that is on."""
        return "checked" in self.states

    def is_named(self, name: str) -> bool:
        """Whether this is one of its labels, whatever the case and the kinds of hyphen, space and quote."""
        return any(plain(own).lower() == plain(name).lower() for own in self.labels)

    @staticmethod
    def of(raw: Any) -> Element:
        bounds = Bounds(raw.bounds.left, raw.bounds.top, raw.bounds.right, raw.bounds.bottom)
        partial = ("match", "partial") in raw.extra
        return Element(raw.target, raw.role, raw.labels, raw.text, raw.id, States(raw.states), bounds, partial)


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
