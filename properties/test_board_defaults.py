"""By simulation: with its defaults, the board keeps its word on data that is not a stream of independent, fair games.

Each claim has a control, which leaves out what the default allows for, and must fail. A thorough run takes more trials.
"""

from dataclasses import replace

import numpy as np
from scipy.special import expit, stdtrit

import rankagg as ra
from rankagg.algorithms.pairs import Pairs
from rankagg.checking.claims import claim
from rankagg.leaderboard.board import rank
from rankagg.leaderboard.findings import ConditionTests
from rankagg.leaderboard.fit import Group
from rankagg.leaderboard.uncertainty import ACCURACY, estimate, sampled_variances, variance_table
from rankagg.planning.next_pairs import plan_next
from rankagg.reading.comparisons import Clusters, Reading, from_tally
from rankagg.reading.records import Records, tally

LEVEL = 0.05


def level(check):
    """A wrong error shows at any level, and a high one takes fewer trials to test."""
    return LEVEL if check.thorough else 0.2


def table(n, first, second, share, *units):
    """What `read` makes of these rows, without the cost of a file. `share` is the first item's, and 1/2 is a tie."""
    share = np.asarray(share, float)
    rows = Records(first, second, 1.0 * (share == 1), 1.0 * (share == 0), 1.0 * (share == 0.5))
    data = from_tally(map(str, range(n)), tally(n, rows.chunks(), len(first), 0), Reading("", "", "", ""))
    clusters = tuple(Clusters("lot", unit, rows) for unit in units)
    return replace(data, rows=rows, sided=np.ones(len(first), bool), clusters=clusters)


def opponents(rng, n, m):
    first = rng.integers(n, size=m)
    return first, (first + rng.integers(1, n, size=m)) % n


def counted(fails):
    return lambda trials, rng: sum(bool(fails(rng)) for _ in range(trials))


def at_most(check, rate, fails):
    found = check.not_refuted(rate, counted(fails), looks=3 if check.thorough else 1)
    check.note(f"rate {found.failures / found.trials:.1%}, against {rate:.1%}")


def separates(board):
    return any(entry.tier and entry.tier > 1 for entry in board.items)


def misses(board, theta, rng):
    """Whether the interval of a random item of group 1 misses its true score."""
    entries = [entry for entry in board.items if entry.group == 1 and entry.tier]
    if not entries:
        return False
    truth = theta[[int(entry.item) for entry in entries]]
    k = rng.integers(len(entries))
    return not entries[k].low <= truth[k] - truth.mean() <= entries[k].high


def crossed(rng):
    """Equal items. Each of 40 questions and each of 40 judges has tastes, which are strong in only one of the two."""
    first, second = opponents(rng, 3, 2000)
    units = rng.integers(40, size=(2, 2000))
    tastes = rng.permutation([3, 0.3])[:, None, None] * rng.normal(size=(2, 40, 3))
    gaps = sum(taste[unit, first] - taste[unit, second] for taste, unit in zip(tastes, units))
    return table(3, first, second, rng.logistic(size=2000) < gaps, *units)


@claim("property/rank/clusters")
def test_clusters(check):
    """With questions and judges as clusters, equal items are separated at most at the level; without, far more."""
    confidence = 1 - level(check)
    at_most(check, level(check), lambda rng: separates(rank(crossed(rng), confidence=confidence)))
    check.fails_more_than(0.3, counted(lambda rng: separates(rank(crossed(rng), cluster="", confidence=confidence))))


@claim("property/rank/judges")
def test_few_judges(check):
    """Three judges, of whom one casts most votes, separate equal items at most at the level; as rows, far more."""

    def fails(rng, **options):
        first, second = opponents(rng, 4, 1000)
        judge = rng.choice(3, 1000, p=[0.8, 0.1, 0.1])
        taste = rng.normal(0, 0.6, (3, 4))
        data = table(4, first, second, rng.logistic(size=1000) < taste[judge, first] - taste[judge, second], judge)
        return separates(rank(data, side="none", confidence=1 - level(check), **options))

    at_most(check, level(check), fails)
    check.fails_more_than(0.3, counted(lambda rng: fails(rng, cluster="")))


def tied(rng, theta, m, rate):
    """Half wins whose mean follows BTL. `rate` is the share of ties in an even pair."""
    first, second = opponents(rng, len(theta), m)
    p = expit(theta[first] - theta[second])
    ties = 2 * rate * np.minimum(p, 1 - p)
    draw = rng.random(m)
    return table(len(theta), first, second, np.where(draw < ties, 0.5, draw < p + ties / 2))


@claim("property/rank/ties")
def test_ties(check):
    """With 80% ties, intervals cover and are no wider than needed; with half wins taken as wins, they are wider."""
    theta = np.array([0.3, 0, -0.1, -0.2])

    def as_wins(data):
        return replace(data, wins_i=data.pair_wins()[0], wins_j=data.pair_wins()[1], ties=0 * data.ties)

    def too_wide(data):
        return rank(data)["0"].se > 1.2 * true_error

    rng = np.random.default_rng(0)
    true_error = np.std([rank(tied(rng, theta, 600, 0.8))["0"].score for _ in range(200)])
    confidence = 1 - level(check)
    at_most(
        check, level(check), lambda rng: misses(rank(tied(rng, theta, 600, 0.8), confidence=confidence), theta, rng)
    )
    check.fails_at_most(0.5, counted(lambda rng: too_wide(tied(rng, theta, 600, 0.8))))
    check.fails_more_than(0.5, counted(lambda rng: too_wide(as_wins(tied(rng, theta, 600, 0.8)))))


def slotted(rng, theta, advantage, m=1500):
    """The item with the lower number is listed first 19 times in 20."""
    pairs = np.sort(opponents(rng, len(theta), m), axis=0)
    first, second = np.where(rng.random(m) < 0.95, pairs, pairs[::-1])
    return table(len(theta), first, second, rng.logistic(size=m) < theta[first] - theta[second] + advantage)


@claim("property/rank/side")
def test_side(check):
    """If the first slot is favoured and unevenly shared, intervals cover; with no side term they do not."""
    theta = np.array([-0.2, 0.3, 0])

    def fails(rng, side):
        return misses(rank(slotted(rng, theta, 0.8), side=side, confidence=1 - level(check)), theta, rng)

    at_most(check, level(check), lambda rng: fails(rng, "auto"))
    check.fails_more_than(0.3, counted(lambda rng: fails(rng, "none")))


@claim("property/rank/side/level")
def test_side_level(check):
    """Judges who favour either slot, and neither on average, are no side; taken as independent rows they would be."""

    def clear(rng, clustered):
        first, second = opponents(rng, 3, 3000)
        judge = rng.integers(20, size=3000)
        data = table(3, first, second, rng.logistic(size=3000) < 3 * rng.normal(size=20)[judge], judge)
        side = rank(data if clustered else data.clustered_by(())).side
        return abs(side.advantage) > stdtrit(19, 1 - level(check) / 2) * side.se

    at_most(check, level(check), lambda rng: clear(rng, True))
    check.fails_more_than(0.3, counted(lambda rng: clear(rng, False)))


@claim("property/diagnose/level/side")
def test_diagnosis_with_a_side(check):
    """A favoured slot is no misfit of Bradley-Terry; with no side term it is taken for one."""

    def rejects(rng, side):
        data = slotted(rng, np.array([-0.2, 0.3, 0]), 1.2, 4000)
        return ConditionTests(data, level(check), rng, side=side).run()["btl"].verdict == "rejected"

    at_most(check, level(check), lambda rng: rejects(rng, "auto"))
    check.fails_more_than(0.3, counted(lambda rng: rejects(rng, "none")))


def swiss(rng, theta, rounds=12):
    """In each round, neighbours in the standings meet. Rematches are allowed."""
    n = len(theta)
    points = np.zeros(n)
    rows = []
    for _ in range(rounds):
        order = np.argsort(points + rng.random(n) / 2)
        first, second = rng.permuted(order.reshape(-1, 2), axis=1).T
        won = rng.logistic(size=len(first)) < theta[first] - theta[second]
        points[np.where(won, first, second)] += 1
        rows.append([first, second, won])
    return table(n, *np.hstack(rows))


@claim("property/rank/swiss/equal")
def test_swiss_equal(check):
    """After 12 Swiss rounds, 30 equal items are separated at most at the level; by the likelihood, far more."""
    at_most(check, level(check), lambda rng: separates(rank(swiss(rng, np.zeros(30)), confidence=1 - level(check))))

    def by_likelihood(rng):
        return estimate(rank(swiss(rng, np.zeros(30))).model.groups[0], []).separated(1 - level(check)).any()

    check.fails_more_than(0.5, counted(by_likelihood))


@claim("property/rank/swiss/coverage")
def test_swiss_coverage(check):
    """After 12 Swiss rounds, intervals miss at most at the level, at true spreads from 0 to 2."""

    def fails(rng):
        theta = rng.choice([0, 0.5, 1, 2]) * rng.normal(size=30)
        return misses(rank(swiss(rng, theta), confidence=1 - level(check)), theta, rng)

    at_most(check, level(check), fails)


def errors(player, theta, margin, top=None):
    """Counts the runs in which the adaptive `player` puts an item above one that is better by over the margin."""
    return ra.misses(player, ra.Distribution.btl(np.exp(theta)), 10**12, top=top, epsilon=expit(margin) - 0.5)


def scores(names):
    """For items whose `names` are their numbers, best first."""
    return -np.argsort(list(map(int, names)))


def play(duel, wins, i, j, games):
    won = duel(i, j, games)
    wins[i, j] += won
    wins[j, i] += games - won


@claim("property/plan/looks")
def test_looking_again(check):
    """Whoever follows the plan, and plans again until the winner is settled, is wrong at most δ of the time."""
    delta = LEVEL if check.thorough else 0.3

    def player(duel, n):
        wins = np.zeros((n, n))
        steps = [(i, j, 20) for j in range(n) for i in range(j)]
        while steps:
            for step in steps:
                play(duel, wins, *step)
            found = plan_next(wins, delta, top=1, margin=0.05, prior=1, trials=0)
            # Each pair gets at most five times its games so far, and then the user looks again.
            steps = [(int(s.first), int(s.second), min(s.comparisons + 100, 5 * int(s.so_far))) for s in found.pairs]
        return scores(found.items)

    check.fails_at_most(delta, errors(player, np.array([0, 0.051]), 0.05, top=1))


@claim("property/plan/chosen-pairs")
def test_choosing_pairs(check):
    """A user who drops whichever of 20 close pairs first favours the worse item is wrong at most δ of the time."""
    delta = LEVEL if check.thorough else 0.3

    def player(duel, n):
        wins = np.zeros((n, n))
        close = np.arange(0, n, 2)
        for i in close[1:]:
            play(duel, wins, i - 1, i, 10**7)
        for games in np.geomspace(100, 10**7, 40).astype(int):
            for i in close:
                play(duel, wins, i, i + 1, games)
            played = wins[0, 1] + wins[1, 0]
            z = (wins[close, close + 1] - wins[close + 1, close]) / np.sqrt(played) + 0.01 * np.sqrt(played)
            if z.max() > np.sqrt((1 + 200 / played) * np.log((1 + played / 200) / delta**2)):  # if it were alone
                break
        dropped = close[z.argmax()]
        for i in close[close != dropped]:
            play(duel, wins, i, i + 1, 10**7)
        found = plan_next(wins, delta, budget=1, trials=0)
        if found.settled:
            return scores(found.items)
        play(duel, wins, dropped, dropped + 1, 10**7)
        return scores(entry.item for entry in rank(wins).items)

    check.fails_at_most(delta, errors(player, np.arange(40) // 2 + 0.025 * (np.arange(40) % 2), 0.02))


def design(rng, name, n):
    """A path through all items, so that they connect, and the further pairs of the design."""
    first = rng.integers(n, size=0 if name == "chain" else 10 * n)
    others = {
        "matched": first + rng.integers(1, 8, len(first)),
        "leagues": first // 25 * 25 + rng.integers(25, size=len(first)),
    }
    second = others.get(name, rng.integers(n, size=len(first))).clip(max=n - 1)
    ends = np.sort([np.append(first, np.arange(n - 1)), np.append(second, np.arange(1, n))], axis=0)
    return Pairs(n, *np.unique(ends[:, ends[0] < ends[1]], axis=1))


@claim("property/rank/large")
def test_large_errors(check):
    """The errors that large groups get are within 10% of the exact ones on four designs; the diagonal's are not."""

    def off(rng, variances_of):
        name = rng.choice(["chain", "matched", "leagues", "mixed"])
        pairs = design(rng, name, 300 if check.thorough else 75)
        size = len(pairs.i)
        group = Group(np.arange(pairs.n), np.arange(size), pairs, *rng.uniform(1, 4, (2, size)), np.zeros(size))
        return np.abs(np.sqrt(variances_of(group) / variance_table(group.influence)[0]) - 1).max() > ACCURACY

    def diagonal(group):
        return 1 / group.pairs.totals(group.weights, group.weights)

    def probed(group):
        return sampled_variances(group, [group.pairs.incidence(np.sqrt(group.weights))])

    check.fails_at_most(0.1 if check.thorough else 0.4, counted(lambda rng: off(rng, probed)))
    check.fails_more_than(0.4, counted(lambda rng: off(rng, diagonal)))
