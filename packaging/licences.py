"""Collects the licences of other people's code in the binary, which ask to go with it."""

import os
import re
import shutil
import sys
import tomllib
from pathlib import Path

from product import REPOSITORY, run, write_text

LICENCE_PREFIXES = ("LICENSE", "LICENCE", "COPYING")
NOTICE_PREFIXES = (*LICENCE_PREFIXES, "COPYRIGHT", "NOTICE")
# The standard library's notice names its own licences without their texts. The exception is compiler-builtins'.
STANDARD_LIBRARY_LICENCES = ("Apache-2.0", "BSD-2-Clause", "LLVM-exception", "MIT", "Unicode-3.0")
CRATE_LIST_HEADING = """\
thenar is built from these crates. The files in this folder that start with a crate's name and version hold its
licence, or point to a text in the folder `standard`. The source of each crate, which is used unchanged, is in
Rust's public package registry under the same name and version.

thenar and its built-in skills also hold Rust's standard library, whose notice is rust-standard-library.html.
The texts of the licences that it names for Rust's own files are in `standard`.

"""


def third_party_crates() -> list[str]:
    """Lists `NAME vVERSION LICENCE` for the host, and for the built-in skills that it holds."""
    tree = ["cargo", "tree", "--locked", "--color=never", "--edges=normal", "--prefix=none", "--format={p} {l}"]
    host = run(*tree, folder=REPOSITORY)
    skills = run(*tree, "--workspace", "--target=wasm32-unknown-unknown", folder=REPOSITORY / "skills")
    lines = {line.removesuffix(" (*)").replace(" (proc-macro)", "") for line in (host + skills).splitlines() if line}
    # The project's own crates are followed by their path in brackets.
    return sorted(line for line in lines if f"({REPOSITORY}" not in line)


def find_source(crate: str) -> Path:
    cargo_home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
    source = next(cargo_home.glob(f"registry/src/*/{crate}"), None)
    if source is None:
        sys.exit(f"The source of {crate} is not under {cargo_home}, so its licence cannot be packed.")
    return source


def find_rust_notices() -> Path:
    folder = Path(run("rustc", "--print", "sysroot", folder=REPOSITORY).strip()) / "share/doc/rust"
    for needed in ["COPYRIGHT-library.html", *(f"licenses/{name}.txt" for name in STANDARD_LIBRARY_LICENCES)]:
        if not (folder / needed).is_file():
            sys.exit(f"{folder / needed} is missing, so Rust's licences cannot be packed. Use Rust from rustup.")
    return folder


def copy_crate_licences(source: Path, destination: Path) -> None:
    # Fonts and C libraries keep their own licences in folders further down.
    for file in sorted(source.rglob("*")):
        is_notice = file.name.upper().startswith(NOTICE_PREFIXES) or file.parent.name.upper() == "LICENSES"
        if is_notice and file.suffix not in (".rs", ".yml") and file.is_file():
            # Not `copy2`: crates date their files before 1980, which a zip cannot hold.
            shutil.copyfile(file, destination / ".".join([source.name, *file.relative_to(source).parts]))


def has_own_licence(source: Path) -> bool:
    """A licence further down does not count, since it is for something that the crate holds."""
    return any(entry.name.upper().startswith(LICENCE_PREFIXES) for entry in source.iterdir())


def choose_standard_texts(expression: str, texts: Path) -> list[str]:
    """Names the texts for the first choice in an SPDX expression that has them all, or none."""
    # With brackets, every licence is included, which is enough however they are grouped.
    choices = [expression] if "(" in expression else re.split(r" OR |/", expression)
    for choice in choices:
        names = [word for word in re.findall(r"[\w.+-]+", choice) if word not in ("AND", "OR", "WITH")]
        if all((texts / f"{name}.txt").is_file() for name in names):
            return names
    return []


def write_notice_from_metadata(source: Path, texts: Path, destination: Path) -> list[str]:
    """Stands in for the licence file that a crate lacks, and names the standard texts that it points to."""
    package = tomllib.loads((source / "Cargo.toml").read_text(encoding="utf-8"))["package"]
    expression = package.get("license", "")
    names = choose_standard_texts(expression, texts)
    if not names:
        sys.exit(
            f"{source.name} has no licence file, and {texts} has no text for its licence ({expression or 'not named'})."
            " Use a version of the crate that has the file, or another crate."
        )
    lines = [
        f"{source.name} was published with no licence file of its own. This is from its Cargo.toml.",
        "",
        f"Licence: {expression}",
        f"Authors: {', '.join(package.get('authors', [])) or 'not named'}",
        f"Repository: {package.get('repository', 'not named')}",
        "",
        *(f"See standard/{name}.txt." for name in names),
    ]
    write_text(destination / f"{source.name}.METADATA.txt", "\n".join(lines) + "\n")
    return names


def collect(folder: Path) -> None:
    licences = folder / "licences"
    licences.mkdir(parents=True)
    shutil.copyfile(REPOSITORY / "LICENSE", folder / "LICENSE")

    workbench = (REPOSITORY / "host/server/ui/dist/app.js").read_text(encoding="utf-8")
    write_text(licences / "preact.LICENSE", workbench[: workbench.index("*/")] + "*/\n")

    rust_notices = find_rust_notices()
    shutil.copyfile(rust_notices / "COPYRIGHT-library.html", licences / "rust-standard-library.html")
    # The toolchain has SPDX's text of each licence that Rust uses, and these serve for crates too.
    texts = rust_notices / "licenses"
    needed_texts = set(STANDARD_LIBRARY_LICENCES)

    crates = third_party_crates()
    write_text(licences / "crates.txt", CRATE_LIST_HEADING + "\n".join(crates) + "\n")
    for line in crates:
        name, version, *_ = line.split()
        source = find_source(f"{name}-{version.removeprefix('v')}")
        copy_crate_licences(source, licences)
        if not has_own_licence(source):
            needed_texts.update(write_notice_from_metadata(source, texts, licences))

    (licences / "standard").mkdir()
    for name in needed_texts:
        shutil.copyfile(texts / f"{name}.txt", licences / "standard" / f"{name}.txt")
