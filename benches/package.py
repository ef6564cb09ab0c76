"""Sets the Python package against the command. Usage: python benches/package.py ITEMS.jsonl"""

import json
import subprocess
import sys
import timeit
from collections.abc import Callable
from pathlib import Path

import tomc

RUNS = 5


def main(corpus: str) -> None:
    rules = tomc.Rules()
    items = [json.loads(line) for line in Path(corpus).read_text().splitlines()]

    def command() -> bytes:
        return subprocess.check_output(["tomc", "solve", corpus])

    printed = [json.loads(line)["answer"] for line in command().splitlines()]
    assert printed == [result.answer for result in rules.solve_all(items)]
    ways: dict[str, Callable[[], object]] = {
        "tomc solve": command,
        "solve_all": lambda: rules.solve_all(items),
        "solve, in a loop": lambda: [rules.solve(it["story"], it["question"], it.get("options", [])) for it in items],
    }
    for name, way in ways.items():
        print(f"{name}: {len(items) / min(timeit.repeat(way, number=1, repeat=RUNS)):,.0f} items a second")


if __name__ == "__main__":
    main(sys.argv[1])
