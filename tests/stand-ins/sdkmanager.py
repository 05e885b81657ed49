#!/usr/bin/env python3
"""Stands in for sdkmanager, which skips packages whose licence is declined and still exits 0."""

import argparse
import re
from pathlib import Path

parser = argparse.ArgumentParser(allow_abbrev=False)
parser.add_argument("--sdk_root", required=True, type=Path)
parser.add_argument("packages", nargs="+")
given = parser.parse_args()
if input("Accept? (y/N): ") == "y" and not (given.sdk_root / "faults/offline").exists():
    for package in given.packages:
        if not re.fullmatch(r"platform-tools|emulator|system-images;android-\d+;default;(x86_64|arm64-v8a)", package):
            parser.error(f"Failed to find package '{package}'")
        folder = given.sdk_root / package.replace(";", "/")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "source.properties").touch()
    (given.sdk_root / "emulator/emulator").symlink_to(Path(__file__).resolve().with_name("emulator.py"))
