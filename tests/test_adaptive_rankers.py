"""Rankers that choose their own pairs, targets with an ε, and the lower bound of the design `adaptive`."""

import itertools
import math
import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.special import rel_entr

import rankagg as ra
from rankagg.algorithms.active_ranking import active_ranking
from rankagg.algorithms.knockout import _match, knockout
from rankagg.algorithms.quicksort import noisy_sort
from rankagg.checking.evidence import consistent

D = ra.Distribution.btl([1, 2, 3])
PAIR = ra.Distribution.btl([2, 3])


def round_robin(duel, n, games=400):
    return [sum(duel(i, j, games) for j in range(n) if j != i) for i in range(n)]


@pytest.mark.parametrize(
    ("ranker", "chance"),
    [
        (lambda duel, n: duel(1, 0), 0.6),
        (lambda duel, n: 1 - duel(np.int64(0), 1), 0.6),
        (lambda duel, n: int(duel(1, 0, 3.0) >= 2), 0.648),
        (lambda duel, n: int(0.5e20 < duel(1, 0, games=10**20) < 0.6e20), 0.75),
    ],
)
def test_duels_have_the_law_of_P(ranker, chance):
    found = ra.recovery(ra.Ranker(ranker, returns="winner"), PAIR, 10**20, 4000, rng=0)
    assert consistent(found.successes, 4000, chance)


def test_the_comparisons_are_counted_and_one_over_the_budget_is_a_miss():
    exact = ra.recovery(round_robin, D, 2400, 20, rng=0)
    assert (exact.successes, exact.comparisons.tolist()) == (20, [2400] * 20)
    short = ra.recovery(round_robin, D, 2399, 20, rng=0)
    assert (short.successes, short.overruns, exact.overruns) == (0, 20, 0)
    assert ra.misses(round_robin, D, 2399, epsilon=0.4)(20, np.random.default_rng(0)) == 20  # any order would do
    assert ra.samples_needed(round_robin, D, rng=0, trials=1000).m == pytest.approx(2400, rel=0.05)


@pytest.mark.parametrize("caught", [Exception, BaseException])
def test_a_ranker_that_never_stops_is_ended_in_constant_memory(caught):
    def stubborn(duel, n):
        try:
            while True:
                duel(0, 1)
        except caught:
            return [0.1, 0.2, 0.3]

    tracemalloc.start()
    found = ra.recovery(stubborn, D, 50_000, 1)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (found.successes, found.comparisons.tolist()) == (0, [50_000])
    assert peak < 200_000


@pytest.mark.parametrize("call", [(0, 0), (0, 3), (-1, 0), (0.0, 1), ("a", 1), ([0], 1), (0, 1, -1), (0, 1, 1.5)])
def test_a_bad_duel_is_named(call):
    with pytest.raises(ra.InputError, match=r"two different items from 0 to 2|number of games of a duel"):
        ra.recovery(lambda duel, n: duel(*call), D, 100)


def test_it_is_told_what_it_takes_and_keeps_its_own_defaults():
    seen = []

    def curious(duel, n, budget, top, epsilon, delta=0.3, *, rng=None):
        seen.append((n, budget, top, epsilon, delta, rng.random()))
        return [0.1, 0.2, 0.3]

    for _ in range(2):
        ra.recovery(curious, D, 77, 2, rng=0, top=2, epsilon=0.1)
    assert seen[0][:5] == (3, 77, 2, 0.1, 0.3)
    assert seen[0] != seen[1]
    assert seen[:2] == seen[2:]


def test_a_winner_is_judged_as_one_under_any_convention():
    assert ra.recovery(ra.Ranker(lambda wins: wins.sum(1).argmax(), returns="winner"), D, 10**4, 10).rate == 1
    guess = ra.Ranker(lambda ask, k: 1, input="duel", returns="winner")
    assert consistent(ra.recovery(guess, D, 0, 900, rng=0).successes, 900, 1 / 3)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: ra.recovery(lambda duel, n: 2, D, 9), 'say so with returns="winner"'),
        (lambda: ra.recovery(ra.Ranker(lambda duel, n: -1, returns="winner"), D, 9), "one of the items 0 to 2"),
        (lambda: ra.recovery(lambda duel, n: np.argsort(round_robin(duel, n))[::-1], D, 10**4, 5), 'returns="order"'),
        (lambda: ra.recovery(lambda duel, n, gamma: 0, D, 9), "an adaptive ranker takes"),
        (lambda: ra.recovery(lambda compare, n: compare(0, 1), D, 9), 'say so with input="duel"'),
        (lambda: ra.recovery("knockout", D, 9, top=2), "cannot give a top 2"),
        (lambda: ra.recovery("knockout", D, 9, design="chain"), "cannot follow the design chain"),
        (lambda: ra.recovery("borda", D, 9, design="adaptive"), "has no samples"),
        (lambda: ra.recovery("borda", D, 9, epsilon=-0.1), "epsilon must be"),
        (lambda: ra.recovers([1, 2, 3], ra.Distribution(ra.upper(0.1, 0.9, 0.1)), epsilon=0.1), "no order is right"),
        (lambda: ra.audit(round_robin), "chooses its own pairs"),
        (lambda: ra.find_counterexample(round_robin), "chooses its own pairs"),
        (lambda: ra.plan(D, algorithm="quicksort"), "chooses its own pairs"),
        (lambda: ra.rank(np.ones((2, 2)) - np.eye(2), method="knockout"), "chooses its own pairs"),
        (lambda: ra.miss_probability("active-ranking", D, 9), "chooses its own pairs"),
    ],
)
def test_what_cannot_be_done_is_refused(call, cause):
    with pytest.raises(ra.InputError, match=cause):
        call()


@pytest.mark.parametrize("top", [None, 1, 2])
@pytest.mark.parametrize("epsilon", [0, 0.1, 0.15, 0.3])
def test_epsilon_frees_just_the_close_pairs(top, epsilon):
    d = ra.Distribution(ra.upper("2/5", "3/10", "1/5", "9/20", "7/20", "2/5"))
    for order in itertools.permutations(range(4)):
        pairs = itertools.product(order[:top], order[top:]) if top else itertools.combinations(order, 2)
        right = all(d.P[first, later] <= Fraction(1, 2) + Fraction(str(epsilon)) for first, later in pairs)
        assert ra.recovers(-np.argsort(order), d, top=top, epsilon=epsilon) == right


@pytest.mark.parametrize(("p", "epsilon"), [(0.5, 0.05), (0.55, 0.02), (0.3, 0), (0.95, 0.2)])
def test_knockouts_batches_stop_where_single_games_would(p, epsilon):
    delta = 0.05
    for results in np.random.default_rng(0).random((10, 10_000)) < p:
        games = np.arange(1, len(results) + 1)
        lead = abs(results.cumsum() / games - 0.5)
        ends = (lead > np.sqrt(np.log(4 * games**2 / delta) / (2 * games)) - epsilon) | (
            2 * epsilon**2 * games > math.log(2 / delta)
        )
        unplayed = iter(results.tolist())
        _match(lambda i, j, count, unplayed=unplayed: sum(itertools.islice(unplayed, count)), 0, 1, epsilon, delta)
        assert len(results) - len(list(unplayed)) == games[ends][0]


@pytest.mark.parametrize("top", [None, 1, 2])
def test_the_adaptive_bound_is_its_linear_programme(top):
    d = ra.Distribution.btl([7, 5, 4, 1])
    P = d.P_float
    i, j = np.triu_indices(4, 1)
    swaps = itertools.product(range(top), range(top, 4)) if top else itertools.pairwise(range(4))
    divergences = []
    for a, b in swaps:
        label = np.arange(4)
        label[[a, b]] = b, a
        other = P[np.ix_(label, label)]
        divergences.append(rel_entr(P[i, j], other[i, j]) + rel_entr(P[j, i], other[j, i]))
    least = linprog(np.ones(6), -np.array(divergences), np.full(len(divergences), -0.9 * math.log(19))).fun
    assert ra.information_bound(d, top=top, design="adaptive") == math.floor(least)


def test_the_adaptive_bound_at_the_edges():
    def bound(p, delta=0.05, **target):
        return ra.information_bound(ra.Distribution(ra.upper(p)), delta, design="adaptive", **target)

    assert bound("2/5", 0.9) == 0
    # One game of the runner-up against the last item can show that it is not the winner, who never loses to that one.
    assert ra.information_bound(ra.Distribution(ra.upper("2/5", 0, "3/10")), top=1, design="adaptive") == 0
    assert bound(0) == bound(1) == bound("1/2") == bound("2/5", 0.5) == bound("2/5", epsilon=0.1) == 0
    assert bound(Fraction(1, 2) - Fraction(1, 10**30)) == pytest.approx(0.9 * math.log(19) / 8e-60, rel=1e-5)


def test_an_even_match_of_each_round_lasts_as_long_as_its_share_of_epsilon_and_delta_asks():
    played = {}

    def duel(i, j, games):
        before = played.get((i, j), 0)
        played[i, j] = before + games
        return played[i, j] // 2 - before // 2

    def length(round):
        epsilon = (2 ** (1 / 3) - 1) * 0.2 / 2 ** (round / 3)
        return math.ceil(math.log(2 * 2**round / 0.1) / (2 * epsilon**2))

    knockout(duel, 4, epsilon=0.2, delta=0.1, rng=np.random.default_rng(0))
    assert list(played.values()) == [length(1), length(1), length(2)]


@pytest.mark.parametrize("delta", [0.5, 0.05, 1e-3, 1e-6])
def test_active_ranking_stops_soon_after_its_radius_allows_and_never_before(delta):
    played = []

    def duel(i, j, games):
        played.append(games)
        return games * (i < j)

    assert active_ranking(duel, 2, top=None, delta=delta, rng=np.random.default_rng(0)).tolist() == [1, 0]
    rounds = next(t for t in itertools.count(1) if 16 * math.log(125 * 2 * math.log(1.12 * t) / delta) < t)
    assert rounds <= sum(played) / 2 < 1.5 * rounds


def test_active_ranking_gives_its_top_a_score_of_one():
    scores = active_ranking(lambda i, j, games: games * (i < j), 4, top=2, delta=0.1, rng=np.random.default_rng(0))
    assert scores.tolist() == [1, 1, 0, 0]


def test_quicksort_sorts_where_no_game_is_an_upset():
    for items in itertools.permutations(range(4)):
        assert noisy_sort(lambda i, j: i < j, list(items)) == [0, 1, 2, 3]
