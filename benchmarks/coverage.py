"""`python -m benchmarks.coverage [RUNS] [WORD]`: how often the default board is right, on designs with a known truth.

A WORD keeps only the designs whose names hold it.
"""

import sys
from functools import partial

import numpy as np
import polars as pl
from scipy.special import expit

from rankagg.leaderboard.board import rank
from rankagg.leaderboard.uncertainty import estimate

TRUTHS = {
    "equal": lambda rng, n: np.zeros(n),
    "unequal": lambda rng, n: rng.normal(0, 0.7, n),
    "heavy-tailed": lambda rng, n: 0.3 * rng.standard_t(2, n).clip(-8, 8),
}


def opponents(rng, n, m):
    first = rng.integers(n, size=m)
    return first, (first + rng.integers(1, n, size=m)) % n


def played(rng, theta, first, second, *, extra=0, tastes=(), ties=0, **columns):
    """The table of these games, and the scores that endless judges would give.

    `extra` is added to the log-odds. `tastes` holds, for each column, the cluster of each row and a function that
    draws clusters' effects on the items. A share `ties` of an even pair's games is tied.
    """
    gaps = theta[first] - theta[second] + extra
    for cluster, draw in tastes:
        effects = draw(cluster.max() + 1)
        gaps = gaps + effects[cluster, first] - effects[cluster, second]
    p, luck = expit(gaps), rng.random(len(gaps))
    tied = 2 * ties * np.minimum(p, 1 - p)
    winner = np.where(luck < tied, "tie", np.where(luck < p + tied / 2, "model_a", "model_b"))
    table = pl.DataFrame({"model_a": first, "model_b": second, "winner": winner} | columns)
    if tastes and theta.any():  # tastes draw the win rates towards a half, and so narrow the true gaps
        scores = theta + sum(draw(80_000 // len(theta)) for _, draw in tastes)
        rates = np.array([expit(scores[:, [k]] - scores).mean(0) for k in range(len(theta))])
        board = rank(1e6 * rates)
        theta = np.array([board[str(k)].score for k in range(len(theta))])
    return table, theta


def normal(rng, n, spread):
    return lambda clusters: rng.normal(0, spread, (clusters, n))


def independent(rng, truth, n=8, m=2000, ties=0):
    return played(rng, truth(rng, n), *opponents(rng, n, m), ties=ties)


def slots(rng, truth, swapped, gain=0.3, n=8):
    pairs = np.sort(opponents(rng, n, 2000), axis=0)
    return played(rng, truth(rng, n), *np.where(rng.random(2000) < swapped, pairs[::-1], pairs), extra=gain)


def judges(rng, truth, count, spread=0.3, busiest=0, n=8, m=2000, ties=0, column="judge"):
    judge = rng.integers(count, size=m) * (rng.random(m) >= busiest)
    tastes = [(judge, normal(rng, n, spread))]
    return played(rng, truth(rng, n), *opponents(rng, n, m), tastes=tastes, ties=ties, **{column: judge})


def crossed(rng, truth):
    judge, prompt = rng.integers([[20], [100]], size=(2, 6000))
    tastes = [(cluster, normal(rng, 8, 0.3)) for cluster in (judge, prompt)]
    return played(rng, truth(rng, 8), *opponents(rng, 8, 6000), tastes=tastes, judge=judge, prompt=prompt)


def polarising(rng, truth, count, m=2000):
    judge = rng.integers(count, size=m)
    tastes = [(judge, normal(rng, 8, 0.6 * (np.arange(8) < 2)))]
    return played(rng, truth(rng, 8), *opponents(rng, 8, m), tastes=tastes, judge=judge)


def camps(rng, truth):
    """Each judge favours one half of the items."""
    judge = rng.integers(12, size=4000)
    tastes = [(judge, lambda clusters: rng.choice([-0.3, 0.3], (clusters, 1)) * np.repeat([-1, 1], 4))]
    return played(rng, truth(rng, 8), *opponents(rng, 8, 4000), tastes=tastes, judge=judge)


def crowd(rng, truth):
    """A few judges cast most votes, and most cast one."""
    judge = np.unique(rng.zipf(1.3, 4000), return_inverse=True)[1]
    return played(rng, truth(rng, 12), *opponents(rng, 12, 4000), tastes=[(judge, normal(rng, 12, 0.4))], judge=judge)


def partial_judges(rng, truth):
    """Each judge sees four neighbouring items, and has a liking of their own for the first slot."""
    judge = rng.integers(10, size=3000)
    first, second = (np.array(opponents(rng, 4, 3000)) + judge) % 10
    extra = rng.normal(0.3, 0.4, 10)[judge]
    return played(rng, truth(rng, 10), first, second, extra=extra, tastes=[(judge, normal(rng, 10, 0.3))], judge=judge)


def neighbours(rng, truth):
    """Items meet only those within three places of them, by a strength that was known beforehand."""
    first = rng.integers(27, size=1500)
    return played(rng, np.sort(truth(rng, 30)), *rng.permuted([first, first + rng.integers(1, 4, 1500)], axis=0))


def champion(rng, truth):
    """The winner stays on."""
    theta, rows, holder = truth(rng, 20), [], 0
    for step, luck in zip(rng.integers(1, 20, 600), rng.logistic(size=600)):
        rival = (holder + step) % 20
        rows.append((holder, rival, "a" if luck < theta[holder] - theta[rival] else "b"))
        holder = holder if rows[-1][2] == "a" else rival
    return pl.DataFrame(rows, ["a", "b", "winner"], orient="row"), theta


def repeated(rng, truth):
    table, theta = independent(rng, truth, m=600)
    return pl.concat([table.with_row_index("question_id")] * 3), theta


def swiss(rng, truth, n=100, rounds=12):
    """Neighbours in the standings meet, and the rows are then sorted by name."""
    theta, points, tables = truth(rng, n), np.zeros(n), []
    for _ in range(rounds):
        first, second = rng.permuted(np.argsort(points + rng.random(n) / 2).reshape(-1, 2), axis=1).T
        tables.append(played(rng, theta, first, second)[0])
        points[np.where(tables[-1]["winner"] == "model_a", first, second)] += 1
    return pl.concat(tables).sort("model_a", "model_b"), theta


def rankings(rng, truth, count, length, n=8):
    """Plackett-Luce rankings of random subsets, whose pairs follow Bradley-Terry."""
    theta, subsets = truth(rng, n), rng.random((count, n)).argsort(1)[:, :length]
    orders = np.take_along_axis(subsets, np.argsort(-theta[subsets] - rng.gumbel(size=subsets.shape)), 1)
    return orders.tolist(), theta


DESIGNS = {
    "independent games": independent,
    "independent games, 40% ties": partial(independent, ties=0.4),
    "independent games, 3 items, 60 games": partial(independent, n=3, m=60),
    "independent games, 50 items, 750 games": partial(independent, n=50, m=750),
    "independent games, 30 items that meet only their neighbours": neighbours,
    **{f"the first slot gains 0.3, {share:.0%} swapped": partial(slots, swapped=share) for share in (0, 0.03, 0.1)},
    "the first slot gains 1, 0% swapped": partial(slots, swapped=0, gain=1),
    "the first slot gains 1.5, 1% swapped, 2 items": partial(slots, swapped=0.01, gain=1.5, n=2),
    "the first slot gains 1.5, 0% swapped, 3 items": partial(slots, swapped=0, gain=1.5, n=3),
    **{f"{count} judges": partial(judges, count=count) for count in (2, 3, 5, 9)},
    "5 judges, 40% ties": partial(judges, count=5, ties=0.4),
    "5 judges who are alike": partial(judges, count=5, spread=0),
    "4 judges with a spread of 1, 2 items": partial(judges, count=4, spread=1, n=2),
    "one of 30 judges casts 95%": partial(judges, count=30, busiest=0.95),
    "a crowd of judges, by Zipf's law": crowd,
    "20 judges crossed with 100 prompts, 6,000 games": crossed,
    "80 prompts in `example_id`": partial(judges, count=80, column="example_id"),
    "5 judges who differ on two items only": partial(polarising, count=5),
    "40 judges who differ on two items only, 8,000 games": partial(polarising, count=40, m=8000),
    "12 judges in two camps, 4,000 games": camps,
    "10 judges with items and slots of their own": partial_judges,
    "600 questions, each in three equal rows": repeated,
    "100 players, 12 Swiss rounds, sorted by name": swiss,
    "30 players, 6 Swiss rounds": partial(swiss, n=30, rounds=6),
    "the winner stays on, 20 items, 600 games": champion,
    "6 whole rankings": partial(rankings, count=6, length=8),
    "100 whole rankings": partial(rankings, count=100, length=8),
    "200 rankings of 4 items in 20": partial(rankings, count=200, length=4, n=20),
}


def measured(design, truth, rng):
    """For one board: the share of its intervals that cover, whether a rank range misses, and the intervals' width."""
    data, theta = design(rng, truth)
    # The games of two items now and then mirror each other by chance, and the reader would then ask.
    board = rank(data, rankings=True) if isinstance(data, list) else rank(data, mirrored="twice")
    entries = [entry for entry in board.items if entry.group == 1 and entry.tier]
    if not entries:
        return np.nan, False, np.nan
    theta = theta[[int(entry.item) for entry in entries]]
    theta = theta - theta.mean()
    low, high, best, worst = np.array([(e.low, e.high, e.best_rank, e.worst_rank) for e in entries]).T
    misses = (best > 1 + (theta > theta[:, None]).sum(1)) | (worst < (theta >= theta[:, None]).sum(1))
    group = board.model.groups[0]
    likelihoods = 2 * 1.96 * np.sqrt(estimate(group, []).variances[0])
    return np.mean((low <= theta) & (theta <= high)), misses.any(), (high - low).sum() / likelihoods.sum()


def main(runs="1000", word=""):
    print(f"| design | {' | '.join(TRUTHS)} | width |\n|{'---|' * (len(TRUTHS) + 2)}")
    for name, design in DESIGNS.items():
        if word in name:
            rng = np.random.default_rng()
            means = [np.nanmean([measured(design, own, rng) for _ in range(int(runs))], 0) for own in TRUTHS.values()]
            cells = [f"{100 * covered:.1f} / {100 * missed:.1f}" for covered, missed, _ in means]
            print(f"| {name} | {' | '.join(cells)} | {max(width for *_, width in means):.2f} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
