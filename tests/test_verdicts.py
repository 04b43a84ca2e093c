"""A search's verdict means what its user meant: decimals, counts, proofs of nothing, and how far proofs reach."""

import json
import math
from collections import Counter
from fractions import Fraction
from itertools import permutations
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

import rankagg as ra
from rankagg.counterexamples.proofs.purity import Copy
from rankagg.model.decimals import exact_entries
from rankagg.report import counterexample as report

SMALL = {"max_items": 3, "cases": 100, "samples": 10, "time_limit": math.inf}
LIMITS = [0.7]
USERS = '''
import os
def below(P):
    """No chance is 4/5, which is 80% & more.

    This is for the maintainer.
    """
    return not (P[0, 1] >= 4 / 5 and P[0, 1] <= Fraction(4, 5))
def at_most(P): return P.max() <= 0.6
def dominates(P):
    """A winner does better against a third item."""
    return len(P) < 3 or not P[1, 0] > 0.5 or P[2, 0] >= P[2, 1]
def leaves(P): os._exit(0)
from fractions import Fraction
'''


@pytest.fixture
def users(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("verdicts.py").write_text(USERS)


def search(holds, under="any", **settings):
    return ra.search_counterexample(holds, under, **SMALL | settings)


@pytest.mark.parametrize("stage", [{"paths": 0, "samples": 0}, {"cases": 0, "samples": 0}])
def test_a_claim_that_is_false_only_at_a_decimal_is_refuted_there(stage):
    witness = search(lambda P: P[0, 1] < 4 / 5 or 5 * P[0, 1] > 4, **stage).witness
    assert witness.P[0, 1] == Fraction(4, 5)


@pytest.mark.parametrize(
    "holds",
    [
        lambda P: P[0, 1] < 0.7 or 3 * P[0, 1] >= 7 * (1 - P[0, 1]),
        lambda P: all(0.1 * w + 0.2 * w <= 0.3 * w for w in (P > 0.5).sum(0)) and P[0, 1] > 0,
        lambda P: 0.1 * P[0, 1] + 0.2 * P[0, 1] <= 0.3 * P[0, 1],
        lambda P: (P - 0.5)[0, 1] == -(P - 0.5)[1, 0],
    ],
)
def test_a_claim_that_is_true_of_its_decimals_is_proved(holds):
    assert search(holds).proved_up_to == 3


@pytest.mark.parametrize(
    "holds",
    [
        lambda P: P[0, 1] < 0.9 or P[1, 0] <= 1 - 0.9,
        lambda P: P[0, 1] < 0.99 or P[1, 0] >= 1 - 0.99 or P[0, 1] > 0.99,
        lambda P: (0.1 + 0.2) * P[0, 1] <= 0.3 * P[0, 1],
        lambda P: P[0, 1] > 0.7 or P[0, 1] ** 2 <= 0.7**2,
        lambda P: P[0, 1] <= 1 / 3 or 3 * P[0, 1] > 1,
        lambda P: len(P) < 3 or sum(int(count) / 10 for count in (P > 0.5).sum(0)) == 0.3,
    ],
)
def test_a_constant_that_python_has_rounded_gives_neither_a_witness_nor_a_proof(holds):
    search = ra.search_counterexample(holds, **SMALL)
    assert search.witness is None and search.proved_up_to != 3
    assert "rounded float" in search.unproved


@pytest.mark.filterwarnings("ignore:Bitwise inversion")
@pytest.mark.parametrize(
    "asked",
    [
        {"holds": lambda P: ~((P[0, 1] > 0.5) & (P[1, 0] > 0.5))},  # true, and as a slack below 0
        {"holds": lambda P: ~((P[0, 1] == 0) | (P[1, 0] == 0))},
        {"holds": lambda P: all(~(p > 0.999) for p in P.flat)},  # false, and as an integer always true
        {"holds": lambda P: P[0, 1] < 0.5, "premise": lambda P: bool(~(P[0, 1] > 0.5))},
    ],
)
def test_a_tilde_on_one_comparison_is_refused(asked):
    with pytest.raises(ra.InputError, match=r"test_verdicts.py:\d+ applies `~`.*write `not`"):
        ra.search_counterexample(**asked, **SMALL)


def test_a_tilde_on_an_array_means_not():
    assert ra.search_counterexample(lambda P: np.all(~((P > 0.5) & (P.T > 0.5))), **SMALL).proved_up_to == 3


def test_decimals_hold_in_a_function_that_cannot_be_followed():
    assert (
        search(lambda P: (P[0, 1] <= LIMITS[0]) == (10 * P[0, 1] <= 7) and math.log(P[0, 1] + 0.1) < 1).witness is None
    )


def test_a_witness_at_a_decimal_pastes_and_replays_under_a_condition_with_one(users, cli):
    assert cli("counterexample", "verdicts.py:below", "--format", "pytest", "--save", "w.json").exit_code == 0
    assert cli("counterexample", "verdicts.py:below", "--replay", "w.json").exit_code == 0
    found = search(lambda P: 5 * P[0, 1] != 3, "verdicts.py:at_most")
    assert found.witness.P[0, 1] == Fraction(3, 5)
    exec(report.pytest_module(search("verdicts.py:below")), pasted := {})
    pasted["test_below_fails_under_any"]()


def test_a_witness_pastes_with_an_option_that_is_no_literal():
    def is_small(P, measure):
        return measure(P.flat) < 0.9

    found = search(is_small, options={"measure": max})
    exec(report.pytest_module(found), pasted := {"holds": is_small})
    next(test for name, test in pasted.items() if name.startswith("test_"))()


@pytest.mark.parametrize(
    "holds",
    [
        lambda P: len([i for i in range(len(P)) if P[0, i] > 0.5]),
        lambda P: np.count_nonzero(P > 0.9),
        lambda P: 0,
        lambda P: True if len(P) == 2 else 2,
    ],
)
def test_a_count_is_not_a_slack(holds):
    with pytest.raises(ra.InputError, match=r"Fraction\(k\) for a slack"):
        search(holds)


def test_a_whole_number_is_a_slack_if_it_is_a_fraction_or_can_be_negative():
    assert search(lambda P: Fraction(int((P > 0.5).sum()) - len(P) + 1)).proved_up_to == 3
    assert search(lambda P: 2 - (P > 0.5).sum()).witness.n == 3


def test_an_array_of_booleans_is_no_ranker():
    with pytest.raises(ra.InputError, match=r"np\.all"):
        search(lambda P: P.sum(0) > P.max(0))


def test_a_predicate_that_ends_its_process_is_an_error(users, cli):
    assert cli("counterexample", "verdicts.py:leaves", "--expect", "found").exit_code == 2


def guarded(P):
    if not np.all(P + P.T == 1):  # the diagonal is 0
        return True
    return P[0, 1] > 0.9


def asks_a_generator(P):
    beats = P > 0.5
    return bool(np.all(beats[0, j] for j in range(len(P))))


@pytest.mark.parametrize("holds", [guarded, asks_a_generator, lambda P: True, lambda P: np.all(x > 9 for x in P.flat)])
def test_an_answer_that_never_depended_on_P_proves_nothing(holds):
    found = search(holds, max_items=5, paths=100)
    assert (found.inconclusive, found.proved_up_to) == (True, None)
    assert report.text(found).startswith("Inconclusive: the answer never depended on P")
    with pytest.raises(ra.InputError, match="never depended"):
        ra.find_counterexample(holds, **SMALL)


def forgets_its_assert(P):
    for i, j, k in permutations(range(len(P)), 3):
        if P[j, i] > 0.5 and P[k, j] > 0.5:
            _ = P[k, i] > 0.5
    return True


@pytest.mark.parametrize(
    "holds",
    [
        forgets_its_assert,
        lambda P: bool([p > 0.9 for p in P.flat]),  # a list that is not empty
        lambda P: Fraction(int((P > 0.9).sum())),  # a count
    ],
)
def test_nor_does_such_an_answer_on_several_paths(holds):
    found = search(holds)
    assert (found.inconclusive, found.proved_up_to) == (True, None)


def climbs_to_a_winner(P):
    """It would never end on a cycle."""
    beats = P.T > 0.5
    item = 0
    while beats[:, item].any():
        item = beats[:, item].argmax()
    return True


def test_a_loop_that_only_the_class_ends_is_proved():
    assert search(climbs_to_a_winner, "gln").proved_up_to == 3


def test_a_premise_does_not_hide_an_answer_that_never_depended_on_P():
    assert search(guarded, premise=lambda P: P[0, 1] > 0.5).inconclusive


def test_the_sizes_at_which_a_class_is_empty_are_named():
    found = search(lambda P: P[0, 1] > 0, lambda P: len(P) < 3, max_items=4)
    assert "untested: no case of 3, 4 items was in the class" in report.text(found)
    assert search(lambda P: P[0, 1] > 0, lambda P: len(P) < 3, min_items=3, cases=0, samples=0).inconclusive


def test_matrices_with_no_winner_are_said_to_be_left_out():
    assert "left out: matrices whose majorities cycle" in report.text(search("copeland", top=1))
    assert "cycle across" not in report.text(search("copeland", "condorcet", top=1))


@pytest.mark.parametrize("name", ["win-count", "copeland"])
def test_a_class_in_which_nothing_has_a_winner_is_inconclusive(name, cli):
    question = [name, "--under", "cyclic", "--top", 1, "--max-items", 3, "--cases", 100, "--samples", 5]
    result = cli("counterexample", *question, "--expect", "none", "--format", "json")
    document = json.loads(result.stdout)
    assert (result.exit_code, document["inconclusive"], document["proved_for_all"]) == (1, True, False)


def is_beaten_by_all(P, item):
    return all(P[item, other] > 0.5 for other in range(len(P)) if other != item)


def test_claims_about_our_algorithms_are_proved():
    assert search(lambda P: not is_beaten_by_all(P, ra.rank_centrality(P).order[0])).proved_up_to == 3
    assert search(lambda P: not is_beaten_by_all(P, ra.borda(P).order[0]), max_items=4).proved_up_to == 4


@pytest.mark.parametrize(
    "name", ["borda", "btl_ml", "copeland", "least_squares", "lsr", "rank_centrality", "ranked_pairs", "win_count"]
)
def test_an_algorithms_exact_form_agrees_with_it(name):
    function = getattr(ra, name)
    exact_form = Copy(function, name).call
    rng = np.random.default_rng(0)
    for pairs in [3, 6] * 20:
        P = ra.upper(*(Fraction(int(k), 4) for k in rng.integers(0, 5, pairs)))
        given = P * rng.integers(1, 4, P.shape).astype(object) if name in ("lsr", "win_count") else P
        real, exact = function(given), exact_form(exact_entries(given))
        assert exact.order.tolist() == real.order.tolist()
        assert real.exact is None or exact.scores.tolist() == real.exact.tolist()
    with pytest.raises(ra.InputError, match="diagonal"):
        search(lambda P: function(P + np.eye(len(P)) / 2).order[0] < 9)


def totals_by_loop(P):
    totals = np.zeros(len(P))
    for i, j in permutations(range(len(P)), 2):
        totals[j] += P[i, j] - 0.5
    return totals.sum() == 0


@pytest.mark.parametrize(
    "holds",
    [
        totals_by_loop,
        lambda P: np.allclose(P + P.T + np.eye(len(P)), 1),
        lambda P: max(Counter((P > 0.5).sum(0).tolist()).values()) == 1,
        lambda P: nx.is_directed_acyclic_graph(nx.DiGraph(P.T > 0.5)),
        lambda P: np.var(P.sum(0)) > 0,
    ],
)
def test_ordinary_names_are_followed(holds):
    assert search(holds, "sst").proved_up_to == 3


def has_no_two_wins(P):
    wins = np.zeros((3, 3))
    for pair in np.ndindex(3, 3):
        wins[pair] = (P > 0.5)[pair]
    return wins.sum(0)[2] < 2


def stores_in_a_product(P):
    wins = (P > 2) * 1.0
    wins[0, 2], wins[1, 2] = (P > 0.5)[:2, 2]
    return wins.sum(0)[2] < 2


@pytest.mark.parametrize(
    "holds",
    [
        has_no_two_wins,
        stores_in_a_product,
        lambda P: np.sum([*(P > 0.5)[:2, 2], 0.5]) < 2,
        lambda P: np.logical_and(P > 0.5, np.full((3, 3), 9.0)).sum() > 3,
    ],
)
def test_what_stands_for_an_array_of_floats_counts_as_one_does(holds):
    found = search(holds, min_items=3, input="predicate")
    assert not holds(found.witness.P)


def test_every_tournament_is_tried():
    def is_not_doubly_regular(P):
        beats = (P > 0.5).astype(int)
        return not (beats @ beats.T == 1 + 2 * np.eye(7, dtype=int)).all()

    alone = {"min_items": 7, "max_items": 7, "cases": None, "paths": 0, "samples": 0}
    assert search(is_not_doubly_regular, **alone).witness.denominator == 3
    printed = report.text(search(is_not_doubly_regular, "condorcet", **alone))
    assert "in one labelling, with chances of 2/3 (56 of 7 items)" in printed
    assert "exhausted" not in printed
    assert search(lambda P: True, **alone | {"min_items": 8, "max_items": 8}).tournaments[0].cases == 6880


def test_a_witness_in_latex_states_the_conjecture_and_the_class(users):
    latex = report.latex(search("verdicts.py:dominates", "mst"))
    assert "A winner does better against a third item." in latex
    assert "This matrix is MST" in latex
    assert "GLN" not in latex
    assert r"\emph{No chance is 4/5, which is 80\% \& more.}" in report.latex(search("verdicts.py:below"))


def test_a_witness_shows_the_scores_that_fail_and_not_a_rounding_of_them():
    witness = ra.find_counterexample("kemeny", min_items=4, max_items=4, paths=0, samples=0)
    assert witness.scores.tolist() == ra.kemeny_scores(witness.distribution.expected_wins).exact.tolist()
    assert not ra.recovers(witness.scores, witness.distribution)
