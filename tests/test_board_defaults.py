"""Small made-up files that are read rightly and are easy to judge wrongly, and the options that undo each default."""

import io
import json
from math import log
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from pytest import approx

from rankagg.errors import InputError
from rankagg.leaderboard.board import rank
from rankagg.leaderboard.diagnosis import diagnose
from rankagg.planning.next_pairs import plan_next
from rankagg.reading.reader import read

CASES = Path(__file__).parent / "data" / "cases"
FIRST_SLOT = CASES / "first-slot.csv"


def names(board):
    return [entry.item for entry in board.items]


def tiers(board):
    return max(entry.tier or 1 for entry in board.items)


@pytest.mark.parametrize("name", ["first-slot", "tripled", "many-ties", "swiss-coin-flips"])
def test_data_that_was_read_is_judged_like_its_file(name):
    assert rank(read(CASES / f"{name}.csv")) == rank(CASES / f"{name}.csv")


def test_the_first_slot(cli):
    found = json.loads(cli("rank", FIRST_SLOT, "--side", "fit", "--format", "json").stdout)
    assert found["side"] == approx({"advantage": 0.802, "se": 0.065}, abs=5e-4)
    scores = {entry["item"]: entry["score"] for entry in found["items"]}
    assert scores == approx({"Old": 0.199, "New": -0.051, "Base": -0.147}, abs=5e-4)
    assert found["contradictions"] == []
    side = rank(FIRST_SLOT).side
    assert side.advantage == approx(0.802, abs=side.se / 4)
    assert f"gains {side.advantage:.3f} ± {side.se:.3f}" in cli("rank", FIRST_SLOT).stdout
    plain = rank(FIRST_SLOT, side="none")
    assert (plain.side, names(plain)[0]) == (None, "New")


@pytest.mark.parametrize(
    "options", [{"method": "borda"}, {"method": "kemeny"}, {"bootstrap": 50}, {"prior": 1}, {"prior": "auto"}]
)
def test_every_way_to_rank_allows_for_the_side(options):
    assert names(rank(FIRST_SLOT, **options))[0] == "Old"


def test_diagnose_and_plan_use_the_fit_with_the_side():
    found = diagnose(FIRST_SLOT)
    assert found.leaderboard.items == rank(FIRST_SLOT).items
    assert {opinion.first for opinion in found.algorithms.values()} == {("Old",)}
    assert found.conditions["btl"].verdict == "not rejected"
    assert plan_next(FIRST_SLOT, top=1, trials=100).items[0] == "Old"
    assert plan_next(FIRST_SLOT, top=1, trials=100, side="none").items[0] == "New"


@pytest.mark.parametrize(
    "text",
    [
        "a,b,wins_a,wins_b\nX,Y,300,1\nY,X,200,2",
        "a,b,wins_a,wins_b\nX,Y,70,30\nY,Z,70,30\nZ,X,70,30",
        "winner,loser,count\nX,Y,300\nY,X,200",
        "home,away,home_wins,away_wins,neutral\nX,Y,70,30,TRUE\nY,X,70,30,TRUE",
    ],
)
def test_what_is_no_side(text):
    assert rank(io.StringIO(text)).side is None


def test_neutral_venues_do_not_dilute_the_advantage():
    text = "home,away,home_wins,away_wins,neutral\nX,Y,75,25,FALSE\nY,X,75,25,FALSE\nX,Y,500,500,TRUE"
    assert rank(io.StringIO(text), side="fit").side.advantage == approx(log(3))


@pytest.mark.parametrize("text", ["winner,loser\nX,Y\nY,X", "a,b,wins_a,wins_b\nX,Y,3,1", "a,b,winner\nX,Y,a\nY,X,a"])
def test_a_side_that_cannot_be_fitted_is_refused(text):
    with pytest.raises(InputError, match="side"):
        rank(io.StringIO(text), side="fit")


def test_questions_are_clusters(cli):
    path = CASES / "tripled.csv"
    assert (tiers(rank(path)), rank(path).clusters) == (1, ("question_id",))
    assert tiers(rank(path, cluster="")) == tiers(rank(read(path), cluster="")) == 2
    for command in (["rank"], ["diagnose"], ["plan", "--trials", 100]):
        assert "100 'question_id' values" in " ".join(cli(*command, path).stdout.split())
    assert plan_next(path, trials=100).risk_now > 0.05 > plan_next(path, trials=100, cluster="").risk_now


def test_a_row_with_no_judge_stands_alone():
    text = "winner,loser,judge\n" + "".join(f"A,B,{k}\nB,A,{k}\n" for k in range(10)) + "A,B,\nB,A,"
    assert len(read(io.StringIO(text)).clusters[0].counts) == 12


def test_ties_vary_less_than_wins():
    board = rank(CASES / "many-ties.csv")
    assert tiers(board) == 2
    assert board["X"].score / board["X"].se == approx(4.2, abs=0.1)
    assert rank(io.StringIO("a,b,winner\nX,Y,tie"))["X"].se == approx(1)


def test_an_item_comes_before_those_that_it_stands_above(cli):
    path = CASES / "unbeaten-below.csv"
    assert names(rank(path)) == ["Boss", "Mid1", "Mid2", "Low"]
    assert cli("rank", path, "--format", "csv").stdout.splitlines()[1].startswith('"Boss"')
    said = cli("plan", path, "--target", "winner", "--trials", 100).stdout
    assert "winner" not in said.partition("Outside")[2] and "Boss may be better" in said


def test_groups_below_the_main_one_keep_their_order():
    text = "a,b,wins_a,wins_b\nA,B,5,5\nB,C,5,5\nC,Solo,9,0\nSolo,X,9,0\nX,Y,3,1"
    assert names(rank(io.StringIO(text)))[3:] == ["Solo", "X", "Y"]


def test_one_voter_cannot_put_a_newcomer_first():
    text = "winner,loser,voter\n" + "".join(f"A,B,{k}\nB,A,{k}\n" for k in range(10)) + "N,A,0\n" * 30
    assert names(rank(io.StringIO(text)))[-1] == names(rank(io.StringIO(text), cluster=""))[0] == "N"


def test_three_judges_who_never_waver_put_a_newcomer_first():
    rows = [f"{pair},{judge},{count}" for judge in "xyz" for pair, count in (("A,B", 60), ("B,A", 40), ("N,A", 200))]
    assert names(rank(io.StringIO("\n".join(["winner,loser,judge,count", *rows]))))[0] == "N"


def steady_order(*more):
    """A beats B beats C, by margins that Bradley-Terry cannot fit, and no pair ever changes slots."""
    records = [("A", "B", 700, 300), ("B", "C", 700, 300), ("A", "C", 620, 380), *more]
    rows = [f"{a},{b},{winner}" for a, b, won, lost in records for winner in [a] * won + [b] * lost]
    return "\n".join(["first,second,winner", *rows])


@pytest.mark.parametrize("more", [[], [("B", "A", 0, 1)]])
def test_a_side_that_no_swap_bears_out_cannot_reverse_the_order(more):
    text = steady_order(*more)
    board = rank(io.StringIO(text))
    assert all(board[item].best_rank <= place <= board[item].worst_rank for place, item in enumerate("ABC", 1))
    assert "both ways round" in board.notes[0]
    assert "both ways round" in diagnose(io.StringIO(text)).advice


def test_nor_can_it_settle_a_plan():
    with pytest.raises(InputError, match="first slot"):
        plan_next(io.StringIO(steady_order() + 3 * steady_order().removeprefix("first,second,winner")), top=1, trials=0)


def test_a_side_that_swaps_bear_out_can():
    board = rank(io.StringIO(steady_order(("B", "A", 165, 35), ("C", "B", 165, 35), ("C", "A", 174, 26))))
    assert [(entry.item, entry.tier) for entry in board.items] == [("C", 1), ("B", 2), ("A", 3)]


def test_a_strong_slot_and_a_few_swaps_do_not_part_equals():
    text = "a,b,wins_a,wins_b\nX,Y,880,120\nY,X,7,1"
    assert tiers(rank(io.StringIO(text))) == 1


def test_a_light_bridge_between_heavy_pairs():
    board = rank(CASES / "bridge.csv")
    assert board["B"].score - board["C"].score == approx(log(3), abs=1e-6)


def test_a_long_chain_has_true_errors():
    n = 20_000
    board = rank(pl.DataFrame({"a": range(n - 1), "b": range(1, n), "wins_a": 2, "wins_b": 1}))
    assert board.items[0].score - board.items[-1].score == approx((n - 1) * log(2))
    k = np.arange(n)
    cubes = sum(m * (m + 1) * (2 * m + 1) / 6 for m in (k, n - 1 - k))
    assert [entry.se for entry in board.items] == approx(np.sqrt(1.5 * cubes) / n, rel=0.1)


def test_elo_and_anchor(cli):
    wins = [[0, 100], [10, 0]]
    assert [entry.score for entry in rank(wins, scale="elo").items] == approx([1200, 800])
    board = rank(wins, scale="elo", anchor="1")
    assert [(entry.score, entry.se) for entry in board.items] == [
        approx((1400, 400 / log(10) * (1 / 100 + 1 / 10) ** 0.5)),
        (1000, 0),
    ]
    assert "with Base at 0" in cli("rank", FIRST_SLOT, "--anchor", "Base").stdout
    for options in (["--anchor", "Nobody"], ["--scale", "elo", "--method", "borda"]):
        assert cli("rank", FIRST_SLOT, *options).exit_code == 2
    assert "no finite score" in cli("rank", CASES / "unbeaten-below.csv", "--anchor", "Boss").stderr


def test_settled_asks_more_of_those_who_may_look_again():
    def settled(lead, **options):
        return plan_next([[0, 500 + lead / 2], [500 - lead / 2, 0]], margin=0, trials=100, **options).settled

    boundary = (1200 * log(1200 / (200 * 0.05**2))) ** 0.5
    assert [settled(boundary - 1), settled(boundary + 1), settled(60, once=True)] == [False, True, True]


def test_the_size_of_a_misfit():
    found = diagnose(10_000 * np.array([[0, 6, 4], [4, 0, 6], [6, 4, 0]]))
    assert found.conditions["btl"].misfit == approx(0.1, abs=1e-3) and "about 10 points" in found.advice


def test_a_method_is_backed_only_with_the_pairs_that_it_needs():
    found = diagnose([[0, 60, 0, 50], [40, 0, 50, 0], [0, 50, 0, 40], [50, 0, 60, 0]])
    assert [name for name, opinion in found.algorithms.items() if opinion.status == "backed"] == ["bradley-terry"]
    assert "33% of the pairs" in found.advice


@pytest.mark.parametrize("command", [("plan", "--weights", "1,2", "--algorithm"), ("rank", "--example", "--method")])
def test_an_exception_in_a_ranker_is_one_error(cli, tmp_path, command):
    (tmp_path / "mine.py").write_text(
        "from dataclasses import replace\n"
        "from rankagg.algorithms.borda import BORDA\n"
        "def broken(p_hat):\n    raise KeyError('oops')\n"
        "MINE = replace(BORDA, name='mine', function=broken)\n"
    )
    done = cli(*command, f"{tmp_path / 'mine.py'}:MINE")
    assert done.exit_code == 2 and "raised KeyError: 'oops'" in done.stderr


def votes(rng, theta, m, *, extra=0, **columns):
    """m games between random items. `extra` is added to the log-odds, and may be a function of the two items."""
    a = rng.integers(len(theta), size=m)
    b = (a + rng.integers(1, len(theta), size=m)) % len(theta)
    won = rng.logistic(size=m) < theta[a] - theta[b] + (extra(a, b) if callable(extra) else extra)
    return pl.DataFrame({"model_a": a, "model_b": b, "winner": np.where(won, "model_a", "model_b")} | columns)


def tastes(rng, cluster, n, spread):
    effects = rng.normal(0, spread, (cluster.max() + 1, n))
    return lambda a, b: effects[cluster, a] - effects[cluster, b]


def numbers(board):
    return np.array([[e.score, e.se, e.low, e.high, e.best_rank, e.worst_rank, e.tier] for e in board.items], float)


def test_fixed_slots(cli):
    rows = [(a, b, side, count) for b in range(6) for a in range(b) for side, count in (("a", 120), ("b", 80))]
    frame = pl.DataFrame(rows, ["a", "b", "winner", "count"], orient="row")
    board = rank(frame)
    assert (tiers(board), board.side.advantage) == (1, approx(0.4, abs=0.01))
    assert {entry.rank for entry in rank(frame, side="fit").items} == {1}
    assert tiers(rank(frame, side="none")) > 1
    assert "--side none" in " ".join(
        cli("rank", "-", stdin=frame.write_csv()).stdout.partition("rank range")[0].split()
    )


def test_a_slot_that_cannot_be_told_from_an_item_is_named_above_the_table(cli):
    text = "a,b,winner,count\nX,Y,a,60\nX,Y,b,40\nX,Z,a,70\nX,Z,b,30"
    board = rank(io.StringIO(text))
    assert board.side is None and board.items == rank(io.StringIO(text), side="none").items
    assert "includes any advantage" in " ".join(cli("rank", "-", stdin=text).stdout.partition("rank range")[0].split())


def test_counts_have_sides_only_if_their_columns_say_so():
    rows = "\nX,Y,60,40\nY,Z,60,40\nX,Z,60,40"
    assert rank(io.StringIO("a,b,wins_a,wins_b" + rows)).side is None
    assert rank(io.StringIO("home,away,home_wins,away_wins" + rows)).side.advantage > 0


def test_a_plain_table_of_two_items_is_separated():
    board = rank(io.StringIO("a,b,wins_a,wins_b\nX,Y,600,400"))
    assert (tiers(board), board.notes) == (2, ())
    assert board["X"].high - board["X"].low == approx(1.96 * (1 / 600 + 1 / 400) ** 0.5, rel=0.1)


def test_swiss_rounds_in_any_order():
    frame = pl.read_csv(CASES / "swiss-coin-flips.csv")
    board = rank(frame.sort("winner"))
    assert (board.paired_by_results, tiers(board)) == (True, 1)
    assert board.items == rank(frame).items


def test_the_order_of_the_rows_changes_nothing():
    rng = np.random.default_rng()
    judge, prompt, length = rng.integers([[4], [60], [900]], size=(3, 1500))
    frame = votes(rng, np.arange(6) / 3, 1500, extra=0.3, judge=judge, prompt=prompt, length=length, usual=450)
    boards = [rank(rows, covariates=[("length", "usual")]) for rows in (frame, frame.sort("winner", "length"))]
    assert numbers(boards[0]) == approx(numbers(boards[1]))


def test_nor_does_it_change_what_is_drawn_for_rows_with_no_judge(monkeypatch):
    rng = np.random.default_rng()
    judge = [f"judge {k}" if k < 20 else "" for k in rng.integers(40, size=600)]
    frame = votes(rng, np.arange(6) / 3, 600, extra=0.3, judge=judge)
    one, other = frame, frame.sort("winner", "model_b")
    assert diagnose(one).conditions["btl"].p_value == approx(diagnose(other).conditions["btl"].p_value)
    assert numbers(rank(one, bootstrap=50)) == approx(numbers(rank(other, bootstrap=50)))
    monkeypatch.setattr("rankagg.leaderboard.fit.MAX_DENSE", 1)
    assert numbers(rank(one)) == approx(numbers(rank(other)), nan_ok=True)


def test_the_prior_on_a_side_does_not_narrow_the_errors():
    """Only the loop of three pairs tells of the side here, so a prior that was taken for evidence would halve them."""
    text = "home,away,home_wins,away_wins\nX,Y,9,6\nY,Z,9,6\nX,Z,10,5"
    default, no_prior = rank(io.StringIO(text)), rank(io.StringIO(text), side="fit")
    assert abs(default.side.advantage) < abs(no_prior.side.advantage)
    assert default.side.se == approx(no_prior.side.se, rel=0.1)
    assert default["X"].se == approx(no_prior["X"].se, rel=0.1)


def test_two_judges_who_disagree_settle_nothing():
    text = "a,b,wins_a,wins_b,judge\nX,Y,8000,2000,one\nX,Y,3000,7000,two"
    assert (tiers(rank(io.StringIO(text))), tiers(rank(io.StringIO(text), cluster=""))) == (1, 2)


def test_two_judges_who_agree_still_tell():
    assert tiers(rank(io.StringIO("a,b,wins_a,wins_b,judge\nX,Y,9000,1000,one\nX,Y,9010,990,two"))) == 2


def test_columns_of_clusters_add():
    rng = np.random.default_rng()
    judge, prompt = rng.integers([[12], [15]], size=(2, 3000))
    by_judge, by_prompt = tastes(rng, judge, 4, 0.5), tastes(rng, prompt, 4, 0.5)
    frame = votes(
        rng, np.zeros(4), 3000, extra=lambda *pair: by_judge(*pair) + by_prompt(*pair), judge=judge, prompt=prompt
    )
    both, *singles, plain = (rank(frame, side="none", cluster=own)["0"].se for own in (None, "judge", "prompt", ""))
    assert both**2 == approx(singles[0] ** 2 + singles[1] ** 2 - plain**2) and min(singles) > plain
    assert rank(frame.with_columns(judge_name="judge")).items == rank(frame).items


@pytest.mark.parametrize(
    "noun", ["example_id", "sample", "student", "subject", "session_id", "conversation_id", "game", "match"]
)
def test_names_of_clusters(noun):
    frame = votes(np.random.default_rng(), np.zeros(3), 60, **{noun: np.arange(60) // 3})
    assert rank(frame).clusters == (noun,)
    assert rank(frame.with_columns(pl.int_range(60).alias(noun))).clusters == ()


def test_rankings_by_one_judge_are_one_cluster():
    rows = [(judge, *order) for judge, order in enumerate(["ABC", "ABC", "CBA", "ACB", "BCA"]) for _ in range(100)]
    frame = pl.DataFrame(rows, ["judge", "rank 1", "rank 2", "rank 3"], orient="row")
    assert (rank(frame).clusters, tiers(rank(frame))) == (("judge",), 1)
    assert tiers(rank(frame, cluster="")) > 1


def test_many_clusters_that_differ_on_two_items_only():
    won = np.repeat([20, 80], 100)
    rows = [(k, a, b, won[k] if (a, b) == (0, 1) else 50) for k in range(200) for b in range(8) for a in range(b)]
    frame = pl.DataFrame(rows, ["judge", "a", "b", "wins_a"], orient="row").with_columns(wins_b=100 - pl.col("wins_a"))
    board = rank(frame, side="none")
    assert board["0"].se >= 30 / (8 * 25) / 200**0.5  # the spread of a judge's total, over its information


@pytest.mark.parametrize("prior", [0, 1, "auto"])
def test_large_groups_have_the_same_errors(monkeypatch, prior):
    rng = np.random.default_rng()
    judge = rng.integers(5, size=2000)
    frame = votes(rng, np.zeros(6), 2000, extra=tastes(rng, judge, 6, 0.5), judge=judge)
    exact = rank(frame, prior=prior)
    monkeypatch.setattr("rankagg.leaderboard.fit.MAX_DENSE", 1)
    large = rank(frame, prior=prior)
    assert numbers(large)[:, 1] == approx(numbers(exact)[:, 1], rel=0.1) and large.items[0].tier is None


@pytest.fixture
def lengths():
    """Equal items. Item 0 gives the longest answers, and judges like long answers and the first slot."""
    rng = np.random.default_rng()
    size = rng.normal(1000, 200, (2, 4000))

    def advantage(a, b):
        size[:] += 400 * (np.array([a, b]) == 0)
        return 0.2 + 0.002 * (size[0] - size[1])

    frame = votes(rng, np.zeros(4), 4000, extra=advantage, lists_a=rng.poisson(2, 4000), lists_b=rng.poisson(2, 4000))
    return frame.with_columns(length_a=size[0], length_b=size[1])


COVARIATES = [("length_a", "length_b"), ("lists_a", "lists_b")]


@pytest.mark.parametrize(("side", "covariates"), [("fit", COVARIATES), ("none", COVARIATES), ("fit", [])])
def test_effects_and_errors_are_those_of_statsmodels(lengths, side, covariates):
    logit = pytest.importorskip("statsmodels.discrete.discrete_model").Logit
    board = rank(lengths, side=side, covariates=covariates, anchor="0")
    x = [(lengths["model_a"] == k).cast(float) - (lengths["model_b"] == k).cast(float) for k in (1, 2, 3)]
    x += [np.ones(len(lengths))] * (side == "fit") + [lengths[a] - lengths[b] for a, b in covariates]
    theirs = logit((lengths["winner"] == "model_a").to_numpy(), np.column_stack(x)).fit(disp=False)
    ours = [(board[item].score, board[item].se) for item in "123"]
    ours += [(board.side.advantage, board.side.se)] if board.side else []
    ours += [(own.effect, own.se) for own in board.covariates]
    assert np.array(ours) == approx(np.column_stack([theirs.params, theirs.bse]), rel=1e-6)


def test_a_long_answer_is_not_credited_to_its_model(cli, lengths):
    assert rank(lengths)["0"].score > 0.35
    options = ["-", "--covariate", "length_a,length_b", "--covariate", "lists_a,lists_b", "--format", "json"]
    found = json.loads(cli("rank", *options, stdin=lengths.write_csv()).stdout)
    assert max(abs(entry["score"]) for entry in found["items"]) < 0.3
    assert [(own["columns"], own["effect"]) for own in found["covariates"]] == [
        (["length_a", "length_b"], approx(0.002, abs=8e-4)),
        (["lists_a", "lists_b"], approx(0, abs=0.1)),
    ]
    assert json.loads(cli("diagnose", *options, stdin=lengths.write_csv()).stdout)["leaderboard"] == found
    assert plan_next(lengths, top=1, trials=0).settled
    assert not plan_next(lengths, top=1, delta=1e-4, covariates=COVARIATES, trials=0).settled


@pytest.mark.parametrize(
    ("pair", "said"),
    [
        (("length_a", "length_a"), "no finite effect"),
        (("model_a", "model_b"), "no finite effect"),
        (("won", "lost"), "no finite effect"),
        (("length_a", "winner"), "not a finite number"),
        (("length_a", "width"), "width"),
        (("length_a",), "two columns"),
    ],
)
def test_a_covariate_that_cannot_be_fitted_is_refused(lengths, pair, said):
    frame = lengths.with_columns(won=(pl.col("winner") == "model_a").cast(int), lost=0.5)
    with pytest.raises(InputError, match=said):
        rank(frame, covariates=[pair])


def test_an_estimated_prior_scores_sparse_data_on_one_scale(cli):
    rng = np.random.default_rng()
    theta = rng.normal(size=400)
    frame = votes(rng, theta, 1200)
    assert "--prior auto" in " ".join(cli("rank", "-", stdin=frame.write_csv()).stdout.split())
    board = rank(frame, prior="auto")
    truth = theta[[int(entry.item) for entry in board.items]]
    score, se, *_ = numbers(board).T
    assert len(board.groups) == 1 and board.spread == approx(1, abs=0.45)
    assert np.std((score - truth) / se) == approx(1, abs=0.4)
    assert json.loads(cli("rank", "--example", "--prior", "auto", "--format", "json").stdout)["prior"] == "auto"
