"""The score of the last `mutmut run`, with the survivors that `mutants.toml` does not explain."""

import json
import re
import tomllib
from collections import Counter
from pathlib import Path

from mutmut.stats import status_by_exit_code

REASONS = tomllib.loads(Path(__file__).with_name("mutants.toml").read_text(encoding="utf-8"))


def reason(mutant):
    file, function, number = re.fullmatch(r".*\.(\w+)\.x(?:_|ǁ\w+?ǁ)(\w+)__mutmut_(\d+)", mutant).groups()
    return next((why for why, known in REASONS.items() if int(number) in known.get(f"{file}.{function}", ())), None)


def outcomes():
    for path in sorted(Path("mutants").glob("**/*.meta")):
        for mutant, code in json.loads(path.read_text(encoding="utf-8"))["exit_code_by_key"].items():
            status = status_by_exit_code[code]
            yield mutant, (reason(mutant) or "survived") if status in ("survived", "no tests") else status


if __name__ == "__main__":
    found = dict(outcomes())
    print(
        *(f"{mutant}: {status}" for mutant, status in found.items() if status in ("survived", "suspicious")), sep="\n"
    )
    counts = Counter(found.values())
    caught = counts["killed"] + counts["timeout"] + counts["segfault"]
    print(f"{len(found)} mutants: {dict(counts)}")
    rest = len(found) - sum(counts[why] for why in REASONS)
    print(f"caught {caught / len(found):.1%} of all, and {caught / rest:.1%} of those not explained")
