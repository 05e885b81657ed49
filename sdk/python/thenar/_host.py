"""Connects functions to the bindings that componentize-py generates."""

import dataclasses
import json
import sys
import traceback
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any, TypeVar

from .values import Failure

Function = TypeVar("Function", bound=Callable[..., object])

_skills: dict[str, Callable[..., object]] = {}


def skill(name: str) -> Callable[[Function], Function]:
    """Makes a function the skill `name`. Its inputs come as keyword arguments, and it gives the output."""

    def register(function: Function) -> Function:
        _skills[name] = function
        return function

    return register


def ask(capability: str, function: str, *arguments: object) -> Any:
    # The entry module imports the interfaces that the manifest declares, and no others exist.
    interface = sys.modules.get(f"wit_world.imports.{capability}")
    if interface is None:
        raise Failure("CAPABILITY_DENIED", f"{capability} is not declared", details={"capability": capability})
    try:
        return getattr(interface, function)(*arguments)
    except sys.modules["componentize_py_types"].Err as error:
        failure = Failure(error.value.code, error.value.message, error.value.hint, json.loads(error.value.details))
        failure.outcome = error.value.outcome
    raise failure


def _stack(error: Exception) -> str:
    frames = [(PurePosixPath(frame.filename), frame) for frame in traceback.extract_tb(error.__traceback__)]
    own = [f"{path.name}:{frame.lineno} in {frame.name}" for path, frame in frames if path.parent.name != "thenar"]
    return "\n".join(reversed(own))


def _plain(value: Any) -> object:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    raise TypeError(f"the output holds a {type(value).__name__}, which is not JSON")


class Entry:
    """The component's one export."""

    def run(self, name: str, input: str) -> str:
        try:
            if name not in _skills:
                raise Failure("SKILL_FAILED", f"{name} is in skill.toml, but no function has @skill({name!r})")
            output = _skills[name](**json.loads(input))
            return json.dumps({} if output is None else output, default=_plain)
        except Exception as error:  # noqa: BLE001 - whatever the skill raises is its result
            known = error if isinstance(error, Failure) else Failure("SKILL_FAILED", f"{type(error).__name__}: {error}")
            details, extra = json.dumps(known.details, default=str), [("stack", _stack(error))]
            raw = sys.modules["wit_world.imports.types"].Failure(
                known.code, known.message, known.hint, "", details, extra
            )
        raise sys.modules["componentize_py_types"].Err(raw)
