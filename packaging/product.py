"""What every package is made from: the binary, its version and its platform."""

import hashlib
import json
import shutil
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent
# The MCP registry takes at most 100 characters.
DESCRIPTION = "Lets AI agents use Android phones through sandboxed WebAssembly skills"
LICENCE = "Apache-2.0"


def run(*command: str | Path, folder: Path | None = None) -> str:
    """Returns what a program prints, and ends this one if it fails."""
    # Windows does not find `npm.cmd` by the name `npm`.
    program = shutil.which(str(command[0]))
    if program is None:
        sys.exit(f"{command[0]} was not found, or is not a program.")
    result = subprocess.run([program, *command[1:]], cwd=folder, stdout=subprocess.PIPE, encoding="utf-8", check=False)
    if result.returncode != 0:
        sys.exit(f"{result.stdout}`{' '.join(map(str, command))}` failed with status {result.returncode}.")
    return result.stdout


def write_text(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: Path, value: Mapping[str, object]) -> None:
    write_text(path, json.dumps(value, indent=2) + "\n")


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class Product:
    binary: Path
    version: str
    # Rust's name for the platform, such as x86_64-unknown-linux-gnu.
    target: str
    # A folder with LICENSE and licences/.
    notices: Path

    @property
    def full_name(self) -> str:
        return f"thenar-{self.version}-{self.target}"

    @property
    def is_windows(self) -> bool:
        return "windows" in self.target

    @property
    def program_name(self) -> str:
        return "thenar.exe" if self.is_windows else "thenar"

    @property
    def node_os(self) -> str:
        return self._name_for_target({"-linux-": "linux", "-darwin": "darwin", "-windows-": "win32"})

    @property
    def node_cpu(self) -> str:
        return self._name_for_target({"x86_64-": "x64", "aarch64-": "arm64"})

    def _name_for_target(self, names: Mapping[str, str]) -> str:
        for part, name in names.items():
            if part in self.target:
                return name
        sys.exit(f"There are no packages for {self.target}. Use `cargo install --locked --path host/cli`.")

    def copy_binary_to(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(self.binary, folder / self.program_name)
        (folder / self.program_name).chmod(0o755)

    def copy_notices_to(self, folder: Path) -> None:
        shutil.copytree(self.notices, folder, dirs_exist_ok=True)
