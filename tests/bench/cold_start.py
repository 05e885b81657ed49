"""How long an installed skill takes to start in a new process, against the time that compiling it takes.

    python3 tests/bench/cold_start.py THENAR

It needs the Python and JavaScript toolchains on PATH. The skill only returns, so a run is all start.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MANIFEST = (
    '[package]\nname = "local/idle"\nversion = "1.0.0"\n[[skill]]\nname = "local.idle"\ndescription = "Returns"\n'
)
SOURCES = {
    "skill.py": 'import thenar\nthenar.skill("local.idle")(lambda: {})\n',
    "skill.js": 'import { skill } from "thenar";\nskill("local.idle", () => ({}));\n',
}


def timed(folder: Path, *words: str) -> float:
    began = time.perf_counter()
    environment = {**os.environ, "THENAR_HOME": str(folder / ".thenar/home")}
    subprocess.run([sys.argv[1], *words], cwd=folder, env=environment, check=True, capture_output=True)
    return time.perf_counter() - began


for name, source in SOURCES.items():
    with tempfile.TemporaryDirectory() as made:
        folder = Path(made)
        (folder / "skill.toml").write_text(MANIFEST)
        (folder / name).write_text(source)
        timed(folder, "skill", "build")
        # Building has compiled it already.
        shutil.rmtree(folder / ".thenar/home/cache")
        compiling = timed(folder, "skill", "install", "idle.wasm", "--yes")
        start = statistics.median(timed(folder, "run", "local.idle", "--device", "virtual") for _ in range(9))
        print(f"{name}: compiled in {compiling:.1f} s, starts in {start * 1000:.0f} ms, {start / compiling:.2%}")
