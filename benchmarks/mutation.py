"""The survivors of the last `mutmut run`, and the share of its mutants that were caught."""

import json
from collections import Counter
from pathlib import Path

from mutmut.stats import status_by_exit_code

CAUGHT = ("killed", "timeout", "segfault")


def outcomes():
    for path in sorted(Path("mutants").glob("**/*.meta")):
        for mutant, code in json.loads(path.read_text(encoding="utf-8"))["exit_code_by_key"].items():
            yield mutant, status_by_exit_code[code]


if __name__ == "__main__":
    found = dict(outcomes())
    for mutant, status in found.items():
        if status not in CAUGHT:
            print(f"{mutant}: {status}")
    counts = Counter(found.values())
    caught = sum(counts[status] for status in CAUGHT)
    print(f"caught {caught / len(found):.1%} of {len(found)} mutants: {dict(counts)}")
