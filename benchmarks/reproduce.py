"""`rankagg reproduce` from start to end (with --full, the whole run too), a point of Figure 2 beside choix, and
`rankagg benchmark --quick`."""

import sys
import tempfile

import choix
import numpy as np

from benchmarks.harness import Row, process, show, timed
from rankagg.checking.recovery import recovery
from rankagg.model.distribution import Distribution

TRIALS, PEER_TRIALS, M = 1000, 50, 100_000


def choix_point(d, trials):
    """The peer is given counts too, which is far quicker than drawing m comparisons."""
    rng, (i, j), successes = np.random.default_rng(0), np.triu_indices(d.n, 1), 0
    for _ in range(trials):
        games, wins = rng.multinomial(M, d.mu_float[i, j]), np.zeros((d.n, d.n))
        wins[j, i] = rng.binomial(games, d.P_float[i, j])
        wins[i, j] = games - wins[j, i]
        shares = wins / (wins + wins.T + np.eye(d.n))
        successes += (np.diff(choix.ilsr_pairwise_dense(shares)) > 0).all()
    return successes / trials


def reproduce(folder, *options):
    return process("-m", "rankagg", "reproduce", "--out", folder, *options, repeat=1)


def rows(full=False):
    for n in (5, 20):
        d = Distribution.btl(np.arange(1.0, n + 1))
        ours = timed(lambda d=d: recovery("btl-ml", d, M, TRIALS, 0), per=TRIALS, memory=False)
        peer = timed(lambda d=d: choix_point(d, PEER_TRIALS), per=PEER_TRIALS, memory=False)
        yield Row(f"one BTL-ML run of Figure 2, n={n}", ours, "choix in a loop", peer, goal=2)
    with tempfile.TemporaryDirectory() as folder:
        yield Row("`reproduce --quick`", reproduce(folder, "--quick"), note="target: under 60 s on two cores")
        yield Row("`reproduce --quick` again", reproduce(folder, "--quick"), note="only the ledger and the drawing")
        quick = process("-m", "rankagg", "benchmark", "--out", f"{folder}/benchmark", "--quick", repeat=1)
        yield Row("`benchmark --quick`", quick, note="target: under 30 s on two cores")
        if full:
            yield Row("`reproduce`", reproduce(folder), note="target: under 600 s on two cores")


if __name__ == "__main__":
    show(rows(full="--full" in sys.argv))
