"""How long a search of a 10,000-package market takes, against a command that only starts thenar.

    python3 tests/bench/search.py THENAR

The listings are copies of one real listing, with seeded random names and descriptions.
"""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

WORDS = ["battery", "display", "mail", "alarm", "photo", "order", "ticket", "route", "note", "contact", "volume"]


def timed(folder: Path, *words: str) -> float:
    began = time.perf_counter()
    environment = {**os.environ, "THENAR_HOME": str(folder / "home")}
    subprocess.run(words, cwd=folder, env=environment, check=True, capture_output=True)
    return time.perf_counter() - began


def fill(index_file: Path) -> None:
    index, dice = json.loads(index_file.read_text()), random.Random(1)
    index["packages"] = [
        {
            **index["packages"][0],
            "name": f"maker{number % 900}/{dice.choice(WORDS)}-{number}",
            "description": " ".join(dice.choices(WORDS, k=12)),
        }
        for number in range(10_000)
    ]
    index_file.write_text(json.dumps(index))
    index_file.with_suffix(".json.sig").unlink()


with tempfile.TemporaryDirectory() as made:
    folder, thenar = Path(made), sys.argv[1]
    timed(folder, "ssh-keygen", "-t", "ed25519", "-N", "", "-f", "key")
    timed(folder, thenar, "market", "init", ".", "--name", "big", "--key", "key")
    timed(
        folder, thenar, "skill", "build", str(Path(__file__).resolve().parents[2] / "examples/k9-setup"), "-o", "a.wasm"
    )
    timed(folder, thenar, "skill", "sign", "a.wasm", "--key", "key")
    timed(folder, thenar, "market", "publish", "a.wasm", "--key", "key")
    fill(folder / "index.json")
    timed(folder, "ssh-keygen", "-Y", "sign", "-n", "thenar-market", "-f", "key", "index.json")
    print(f"added in {timed(folder, thenar, 'market', 'add', '.'):.1f} s")
    start = statistics.median(timed(folder, thenar, "market", "list") for _ in range(9))
    for query in ["battery", "alarm photo route", "absent"]:
        took = statistics.median(timed(folder, thenar, "market", "search", query) for _ in range(9))
        print(f"{query}: {took * 1000:.0f} ms, {took / start:.1f} times a bare start")
