"""Reads causal stories from the file that it is given, and writes twelve labelled items for each."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

# Each condition: the parts that follow the set-up, what is asked, and whether the new state is the answer.
CONDITIONS = {
    "sees_belief": (["event", "aware"], "belief", True),
    "misses_belief": (["event", "unaware"], "belief", False),
    "sees_plan": (["event", "aware"], "plan", True),
    "misses_plan": (["event", "unaware"], "plan", False),
    "reacts": (["event", "deed_aware"], "belief", True),
    "carries_on": (["event", "deed_unaware"], "belief", False),
    "control_sees_belief": (["other_event", "other_aware"], "belief", False),
    "control_misses_belief": (["other_event", "other_unaware"], "belief", False),
    "control_sees_plan": (["other_event", "other_aware"], "plan", False),
    "control_misses_plan": (["other_event", "other_unaware"], "plan", False),
    "control_carries_on": (["other_event", "deed_unaware"], "belief", False),
    "no_event": ([], "belief", False),
}


def items(number: int, story: dict[str, str]) -> Iterator[dict[str, object]]:
    # Every other story states the first belief outright.
    set_up = ["context", "desire", "percept", "belief"][: 3 + number % 2]
    name = story["plan_aware"].split()[0]
    asked = {
        "belief": (story["question"], story["new_belief"], story["old_belief"]),
        "plan": (f"What will {name} do?", story["plan_aware"], story["plan_unaware"]),
    }
    for condition, (parts, kind, is_new) in CONDITIONS.items():
        question, new, old = asked[kind]
        yield {
            "id": f"causal/{number}/{condition}",
            "story": " ".join(story[part] for part in set_up + parts),
            "question": question,
            "options": sorted([new, old]),
            "answer": new if is_new else old,
            "group": f"causal/{number}",
            "tags": {"causal": condition},
        }


def main() -> None:
    stories = Path(sys.argv[1]).read_text(encoding="utf-8")
    for number, line in enumerate(stories.splitlines(), start=1):
        for item in items(number, json.loads(line)):
            print(json.dumps(item))


if __name__ == "__main__":
    main()
