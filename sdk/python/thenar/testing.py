"""A pytest plugin. A test that takes the `phone` fixture can call a skill's functions directly.

Each such test gets a new virtual phone, and its calls pass the gate under the manifest in skill.toml.
`@pytest.mark.phone(...)` takes the keys of a case in tests.toml, such as `skill`, `phone`, `before` and `approve`.
"""

import contextlib
import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

import thenar

from . import _host
from ._bridge import Bridge
from .values import Failure


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "phone(**keys): the keys of a case in tests.toml, for the phone fixture")


def _skill_folder(test: Path) -> Path:
    for folder in test.parents:
        if (folder / "skill.toml").exists():
            return folder
    pytest.fail(f"there is no skill.toml in a folder above {test}", pytrace=False)


class _LentPhone:
    """One task of a thenar process, whose skill is this process."""

    def __init__(self, process: "subprocess.Popen[str]") -> None:
        assert process.stdout is not None
        self._process = process
        self._said = process.stdout
        self._last_code = ""
        self._ending: Failure | None = None
        try:
            self._bridge = Bridge(self._said.readline().strip())
        except (ValueError, ConnectionError):
            process.wait()
            raise pytest.fail.Exception("thenar gave no phone. Its error is on standard error.", False) from None

    def ask(self, interface: str, function: str, arguments: tuple[object, ...]) -> Any:
        __tracebackhide__ = True
        if self._ending is None:
            try:
                return self._bridge.ask(interface, function, arguments)
            except Failure as failure:
                self._last_code = failure.code
                failure.args = (f"{failure}. {failure.hint}",)
                raise failure.with_traceback(None) from None
            except ConnectionError:
                # Some refusals end the task, as they would end the component.
                error = json.loads(self._said.readline())["error"]
                self._ending = Failure(error["code"], error["message"], error.get("hint") or "")
        raise self._ending

    def give_back(self) -> None:
        if self._ending is not None:
            return
        with contextlib.suppress(ConnectionError):
            self._bridge.end({"Ok": "{}"})
        error = json.loads(self._said.readline())["error"]
        # The test has had the refusal that ended the task, and may have expected it.
        was_raised = error is not None and error["code"] == self._last_code
        if self._process.wait() != 0 and not was_raised:
            pytest.fail("the case did not end as its keys say. Its report is on standard error.", pytrace=False)


@pytest.fixture
def phone(request: pytest.FixtureRequest) -> Iterator[ModuleType]:
    """The SDK, connected to a new virtual phone. The variable THENAR may name the program."""
    keys: dict[str, object] = {}
    for mark in reversed(list(request.node.iter_markers("phone"))):
        keys.update(mark.kwargs)
    program = os.environ.get("THENAR", "thenar")
    command = [program, "skill", "lend-phone", str(_skill_folder(request.path)), json.dumps(keys)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as process:
        lent = _LentPhone(process)
        _host.bridge = lent.ask
        yield thenar
        _host.bridge = None
        lent.give_back()
