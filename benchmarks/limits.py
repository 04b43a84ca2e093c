"""The commands at their stated limits, on made-up votes among items of random strengths."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.data import random_votes
from benchmarks.harness import Row, process, show
from rankagg.planning.plan import PLAN_LIMIT

CASES = (
    ("rank --method svm", 500, 50_000),
    ("rank --method ranked-pairs", 500, 50_000),
    ("diagnose", 2000, 200_000),
    ("plan", 1000, 100_000),
    ("rank", 1_000_000, 10_000_000),
)
"""Each is a command, its most items, and a number of votes."""


def rows():
    rng = np.random.default_rng()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "votes.csv")
        for command, items, votes in CASES:
            random_votes(items, votes, rng).write_csv(path)
            cost = process("-m", "rankagg", *command.split(), path, repeat=1)
            yield Row(f"`{command}`, {items:,} items, {votes:,} votes", cost)
    weights = ",".join(map(str, range(1, PLAN_LIMIT.most + 1)))
    yield Row(
        f"`plan --weights 1..{PLAN_LIMIT.most}`", process("-m", "rankagg", "plan", "--weights", weights, repeat=1)
    )


if __name__ == "__main__":
    show(rows())
