"""Collects the licences of other people's code in the binary, which ask to go with it."""

import os
import shutil
import sys
from pathlib import Path

from product import REPOSITORY, run, write_text

LICENCE_FILE_PREFIXES = ("LICENSE", "LICENCE", "COPYING", "COPYRIGHT", "NOTICE")
CRATE_LIST_HEADING = """\
thenar is built from these crates, whose licence files are in this folder. A crate that was published with no
such file is under the standard text of the licence named here. The source of each, which is used unchanged,
is in Rust's public package registry under the same name and version.

"""


def third_party_crates() -> list[str]:
    """Lists `NAME vVERSION LICENCE` for the host, and for the built-in skills that it holds."""
    tree = ["cargo", "tree", "--locked", "--color=never", "--edges=normal", "--prefix=none", "--format={p} {l}"]
    host = run(*tree, folder=REPOSITORY)
    skills = run(*tree, "--workspace", "--target=wasm32-unknown-unknown", folder=REPOSITORY / "skills")
    lines = {line.removesuffix(" (*)").replace(" (proc-macro)", "") for line in (host + skills).splitlines() if line}
    # The project's own crates are followed by their path in brackets.
    return sorted(line for line in lines if f"({REPOSITORY}" not in line)


def copy_crate_licences(crate: str, destination: Path) -> None:
    cargo_home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
    source = next(cargo_home.glob(f"registry/src/*/{crate}"), None)
    if source is None:
        sys.exit(f"The source of {crate} is not under {cargo_home}, so its licence cannot be packed.")
    # Fonts and C libraries keep their own licences in folders further down.
    for file in sorted(source.rglob("*")):
        if file.name.upper().startswith(LICENCE_FILE_PREFIXES) and file.suffix != ".rs" and file.is_file():
            # Not `copy2`: crates date their files before 1980, which a zip cannot hold.
            shutil.copyfile(file, destination / ".".join([crate, *file.relative_to(source).parts]))


def collect(folder: Path) -> None:
    licences = folder / "licences"
    licences.mkdir(parents=True)
    shutil.copyfile(REPOSITORY / "LICENSE", folder / "LICENSE")

    workbench = (REPOSITORY / "host/server/ui/dist/app.js").read_text(encoding="utf-8")
    write_text(licences / "preact.LICENSE", workbench[: workbench.index("*/")] + "*/\n")

    crates = third_party_crates()
    write_text(licences / "crates.txt", CRATE_LIST_HEADING + "\n".join(crates) + "\n")
    for line in crates:
        name, version, *_ = line.split()
        copy_crate_licences(f"{name}-{version.removeprefix('v')}", licences)
