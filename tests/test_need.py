import itertools
import tracemalloc

import numpy as np
import pytest
from scipy.special import ndtri
from scipy.stats import binom

import rankagg as ra
from rankagg.checking.evidence import at_least, consistent
from rankagg.checking.need import samples_needed
from rankagg.errors import InputError
from rankagg.model.distribution import Distribution
from rankagg.model.exact import upper
from rankagg.targets import Target

ONE_TO_FIVE = Distribution.btl([1, 2, 3, 4, 5])


@pytest.mark.parametrize(("trials", "delta", "widest"), [(None, 0.2, 1.9), (400, 0.05, 2.2)])
def test_intervals_cover_the_exact_need(trials, delta, widest):
    d, p = Distribution.btl([100, 101]), 100 / 201
    sizes = np.arange(1, 400_000, 2)
    exact = sizes[(binom.sf(sizes // 2, sizes, p) <= delta).argmax()]
    rng = np.random.default_rng(0)
    low, high = np.array([samples_needed("borda", d, delta, trials=trials, rng=rng).interval for _ in range(120)]).T
    assert at_least(int(((exact < low) | (high < exact)).sum()), 120, 0.05) > 1e-4
    assert np.median(high / low) < widest


def test_a_huge_need_is_found():
    need = samples_needed("least-squares", Distribution.btl([10**10, 10**10 + 1]), rng=0)
    assert need.m == pytest.approx(4e20 * ndtri(0.05) ** 2, rel=0.25)


def test_one_comparison_can_be_enough_or_none():
    need = samples_needed("borda", Distribution(upper(0)), rng=0)
    assert need.interval[0] == 1 <= need.m <= need.interval[1] <= 2
    assert samples_needed("borda", Distribution.btl([1, 1, 1])).m == 0


@pytest.mark.parametrize("name", ["rank-centrality", "least-squares", "borda", "btl-ml", "bradley-terry"])
def test_a_wrong_limit_is_never(name):
    d = Distribution(upper(0.1, 0.4, 0.4))
    need = samples_needed(name, d, rng=0)
    assert (need.m, need.interval, need.pair) == (None, None, (1, 2))
    assert samples_needed(name, d, top=1, rng=0).m > 0


@pytest.mark.parametrize("rarer", [1e3, 1e6])
@pytest.mark.parametrize("name", ["least-squares", "rank-centrality", "borda"])
def test_the_need_lasts_when_a_rare_pair_starts_to_be_seen(name, rarer):
    d = Distribution.btl([1, 2, 3, 4, 5], mu=[rarer] * 9 + [1])
    need = samples_needed(name, d, trials=1000, rng=0)
    for m in need.interval[1] * 2 ** np.arange(1, 24, 2):
        assert ra.recovery(name, d, int(m), trials=500, rng=1).rate > 0.93
    assert ra.recovery(name, d, need.interval[0] // 2, trials=500, rng=1).rate < 0.95


def test_a_mild_relapse_is_found():
    d = Distribution.btl([1, 2, 4], mu=[50_000, 1, 50_000])  # least squares fails 2.5% of the time at 350,000
    assert all(samples_needed("least-squares", d, 0.01, trials=3000, rng=seed).m > 10**5 for seed in range(10))


@pytest.mark.parametrize(("bad_until", "lasts"), [(10**7, True), (10**13, False)])
def test_a_ranker_that_breaks_on_large_samples(bad_until, lasts):
    def fickle(wins):
        return wins.sum(0) if 10**5 < wins.sum() < bad_until else wins.sum(1)

    need = samples_needed(ra.Ranker(fickle, returns="scores"), Distribution.btl([1, 2]), trials=400, rng=0)
    assert (need.m, need.pair) == ((pytest.approx(bad_until, rel=0.3), None) if lasts else (None, (1, 0)))


@pytest.mark.parametrize("ranker", [lambda wins: np.arange(3.0) / 2, lambda duel, n: np.arange(n) / 2])
def test_the_order_of_the_labels_is_no_answer(ranker):
    d = Distribution.btl([1, 2, 3])
    assert consistent(ra.recovery(ranker, d, 100, 1200, rng=0).successes, 1200, 1 / 6)
    assert samples_needed(ranker, d, rng=0).m is None
    assert ra.misses(ranker, d, 100)(50, np.random.default_rng(0)) == 0  # a claim's ranker may know its instance


@pytest.mark.parametrize("weights", [[1, 2], [2, 1]])
def test_a_tie_that_is_broken_by_label_is_right_half_of_the_time(weights):
    found = ra.recovery(lambda wins: wins.sum(1) + np.array([0, 0.1]), Distribution.btl(weights), 2, 2000, rng=0)
    assert consistent(found.successes, 2000, 4 / 9 + 2 / 9)


def test_a_ranker_that_ignores_labels_gets_the_samples_that_ours_do():
    assert samples_needed(lambda p_hat: p_hat.sum(0), ONE_TO_FIVE, trials=200, rng=0).m == (
        samples_needed("borda", ONE_TO_FIVE, trials=200, rng=0).m
    )


def test_a_ranker_that_never_stops_is_given_up_after_a_few_budgets():
    played = []

    def endless(duel, n):
        while True:
            duel(0, 1, 100)
            played.append(100)

    assert samples_needed(endless, ONE_TO_FIVE, max_m=10**5, rng=0).m is None
    assert sum(played) <= 5 * 10**5


def test_tied_pairs_that_cycle_in_samples_are_never():
    assert samples_needed("svm", Distribution(upper(0.9, 0.5, 0.5)), rng=0).pair == (1, 0)


def test_a_users_function_and_the_caps_on_its_work():
    sizes = []

    def losses(wins):
        sizes.append(wins.sum())
        return -wins.sum(0)

    need = samples_needed(losses, ONE_TO_FIVE, trials=100, max_m=50_000, rng=0)
    assert 500 < need.m < 10_000
    assert need.trials == len(sizes) < 1500
    assert max(sizes) <= 50_000
    assert samples_needed(losses, ONE_TO_FIVE, max_m=50, rng=0).m is None
    assert samples_needed(lambda wins: wins.sum(0), Distribution.btl([1, 2]), rng=0).pair == (1, 0)


@pytest.mark.parametrize("weights", [[4, 3, 2, 1], [1, 2, 2, 3], [2, 2, 1, 1]])
@pytest.mark.parametrize("top", [1, 2, 3])
def test_a_top_is_met_when_every_order_that_the_scores_allow_has_a_right_one(weights, top):
    def tops(scores):
        orders = itertools.permutations(range(4))
        return {frozenset(o[:top]) for o in orders if all(scores[a] >= scores[b] for a, b in itertools.pairwise(o))}

    scores = np.array(list(itertools.product([0.0, 1, 2], repeat=4)))
    missed = ~Target(top).on(Distribution.btl(weights)).recovered_by(scores)
    assert missed.tolist() == [not tops(row) <= tops(weights) for row in scores]


@pytest.mark.parametrize(
    ("d", "options", "cause"),
    [
        (ONE_TO_FIVE, {"trials": 99}, "at least 100"),
        (ONE_TO_FIVE, {"delta": 1e-9}, "too many trials"),
        (ONE_TO_FIVE, {"top": 5}, "less than the number of items"),
        (Distribution(upper(0.4, 0.6, 0.4)), {"top": 1}, "cycle across place 1"),
        (Distribution.btl([10**14, 10**14 + 1]), {}, "cannot resolve"),
    ],
)
def test_refusals(d, options, cause):
    with pytest.raises(InputError, match=cause):
        samples_needed("borda", d, **options)


def test_a_million_trials_run_in_bounded_memory():
    tracemalloc.start()
    found = ra.recovery("borda", ra.Distribution.btl([1, 2, 3, 4, 5]), 10**6, trials=10**6)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.successes == found.trials == 10**6
    assert peak < 20e6
