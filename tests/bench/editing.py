"""From an edit of a skill to its tests' result, beside building and testing its component."""

import os
import statistics
from collections.abc import Iterator

from rig import Bench
from subjects import Row, Subjects, milliseconds

LANGUAGES = {"python": ("Python", "skill.py", "#"), "js": ("JavaScript", "skill.js", "//")}


def loop_in(language: str, subjects: Subjects) -> Row:
    name, file, comment = LANGUAGES[language]
    own = [str(subjects.tools / inner) for inner in ["venv/bin", "node_modules/.bin"]]
    path = os.pathsep.join([*own, os.environ["PATH"]])
    with Bench() as bench:
        bench.run(subjects.thenar, "skill", "new", "mine", "--lang", language)

        def edit_and_test(*flags: str) -> None:
            with (bench.folder / "mine" / file).open("a") as source:
                source.write(f"{comment} edited\n")
            assert "2 passed" in bench.run(subjects.thenar, "skill", "test", "mine", *flags, PATH=path)

        # It compiles the built-in skills, which neither side should pay for.
        edit_and_test()
        quick = statistics.median(milliseconds(edit_and_test) for _ in range(5))
        built = milliseconds(lambda: edit_and_test("--component"))
        return Row(f"From an edit to the result of two tests, {name}", "ms", quick, "a full build", built, 0.1)


def loops(subjects: Subjects) -> Iterator[Row]:
    for language in LANGUAGES:
        yield loop_in(language, subjects)
