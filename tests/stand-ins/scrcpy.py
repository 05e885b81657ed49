#!/usr/bin/env python3
"""Stands in for scrcpy: it checks its flags and its phone, and records a test pattern with ffmpeg."""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path


def fault(name):
    return (Path(os.environ["ANDROID_HOME"]) / "faults" / name).exists()


if sys.argv[1:] == ["--version"]:
    print(f"scrcpy {'2.4' if fault('old') else '4.1'} <https://github.com/Genymobile/scrcpy>")
    sys.exit()
if fault("old") and "--no-window" in sys.argv:
    sys.exit("scrcpy: unrecognized option '--no-window'")
parser = argparse.ArgumentParser(allow_abbrev=False)
parser.add_argument("-s", required=True)
parser.add_argument("--record", required=True, type=Path)
parser.add_argument("--time-limit", required=True, type=int)
for flag in ["--no-window", "--no-playback", "--no-control"]:
    parser.add_argument(flag, required=True, action="store_true")
parser.add_argument("--no-video", action="store_true")
sound = parser.add_mutually_exclusive_group(required=True)
sound.add_argument("--no-audio", action="store_true")
sound.add_argument("--require-audio", action="store_true")
given = parser.parse_args()
if given.record.suffix != (".opus" if given.no_video else ".mp4"):
    parser.error("the file's ending does not suit its tracks")
state = subprocess.run([os.environ["ADB"], "-s", given.s, "get-state"], capture_output=True, check=False).stdout
if state != b"device\n" or fault("broken"):
    sys.exit("ERROR: Server connection failed")
if fault("garbage") or fault("huge"):
    given.record.write_bytes(b"x" * (2 << 20 if fault("huge") else 100))
    time.sleep(0.3)
    sys.exit()
video = [] if given.no_video else ["-re", "-f", "lavfi", "-i", "testsrc=size=128x128:rate=10"]
audio = [] if given.no_audio or fault("mute") else ["-re", "-f", "lavfi", "-i", "sine=sample_rate=48000"]
encode = ["-t", str(given.time_limit), "-preset", "ultrafast", "-tune", "zerolatency", "-flush_packets", "1"]
if fault("busy"):
    encode += [
        "-b:v",
        "16M",
        "-minrate",
        "16M",
        "-maxrate",
        "16M",
        "-bufsize",
        "1M",
        "-x264-params",
        "nal-hrd=cbr:filler=1",
    ]
os.execvp("ffmpeg", ["ffmpeg", "-v", "error", *video, *audio, *encode, given.record])
