"""Packs a built thenar in every format, and prints the path of each file. `host/cli/release` runs it."""

import argparse
import json
import re
import shutil
import sys
import tempfile
from pathlib import Path

import licences
import server_json
from product import DESCRIPTION, LICENCE, REPOSITORY, Product, run, sha256, write_json, write_text

COMPLETION_FILES = {"bash": "thenar.bash", "fish": "thenar.fish", "powershell": "thenar.ps1", "zsh": "_thenar"}


def build_archive(product: Product, stage: Path, output: Path) -> Path:
    folder = stage / product.full_name
    product.copy_binary_to(folder)
    product.copy_notices_to(folder)
    shutil.copy(REPOSITORY / "README.md", folder)
    shutil.copytree(REPOSITORY / "docs", folder / "docs")
    for shell, name in COMPLETION_FILES.items():
        write_text(folder / "completions" / name, run(product.binary, "completions", shell))
    archive_format = "zip" if product.is_windows else "gztar"
    return Path(shutil.make_archive(str(output / product.full_name), archive_format, stage, product.full_name))


def macos_wheel_platform(product: Product) -> str:
    load_commands = run("otool", "-l", product.binary)
    # The first is LC_BUILD_VERSION's field. Binaries that also run before macOS 10.14 have the second.
    oldest = re.search(r"(?:minos|LC_VERSION_MIN_MACOSX\s+cmdsize \d+\s+version) (\d+)\.(\d+)", load_commands)
    if oldest is None:
        sys.exit(f"{product.binary} does not say which macOS it needs, so its wheel cannot be tagged.")
    major, minor = int(oldest[1]), int(oldest[2])
    if major >= 11 and minor > 0:
        # From macOS 11 on, pip only knows whole versions.
        major, minor = major + 1, 0
    return f"macosx_{major}_{minor}_{'arm64' if product.node_cpu == 'arm64' else 'x86_64'}"


def wheel_platform(product: Product) -> str:
    if product.node_os == "darwin":
        return macos_wheel_platform(product)
    if product.is_windows:
        return "win_arm64" if product.node_cpu == "arm64" else "win_amd64"
    return f"linux_{product.target.split('-')[0]}"


def tag_for_oldest_linux(wheel: Path) -> Path:
    """Tags a wheel with the oldest Linux whose libraries have every symbol that the binary uses."""
    report = json.loads(run(sys.executable, "-m", "auditwheel", "show", "--json", wheel))
    platform = report["overall_tag"]
    if platform.startswith("linux_"):
        sys.exit(f"The binary needs a library that not every Linux has. auditwheel reports: {report}")
    name = run(sys.executable, "-m", "wheel", "tags", "--remove", "--platform-tag", platform, wheel)
    return wheel.with_name(name.strip())


def build_wheel(product: Product, stage: Path, output: Path) -> Path:
    # Cargo's 1.0.0-rc.1 is Python's 1.0.0rc1.
    version = re.sub(r"-(a|b|rc)(?:lpha|eta)?\.?", r"\1", product.version)
    folder = stage / "contents"
    product.copy_binary_to(folder / f"thenar-{version}.data/scripts")
    information = folder / f"thenar-{version}.dist-info"
    product.copy_notices_to(information / "licenses")
    notices = sorted(file.relative_to(product.notices) for file in product.notices.rglob("*") if file.is_file())
    metadata = [
        "Metadata-Version: 2.4",
        "Name: thenar",
        f"Version: {version}",
        f"Summary: {DESCRIPTION}",
        f"License-Expression: {LICENCE}",
        *(f"License-File: {file.as_posix()}" for file in notices),
        "Description-Content-Type: text/markdown",
        "",
        (REPOSITORY / "README.md").read_text(encoding="utf-8"),
    ]
    write_text(information / "METADATA", "\n".join(metadata))
    write_text(
        information / "WHEEL",
        f"Wheel-Version: 1.0\nGenerator: thenar\nRoot-Is-Purelib: false\nTag: py3-none-{wheel_platform(product)}\n",
    )
    run(sys.executable, "-m", "wheel", "pack", folder, "--dest-dir", stage)
    [wheel] = stage.glob("*.whl")
    if product.node_os == "linux":
        wheel = tag_for_oldest_linux(wheel)
    return Path(shutil.move(wheel, output / wheel.name))


def build_npm_package(product: Product, stage: Path, output: Path) -> Path:
    product.copy_binary_to(stage / "bin")
    product.copy_notices_to(stage)
    for page in ("README.md", "CONTRIBUTING.md", "SECURITY.md", "llms.txt"):
        shutil.copy(REPOSITORY / page, stage)
    shutil.copy(REPOSITORY / "packaging/launcher.mjs", stage / "bin")
    name = f"thenar-{product.node_os}-{product.node_cpu}"
    package: dict[str, object] = {
        "name": name,
        "version": product.version,
        "description": DESCRIPTION,
        "license": LICENCE,
        "bin": {"thenar": "bin/launcher.mjs"},
        "engines": {"node": ">=18"},
        "os": [product.node_os],
        "cpu": [product.node_cpu],
        # Yarn would otherwise leave the binary in a zip, where it cannot run.
        "preferUnplugged": True,
    }
    if product.node_os == "linux":
        package["libc"] = ["musl" if product.target.endswith("musl") else "glibc"]
    write_json(stage / "package.json", package)
    run("npm", "pack", "--loglevel=error", "--pack-destination", output, folder=stage)
    return output / f"{name}-{product.version}.tgz"


def build_mcp_bundle(product: Product, stage: Path, output: Path, mcpb: Path) -> Path:
    product.copy_binary_to(stage / "server")
    product.copy_notices_to(stage)
    entry_point = f"server/{product.program_name}"
    if product.is_windows:
        command = [f"${{__dirname}}/{entry_point}"]
    else:
        shutil.copy(REPOSITORY / "packaging/start-bundle.sh", stage / "server")
        command = ["/bin/sh", "${__dirname}/server/start-bundle.sh"]
    manifest = {
        "manifest_version": "0.3",
        "name": "thenar",
        "version": product.version,
        "description": DESCRIPTION,
        "author": {"name": "The thenar project"},
        "license": LICENCE,
        "server": {
            "type": "binary",
            "entry_point": entry_point,
            "mcp_config": {
                "command": command[0],
                "args": [*command[1:], "mcp", "--tools", "core"],
                "env": {"ANDROID_SERIAL": "${user_config.device}"},
            },
        },
        "tools_generated": True,
        "user_config": {
            "device": {
                "type": "string",
                "title": "Phone",
                "description": 'An adb serial, or "virtual" to try it with no phone. '
                "Leave it empty to use the only phone attached.",
                "default": "",
                "required": False,
            }
        },
        "compatibility": {"platforms": [product.node_os]},
    }
    write_json(stage / "manifest.json", manifest)
    bundle = output / f"{product.full_name}.mcpb"
    run("node", mcpb, "validate", stage / "manifest.json")
    run("node", mcpb, "pack", stage, bundle)
    return bundle


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, required=True)
    parser.add_argument("--target", required=True, help="Rust's name for the binary's platform")
    parser.add_argument("--mcpb", type=Path, required=True, help="the script of the mcpb command")
    parser.add_argument("output", type=Path)
    options = parser.parse_args()
    binary = options.binary.resolve()
    output = options.output.resolve()

    reported = re.fullmatch(r"thenar (\S+)\s*", run(binary, "--version"))
    if reported is None:
        sys.exit(f"{binary} does not print thenar's version. Name a thenar binary in THENAR_BINARY.")

    with tempfile.TemporaryDirectory() as temporary:
        stage = Path(temporary)
        product = Product(binary, reported[1], options.target, stage / "notices")
        licences.collect(product.notices)
        packages = [
            build_archive(product, stage / "archive", output),
            build_wheel(product, stage / "wheel", output),
            build_npm_package(product, stage / "npm", output),
            build_mcp_bundle(product, stage / "bundle", output, options.mcpb),
        ]
    for package in packages:
        write_text(package.with_name(f"{package.name}.sha256"), f"{sha256(package)}  {package.name}\n")
        print(package)
    server_json.write(output, product.version)


if __name__ == "__main__":
    main()
