#!/usr/bin/env python3
"""Stands in for avdmanager."""

import argparse
import os
from pathlib import Path

parser = argparse.ArgumentParser(allow_abbrev=False)
parser.add_argument("verb", choices=["create"])
parser.add_argument("object", choices=["avd"])
for flag in ["--name", "--package", "--device"]:
    parser.add_argument(flag, required=True)
given = parser.parse_args()
home, image = Path(os.environ["ANDROID_AVD_HOME"]), given.package.replace(";", "/")
if not (Path(os.environ["ANDROID_HOME"]) / image).is_dir():
    parser.error("Package path is not valid")
folder = home / f"{given.name}.avd"
folder.mkdir()
(folder / "config.ini").write_text(f"AvdId = {given.name}\nimage.sysdir.1 = {image}/\n")
(folder / "userdata.img").write_text("clean")
(home / f"{given.name}.ini").write_text(f"path={folder}\npath.rel={home.name}/{folder.name}\n")
