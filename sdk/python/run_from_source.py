"""`thenar skill test` runs this in a skill's folder, with one argument: load, run or debug."""

import importlib
import os
import pdb  # noqa: T100 - it is what debug is for
import sys
import traceback
from bdb import BdbQuit
from pathlib import Path
from types import TracebackType

from thenar import Failure, _host
from thenar._bridge import Bridge

DOES_NOT_LOAD = 65
ONLY_AS_COMPONENT = 69
SDK = str(Path(__file__).parent)


def own_frames(error: BaseException) -> TracebackType | None:
    """The error's traceback from the skill's first frame to its last."""
    own = []
    link = error.__traceback__
    while link:
        file = link.tb_frame.f_code.co_filename
        if not file.startswith((SDK, "<frozen")) and file != importlib.__file__:
            own.append(link)
        link = link.tb_next
    if not own:
        return None
    own[-1].tb_next = None
    return own[0]


def skip_breakpoint() -> None:
    print("breakpoint() stops only with: thenar skill test --debug")


def needs_wasm(error: Exception) -> bool:
    """Whether what is missing is a binding, or may be a library that was compiled for Wasm."""
    if not isinstance(error, ImportError):
        return False
    return (error.name or "").startswith(("wit_world", "componentize_py")) or any(Path().rglob("*wasi*.so"))


def load() -> None:
    sys.path.insert(1, os.getcwd())
    try:
        importlib.import_module("skill")
    except Exception as error:  # noqa: BLE001 - whatever the skill raises is the reason
        if needs_wasm(error):
            print(f"{error}, so skill.py is built instead.", file=sys.stderr)
            sys.exit(ONLY_AS_COMPONENT)
        traceback.print_exception(type(error), error, own_frames(error))
        sys.exit(DOES_NOT_LOAD)


def main(job: str) -> None:
    if job != "debug":
        sys.breakpointhook = skip_breakpoint
    load()
    if job == "load":
        return
    bridge = Bridge(os.environ["THENAR_BRIDGE"])
    _host.bridge = bridge.ask
    try:
        output = _host.run_skill(bridge.skill, bridge.input)
    except BdbQuit:
        bridge.end({"Err": _host.failure_fields(Failure("SKILL_FAILED", "it was stopped in the debugger"))})
    except Exception as error:  # noqa: BLE001 - whatever the skill raises is its result
        failure = _host.failure_fields(error)
        if job == "debug" and (frames := own_frames(error)):
            traceback.print_exception(type(error), error, frames)
            pdb.post_mortem(frames)
        bridge.end({"Err": failure})
    else:
        bridge.end({"Ok": output})


if __name__ == "__main__":
    main(sys.argv[1])
