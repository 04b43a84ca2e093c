"""By simulation: the tests of `diagnose` keep their level and find violations, and the intervals of `rank` cover.

A thorough run takes twice the trials, and adds larger designs.
"""

import io

import numpy as np
from scipy.special import expit

from rankagg.checking.claims import claim
from rankagg.leaderboard.board import rank
from rankagg.leaderboard.findings import ConditionTests
from rankagg.model.distribution import Distribution
from rankagg.model.exact import upper
from rankagg.reading.reader import read

LEVEL = 0.05


def votes(rng, n, m, spread, skew):
    """m games under BTL. `skew` is the spread of the logs of the pairs' sampling rates."""
    theta = spread * rng.normal(size=n)
    mu = np.exp(skew * rng.normal(size=n * (n - 1) // 2))
    return theta, read(Distribution.btl(np.exp(theta), mu).sample(m, trials=1, rng=rng).wins[0])


def ballots(rng, n, m, spread, length):
    """m Plackett-Luce rankings of random subsets. Their pairs follow BTL, and depend on each other."""
    theta, subsets = spread * rng.normal(size=n), rng.random((m, n)).argsort(1)[:, :length]
    orders = np.take_along_axis(subsets, np.argsort(-theta[subsets] - rng.gumbel(size=subsets.shape)), 1)
    lines = [f"# NUMBER ALTERNATIVES: {n}", *(f"1: {','.join(map(str, order))}" for order in (orders + 1).tolist())]
    return np.append(0, theta), read(io.StringIO("\n".join(lines)))


def voters(rng, n, m, spread, each, cluster="voter"):
    """m voters, each of whom answers `each` questions from tastes of their own."""
    theta, voter = spread * rng.normal(size=n), np.repeat(np.arange(m), each)
    a = rng.integers(n, size=len(voter))
    b, taste = (a + rng.integers(1, n, size=len(voter))) % n, theta + rng.gumbel(size=(m, n))
    rows = np.where(taste[voter, a] > taste[voter, b], [a, b, voter], [b, a, voter]).T.tolist()
    text = "\n".join(["winner,loser,voter", *(",".join(map(str, row)) for row in rows)])
    return theta, read(io.StringIO(text), cluster=cluster)


def counted(fails):
    return lambda trials, rng: sum(bool(fails(rng)) for _ in range(trials))


def at_most_level(check, designs, fails):
    """The first design by default, and all of them when thorough."""
    rates = []
    for make, *size in designs if check.thorough else designs[:1]:
        trial = counted(lambda rng, make=make, size=size: fails(*make(rng, *size), rng))
        found = check.not_refuted(LEVEL, trial, looks=2 if check.thorough else 1)
        rates.append(f"{found.failures / found.trials:.1%}")
    check.note(f"rate {', '.join(rates)}, against {LEVEL:.0%}")


DESIGNS = {
    "dense": [(votes, 4, 3000, 0.3, 0), (votes, 8, 800, 0, 0), (votes, 3, 30, 1, 0)],
    "sparse and skewed": [(votes, 20, 400, 0.4, 1), (votes, 25, 200, 1.5, 2), (votes, 12, 3000, 2.5, 2)],
    "dependent": [(ballots, 4, 50, 0.5, 4), (ballots, 15, 80, 1, 3), (voters, 6, 20, 1, 30)],
}


@claim("property/diagnose/level/dense", design="dense")
@claim("property/diagnose/level/sparse", design="sparse and skewed")
@claim("property/diagnose/level/dependent", design="dependent")
def test_level(check, design):
    """On {design} BTL data, some condition is rejected with probability at most the level."""

    def rejects(theta, data, rng):
        return any(finding.verdict == "rejected" for finding in ConditionTests(data, LEVEL, rng).run().values())

    at_most_level(check, DESIGNS[design], rejects)


@claim("property/diagnose/level/ln", condition="ln", rates=[0.3, 0.45, 0.05])
@claim("property/diagnose/level/gln", condition="gln", rates=[0.2, 0.5, 0.2])
def test_level_at_the_border(check, condition, rates):
    """On the border of {condition}, where BTL is far from true, its test rejects with probability at most the level."""
    d = Distribution(upper(*rates))

    def sample(rng):
        return None, read(d.sample(3000, trials=1, rng=rng).wins[0])

    def rejects(_, data, rng):
        return ConditionTests(data, LEVEL, rng).run()[condition].verdict == "rejected"

    at_most_level(check, [(sample,)], rejects)


PLANTED = {"btl": (0.1, 0.4, 0.3), "ln": (0.4, 0.4, 0.05), "gln": (0.4, 0.6, 0.4)}


@claim("property/diagnose/power/btl", condition="btl")
@claim("property/diagnose/power/ln", condition="ln")
@claim("property/diagnose/power/gln", condition="gln")
def test_power(check, condition):
    """With 10,000 games, a planted violation of {condition} is found, and the wider conditions are not rejected."""
    d, names = Distribution(upper(*PLANTED[condition]), [1, 2, 3]), list(PLANTED)

    def misses(rng):
        findings = ConditionTests(read(d.sample(10_000, trials=1, rng=rng).wins[0]), LEVEL, rng).run()
        rejected = [name for name in names if findings[name].verdict == "rejected"]
        blamed = [(pair.winner, pair.loser) for pair in findings["ln"].pairs]
        return rejected != names[: names.index(condition) + 1] or (condition == "ln" and blamed != [("0", "1")])

    check.fails_at_most(0.2, counted(misses))


@claim("property/diagnose/power/sparse")
def test_sparse_power(check):
    """With about five games a pair, noise of 1.5 in each pair's log odds is found."""

    def misses(rng):
        theta, (i, j) = rng.normal(size=20), np.triu_indices(20, 1)
        games, wins = rng.poisson(5, len(i)), np.zeros((20, 20))
        wins[i, j] = rng.binomial(games, expit(theta[i] - theta[j] + 1.5 * rng.normal(size=len(i))))
        wins[j, i] = games - wins[i, j]
        return ConditionTests(read(wins), LEVEL, rng).run()["btl"].verdict != "rejected"

    check.fails_at_most(0.6, counted(misses))


def main_group(theta, board):
    entries = [entry for entry in board.items if entry.group == 1 and entry.tier]
    truth = theta[[int(entry.item) for entry in entries]]
    return entries, truth - truth.sum() / max(len(truth), 1)


def misses_score(theta, data, rng, **options):
    entries, truth = main_group(theta, rank(data, rng=rng, **options))
    k = rng.integers(max(len(entries), 1))
    return entries and not entries[k].low <= truth[k] <= entries[k].high


@claim("property/rank/coverage/model", design="sparse and skewed", resamples=0)
@claim("property/rank/coverage/bootstrap", design="dense", resamples=40)
@claim("property/rank/coverage/dependent", design="dependent", resamples=0)
def test_score_intervals(check, design, resamples):
    """On {design} data, with {resamples} resamples, a 95% interval misses its true score at most 5% of the time."""
    at_most_level(check, DESIGNS[design], lambda *trial: misses_score(*trial, bootstrap=resamples))


@claim("property/rank/coverage/ranks")
def test_rank_intervals(check):
    """The rank ranges cover all true ranks at once with probability 95%, even when all items are equal."""

    def misses(theta, data, rng):
        entries, truth = main_group(theta, rank(data))
        best, worst = 1 + (truth > truth[:, None]).sum(1), (truth >= truth[:, None]).sum(1)
        return any(entry.best_rank > b or entry.worst_rank < w for entry, b, w in zip(entries, best, worst))

    at_most_level(check, [(votes, 10, 2000, 0, 1), (votes, 30, 5000, 0.1, 2), (ballots, 6, 300, 0, 6)], misses)


@claim("property/rank/coverage/control")
def test_control(check):
    """Intervals that ignore who voted miss far too often, so these simulations can tell."""
    check.fails_more_than(0.3, counted(lambda rng: misses_score(*voters(rng, 3, 3, 0, 300, ""), rng)))
