"""Whole-process times of `rankagg counterexample` on two of Figure 1's crosses and a tick, and of `rankagg audit`."""

from collections.abc import Iterator

from benchmarks.harness import Row, process, show

CROSSES = [("rank-centrality", "ln"), ("btl-ml", "gln")]
RANKERS = {
    "choix:ilsr_pairwise_dense": "fast: takes a matrix",
    "evalica:bradley_terry": "fast: takes weighted rows",
    "choix:ilsr_pairwise": "slow: loops over rows",
    "choix:mm_pairwise": "slow: loops over rows for thousands of iterations",
}


def rows() -> Iterator[Row]:
    for name, under, outcome in [*((*cross, "found") for cross in CROSSES), ("borda", "ln", "none")]:
        cost = process("-m", "rankagg", "counterexample", name, "--under", under, "--expect", outcome)
        yield Row(f"`counterexample {name} --under {under}`", cost, note=outcome)
    for ranker, note in RANKERS.items():
        cost = process("-m", "rankagg", "audit", ranker, "--require", "btl/uniform,ln/uniform", repeat=1)
        yield Row(f"`audit {ranker}`", cost, note=note)


if __name__ == "__main__":
    show(rows())
