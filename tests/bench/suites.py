"""A suite of Maestro flows on several phones, beside the same on one."""

import json
from collections.abc import Iterator

from rig import Bench
from subjects import Row, Subjects, milliseconds

CASES = 40
PHONES = 4
FLOW = """\
appId: com.example.shop
---
- launchApp
- tapOn: Desk lamp
- tapOn: Add to cart
- assertVisible: "Total: .*"
"""


def spread(subjects: Subjects) -> Iterator[Row]:
    """Each side is one whole command, and every case must pass."""
    with Bench() as bench:
        bench.start_adb()
        phones = [bench.start_phone(subjects.thenar, "phone") for _ in range(PHONES)]
        for number in range(CASES):
            (bench.folder / f"case-{number}.yaml").write_text(FLOW)

        def run(devices: list[str]) -> None:
            said = bench.run(subjects.thenar, "test", ".", "--json", *(f"--device={one}" for one in devices))
            assert [case["status"] for case in json.loads(said)["cases"]] == ["passed"] * CASES

        # It compiles the built-in skills, which neither side should pay for.
        bench.run(subjects.thenar, "test", "case-0.yaml", "--device", phones[0])
        one = milliseconds(lambda: run(phones[:1]))
        several = milliseconds(lambda: run(phones))
        yield Row(
            f"{CASES} Maestro flows on {PHONES} phones, modelled phone latency", "ms", several, "one phone", one, 0.3
        )
