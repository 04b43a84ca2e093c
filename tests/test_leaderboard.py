"""`rank` on inputs that break ranking tools. `A-B 3:1` is three wins for A and one for B."""

import csv
import io
import json
import re
import tracemalloc
from math import log
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy.stats import binom

from rankagg.algorithms.registry import ALGORITHMS
from rankagg.errors import InputError
from rankagg.leaderboard import groups
from rankagg.leaderboard.board import rank
from rankagg.leaderboard.fit import split
from rankagg.leaderboard.majorities import Majorities
from rankagg.rankers.ranker import Ranker
from rankagg.reading.reader import read
from rankagg.report.leaderboard import group_titles


def counts(records):
    rows = [",".join(re.split("[- :]", record)) for record in records.split(", ")]
    return "\n".join(["a,b,wins_a,wins_b", *rows])


def board(records, **options):
    return rank(io.StringIO(records if "\n" in records else counts(records)), **options)


def gap(found, a, b):
    assert found[a].group == found[b].group
    return found[a].score - found[b].score


def order(found):
    return "".join(entry.item for entry in found.items)


def test_unbeaten_item():
    found = board("A-B 2:0, B-C 2:1")
    assert found.unbeaten == ("A",) and found["A"].score is None and found["A"].group == 2
    assert gap(found, "B", "C") == approx(log(2))
    assert (found.groups[1].relation, found.groups[1].beat) == ("above", {1: 2})


def test_winless_item():
    found = board("A-B 3:1, B-C 2:0")
    assert found.winless == ("C",) and found.groups[1].relation == "below"
    assert gap(found, "A", "B") == approx(log(3))


def test_unconnected_groups():
    found = board("A-B 3:1, C-D 2:1")
    assert (gap(found, "A", "B"), gap(found, "C", "D")) == approx((log(3), log(2)))
    assert [standing.relation for standing in found.groups] == ["main", "unordered"]


def test_a_chain_of_one_sided_records_is_listed_in_order():
    assert order(board("A-B 0:1, B-C 0:1")) == "CBA"


@pytest.mark.parametrize("method", ALGORITHMS)
def test_a_newcomer_neither_tops_the_board_nor_moves_the_others(method):
    records = "A-B 30:10, B-C 25:15, A-C 31:9"
    before, after = board(records, method=method), board(records + ", N-A 1:0", method=method)
    assert order(after) == "ABCN" and after["N"].rank is None
    assert [entry.score for entry in after.items[:3]] == approx([entry.score for entry in before.items])


@pytest.mark.parametrize("method", ALGORITHMS)
def test_a_perfect_record_is_no_tie(method):
    assert order(board("A-B 20:0, A-C 20:0, B-C 15:5", method=method)) == "ABC"
    assert order(board("A-B 20:0, A-C 11:9, B-C 10:10", method=method))[0] == "A"


@pytest.mark.parametrize("method", [name for name, algorithm in ALGORITHMS.items() if algorithm.needs])
def test_an_unobserved_pair_is_no_loss(method):
    assert order(board("A-B 80:20, B-C 60:40, B-D 70:30, C-D 60:40", method=method)) == "ABCD"


@pytest.mark.parametrize("method", ALGORITHMS)
def test_complete_data_reaches_the_algorithm_unchanged(method):
    wins = np.array([[0, 7, 60], [3, 0, 90], [40, 10, 0.0]])
    found = rank(wins, method=method)
    assert [found[str(k)].score for k in range(3)] == approx(Ranker(method)(wins))


@pytest.mark.parametrize("method", ["borda", "rank-centrality"])
def test_one_game_for_each_voter_is_not_certainty(method):
    text = "winner,loser,voter\nA,B,1\nB,C,2\nC,A,3\nA,D,4\nB,D,5\nD,C,6"
    found = rank(io.StringIO(text), method=method, bootstrap=200, cluster="voter")
    assert min(entry.se for entry in found.items) > 0.03


def test_the_lowest_confidence():
    assert [entry.worst_rank for entry in rank([[0, 30], [10, 0]], confidence=0.5).items] == [1, 2]


def test_degenerate_resamples_are_not_dropped():
    plain, found = board("A-B 9:9, A-C 1:1"), board("A-B 9:9, A-C 1:1", bootstrap=2000)
    assert [entry.score for entry in found.items] == approx([0, 0, 0], abs=1e-12)
    assert found["C"].se > plain["C"].se
    assert (found["C"].best_rank, found["C"].worst_rank) == (1, 3)


@pytest.mark.parametrize("prior", [0, 1])
def test_a_prior_does_not_leak(prior):
    alone, crowded = board("A-B 3:1", prior=prior), board("A-B 3:1, C-D 1:1, E-F 1:1", prior=prior)
    assert gap(alone, "A", "B") == approx(gap(crowded, "A", "B"), abs=1e-12)
    assert (gap(alone, "A", "B") < log(3) - 0.1) == bool(prior)


def test_a_prior_puts_an_unbeaten_item_on_the_scale():
    found = board("A-B 2:0, B-C 2:1", prior=1)
    assert order(found) == "ABC" and len(found.groups) == 1 and found.unbeaten == ("A",)


def test_the_fit_does_not_stop_early():
    found = board(", ".join(f"i{k}-i{k + 1} 3:1" for k in range(29)))
    assert gap(found, "i0", "i29") == approx(29 * log(3), abs=1e-9)


def test_the_fit_is_the_maximum():
    assert [entry.score for entry in board("A-B 2:1, A-C 2:1, B-C 2:1").items] == approx(
        [0.468206, 0, -0.468206], abs=1e-6
    )


@pytest.mark.parametrize("label", ["model_a", "tie"])
def test_one_label_only(label):
    found = board(f"model_a,model_b,winner\nA,B,{label}\nB,C,{label}\nC,A,{label}")
    assert [(entry.score, entry.rank) for entry in found.items] == [(approx(0, abs=1e-12), 1)] * 3


def test_kinds_of_tie():
    found = board("model_a,model_b,winner\nA,B,model_a\nA,B,tie (bothbad)\nB,C,tie")
    assert (gap(found, "A", "B"), gap(found, "B", "C")) == approx((log(3), 0))
    assert found["B"].rank == found["C"].rank == 2


@pytest.mark.parametrize(("ties", "expected"), [("half", 0.336472), ("drop", 0.693147)])
def test_ties(ties, expected):
    assert gap(board("a,b,wins_a,wins_b,ties\nA,B,2,1,3", ties=ties), "A", "B") == approx(expected, abs=1e-6)


def test_fractions_and_weights():
    assert gap(board("A-B 0.8:0.2"), "A", "B") == approx(log(4))
    assert board("winner,loser,weight\nA,B,3\nB,A,1").items == board("winner,loser\nA,B\nA,B\nA,B\nB,A").items


def test_standard_errors_are_centred():
    found = board("A-B 30:10, B-C 3:1")
    assert [entry.se for entry in found.items] == approx([0.455420, 0.403687, 0.779363], abs=1e-6)
    # The gap's own error, 0.365148, separates A from B. Those of the two scores would not.
    assert (found["A"].worst_rank, found["B"].best_rank) == (2, 2)
    assert [entry.tier for entry in found.items] == [1, 2, 2]


@pytest.mark.parametrize("bootstrap", [0, 2000])
def test_pairs_from_one_ballot_are_one_unit(bootstrap):
    ballots = board("A>B>C\nA>B>C\nC>B>A", bootstrap=bootstrap)
    pairs = board("A-B 2:1, A-C 2:1, B-C 2:1", bootstrap=bootstrap)
    assert ballots["A"].score == approx(pairs["A"].score)
    assert ballots["A"].se > 1.5 * pairs["A"].se and "3 rankings" in ballots.notes[0]


@pytest.mark.parametrize("bootstrap", [0, 2000])
def test_a_voter_who_repeats_a_vote_adds_no_certainty(bootstrap):
    text = "winner,loser,voter\n" + "".join(f"{'AB'[k % 2]},{'BA'[k % 2]},{k}\n" * 25 for k in range(100))
    assert board(text, cluster="voter", bootstrap=bootstrap)["A"].se == approx(0.1, rel=0.1)
    assert board(text, cluster="", bootstrap=bootstrap)["A"].se == approx(0.02, rel=0.1)


def test_the_bootstrap_keeps_a_tie_whole():
    assert board("a,b,wins_a,wins_b,ties\nA,B,500,500,3000", bootstrap=2000)["A"].se == approx(4000**-0.5 / 2, rel=0.1)


def test_rank_names_a_record_against_its_order():
    (found,) = board("A-B 654:469, A-C 3000:2000, B-C 4500:500").contradictions
    assert (found.above, found.below, found.below_wins) == ("B", "A", 654)
    assert found.p_value == approx(6 * binom.sf(653, 1123, 0.5))


def test_the_quick_screen_loses_no_record():
    majorities = Majorities.of(read(np.random.default_rng().integers(1, 40, (30, 30))), [])
    for level in (0.001, 0.05, 0.5):
        exact = np.flatnonzero(majorities.adjusted(majorities.p(), 2) <= level)
        assert len(exact) and set(exact) <= set(majorities.promising(np.arange(len(majorities.wins)), level))


def test_ten_thousand_items_need_no_square_matrix():
    rng = np.random.default_rng()
    theta, (a, b) = rng.normal(size=10_000), rng.integers(10_000, size=(2, 300_000))
    won = rng.logistic(size=len(a)) < theta[a] - theta[b]
    frame = pl.DataFrame({"winner": np.where(won, a, b), "loser": np.where(won, b, a)})
    tracemalloc.start()
    found = rank(frame)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10_000**2 and "rank ranges are left out" in found.notes[0] and found.items[-1].best_rank is None
    errors = [(entry.score - theta[int(entry.item)]) / entry.se for entry in found.items if entry.se]
    assert np.std(errors) == approx(1, abs=0.1)
    with pytest.raises(InputError, match="at most 2,000 items"):
        rank(frame, method="borda")
    with pytest.raises(InputError, match="bootstrap= is limited"):
        rank(frame, bootstrap=10**5)


@pytest.mark.parametrize(
    "options",
    [
        {"method": "elo"},
        {"ties": "win"},
        {"prior": -1},
        {"prior": "yes"},
        {"prior": "auto", "method": "borda"},
        {"prior": float("nan")},
        {"prior": 1, "method": "borda"},
        {"bootstrap": 3},
        {"bootstrap": 100, "method": "kemeny"},
        {"confidence": 95},
        {"cluster": "judge"},
        {"side": "home"},
        {"scale": "glicko"},
    ],
)
def test_bad_options(options):
    with pytest.raises(InputError, match=next(iter(options)) + "|judge"):
        board("A-B 3:1", **options)


def test_the_example_runs_from_any_folder(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shown = cli("rank", "--example").stdout
    assert "Birch is ranked above Alder" in shown and "Unbeaten: Ginkgo" in shown and "'wins_a'" in shown
    assert cli("rank").exit_code == cli("rank", "nowhere.csv").exit_code == 2


def test_json_from_standard_input(cli):
    items = json.loads(cli("rank", "-", "--format", "json", stdin=counts("A-B 3:1, B-C 2:0")).stdout)["items"]
    assert [[entry[key] for key in ("item", "score", "rank", "group")] for entry in items] == [
        ["A", approx(log(3) / 2), 1, 1],
        ["B", approx(-log(3) / 2), 2, 1],
        ["C", None, None, 2],
    ]


def test_names_stay_text(cli, tmp_path):
    names = ["=1+1", "@x", "$a_b^$", "[red]<b>", "\x1b[2Jz", 'q"uote']
    rows = json.dumps([{"winner": a, "loser": b} for a in names for b in names if a != b])
    shown = cli("rank", "-", "--plot", tmp_path / "board.svg", stdin=rows).stdout
    assert "\x1b" not in shown and all(name in shown for name in names[:4])
    assert set(names[:4]) <= set(ElementTree.parse(tmp_path / "board.svg").getroot().itertext())
    written = {
        row["item"] for row in csv.DictReader(io.StringIO(cli("rank", "-", "--format", "csv", stdin=rows).stdout))
    }
    assert written == {"'=1+1", "'@x", "$a_b^$", "[red]<b>", "\\x1b[2Jz", 'q"uote'}


@pytest.mark.parametrize("prior", [0, 1])
def test_the_fit_in_chunks_is_the_same_fit(monkeypatch, prior):
    data = read(np.random.default_rng(0).integers(0, 9, (40, 40)) * np.geomspace(1, 1000, 40)[:, None])
    [whole] = split(data, np.zeros(data.n, int), "half", prior)
    expected = whole.theta
    monkeypatch.setattr("rankagg.algorithms.likelihood.MANY_PAIRS", 0)
    monkeypatch.setattr("rankagg.algorithms.likelihood.CHUNK", 100)
    [chunked] = split(data, np.zeros(data.n, int), "half", prior)
    assert chunked.theta == approx(expected)


def test_long_rankings_take_a_few_numbers_for_each_pair(monkeypatch):
    monkeypatch.setattr("rankagg.algorithms.likelihood.MANY_PAIRS", 0)
    monkeypatch.setattr("rankagg.leaderboard.scoring.MAX_RECORDS", 0)
    rankings = np.random.default_rng(0).random((3, 1500)).argsort().tolist()
    rank([[0, 1, 2], [2, 1, 0]], rankings=True)  # so that no import is measured
    tracemalloc.start()
    rank(rankings, rankings=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak / (1500 * 1499 / 2) < 72  # bytes; at 5,000 items, that is 900 MB


def test_many_groups_list_only_some_of_those_that_they_beat(monkeypatch):
    ranking = [[f"{k:02}" for k in range(30)]]
    whole = rank(ranking, rankings=True)
    monkeypatch.setattr(groups, "MAX_LISTED", 60)
    monkeypatch.setattr(groups, "MANY_PAIRS", 100)
    cut = rank(ranking, rankings=True)
    assert whole.groups[0].beat == dict.fromkeys(range(2, 31), 1)
    assert cut.groups[0].beat == {2: 1, 3: 1, 4: 1}
    assert group_titles(cut) == group_titles(whole)
    assert "won 27 games against 03, 04, 05 and 24 more; lost 2 games against group 1, 01" in group_titles(cut)[3]
