"""Prints the table of measures. `tests/bench/run` builds what it needs and runs it."""

import itertools
import pathlib
import sys

import editing
import lab
import live
import overhead
import peers
import reuse
import serving
import suites
from subjects import LATENCIES, Subjects

thenar, sandbox, tools, *chosen = sys.argv[1:]
subjects = Subjects(thenar, sandbox, pathlib.Path(tools))
measures = {
    "start": [peers.start(subjects, skills) for skills in (0, 100)],
    "tap": [peers.tap(subjects, latency) for latency in LATENCIES],
    "trips": [peers.trips(subjects)],
    "settings": [peers.settings(subjects, latency) for latency in LATENCIES],
    "sandbox": [peers.sandbox(subjects)],
    "history": [overhead.history(subjects)],
    "watching": [overhead.watching(subjects, latency) for latency in LATENCIES],
    "reuse": [reuse.second_runs(subjects)],
    "suites": [suites.spread(subjects)],
    "lab": [lab.added(subjects), lab.growth(subjects), lab.load(subjects)],
    "video": [live.video(subjects)],
    "editing": [editing.loops(subjects)],
    "connections": [serving.connections(subjects)],
    "ranges": [serving.range_time(subjects), serving.range_memory(subjects)],
    "queue": [serving.queue(subjects)],
}
if not set(chosen) <= set(measures):
    sys.exit(f"The measures are: {' '.join(measures)}")
print("| Measure | thenar | Against | Ratio | Target |\n|---|---|---|---|---|")
for name in chosen or measures:
    for row in itertools.chain(*measures[name]):
        print(row, flush=True)
