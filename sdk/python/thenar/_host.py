"""Connects functions to the bindings that componentize-py generates."""

import dataclasses
import json
import sys
import traceback
from collections.abc import Callable
from pathlib import PurePath
from typing import Any, TypeVar

from .values import Failure

Function = TypeVar("Function", bound=Callable[..., object])

_skills: dict[str, Callable[..., object]] = {}

bridge: Callable[[str, str, tuple[object, ...]], Any] | None = None
"""Makes the calls while the skill runs from its source."""


def skill(name: str) -> Callable[[Function], Function]:
    """Makes a function the skill `name`. Its inputs come as keyword arguments, and it gives the output."""

    def register(function: Function) -> Function:
        _skills[name] = function
        return function

    return register


def ask(capability: str, function: str, *arguments: object) -> Any:
    if bridge is not None:
        return bridge(capability, function, arguments)
    if "componentize_py_types" not in sys.modules:
        raise RuntimeError("There is no phone. Run thenar skill test, or give a pytest test the phone fixture.")
    # The entry module imports the interfaces that the manifest declares, and no others exist.
    interface = sys.modules.get(f"wit_world.imports.{capability}")
    if interface is None:
        raise Failure("CAPABILITY_DENIED", f"{capability} is not declared", details={"capability": capability})
    try:
        return getattr(interface, function)(*arguments)
    except sys.modules["componentize_py_types"].Err as error:
        failure = Failure.of(error.value)
    raise failure


def _stack(error: Exception) -> str:
    frames = [(PurePath(frame.filename), frame) for frame in traceback.extract_tb(error.__traceback__)]
    own = [
        f"{path.name}:{frame.lineno} in {frame.name}"
        for path, frame in frames
        if path.parent.name != "thenar" and ".thenar" not in path.parts
    ]
    return "\n".join(reversed(own))


def _plain(value: Any) -> object:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    raise TypeError(f"the output holds a {type(value).__name__}, which is not JSON")


def run_skill(name: str, input: str) -> str:
    if name not in _skills:
        raise Failure("SKILL_FAILED", f"{name} is in skill.toml, but no function has @skill({name!r})")
    output = _skills[name](**json.loads(input))
    return json.dumps({} if output is None else output, default=_plain)


def failure_fields(error: Exception) -> dict[str, Any]:
    """The error as the WIT's failure."""
    known = error if isinstance(error, Failure) else Failure("SKILL_FAILED", f"{type(error).__name__}: {error}")
    return {
        "code": known.code,
        "message": known.message,
        "hint": known.hint,
        "outcome": "",
        "details": json.dumps(known.details, default=str),
        "extra": [("stack", _stack(error))],
    }


class Entry:
    """The component's one export."""

    def run(self, name: str, input: str) -> str:
        try:
            return run_skill(name, input)
        except Exception as error:  # noqa: BLE001 - whatever the skill raises is its result
            raw = sys.modules["wit_world.imports.types"].Failure(**failure_fields(error))
        raise sys.modules["componentize_py_types"].Err(raw)
