"""`python -m benchmarks.corpus [correct|reported|planted]...`: a whole audit of each ranker in tests/corpus.

A bug counts as caught if the broken ranker fails a check that its mended form passes. A correct ranker is accused
if it fails a check that is not simply true of its method.
"""

import functools
import runpy
import sys
from pathlib import Path

import rankagg as ra

CORPUS = runpy.run_path(str(Path(__file__).parents[1] / "tests" / "corpus" / "corpus.py"))


@functools.cache
def verdicts(name):
    found = ra.audit(CORPUS["spec"](name), only="all")
    return {check: outcome.verdict for check, outcome in found.outcomes.items()}


def catch_rate(group):
    bugs = CORPUS[group.upper()]
    caught = 0
    for bug in bugs:
        mended = verdicts(bug.mended)
        checks = [
            check for check, verdict in verdicts(bug.broken).items() if (verdict, mended[check]) == ("fails", "passes")
        ]
        caught += bool(checks)
        print(f"{bug.broken}: {', '.join(checks) or 'MISSED'}", flush=True)
    print(f"caught {caught} of {len(bugs)} {group} bugs\n")


def false_alarms():
    allowed = dict.fromkeys(CORPUS["CORRECT_FITS"], CORPUS["TRUE_OF_A_FIT"])
    allowed |= dict.fromkeys(CORPUS["CORRECT_RATERS"], CORPUS["TRUE_OF_A_RATER"])
    accused = 0
    for name, true_of_it in allowed.items():
        found = {check: verdict for check, verdict in verdicts(name).items() if check not in true_of_it}
        unmet = [f"{check} {verdict}" for check, verdict in found.items() if verdict in ("fails", "inconclusive")]
        accused += "fails" in found.values()
        print(f"{name}: {', '.join(unmet) or 'clear'}", flush=True)
    print(f"accused {accused} of {len(allowed)} correct rankers\n")


if __name__ == "__main__":
    for group in sys.argv[1:] or ("correct", "reported", "planted"):
        if group == "correct":
            false_alarms()
        else:
            catch_rate(group)
