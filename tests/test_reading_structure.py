"""Totals, counts, mirror images, notes and ratings are told by their structure, and a refusal's options work."""

import io
import json
import random
import re
import shlex

import pandas as pd
import pytest

from rankagg.errors import InputError
from rankagg.reading.reader import read

WINS = [[0, 3, 2], [1, 0, 4], [1, 2, 0]]


def parsed(text, **options):
    return read(io.StringIO(text.replace(" / ", "\n") + "\n"), **options)


@pytest.mark.parametrize(
    "text",
    [
        ";A;B;C;Gesamt / A;;3;2;5 / B;1;;4;5 / C;1;2;;3 / Gesamt;2;5;6;13",
        ",A,B,C,Wins / A,-,3,2,5 / B,1,-,4,5 / C,1,2,-,3 / Losses,2,5,6,",
        ",Tous,A,B,C / Tous,13,2,5,6 / A,5,,3,2 / B,5,1,,4 / C,3,1,2,",
        "Player,A,B,C,Total / A,x,3,2,5 / B,1,x,4,5 / C,1,2,x,3",
        "Wins and losses / ,A,B,C / A,0,3,2 / B,1,0,4 / C,1,2,0",
        "loser/winner,A,B,C / A,0,1,1 / B,3,0,2 / C,2,4,0",
        "The row beats the column / ,A,B,C / A,0,3,2 / B,1,0,4 / C,1,2,0",
        "player,opponent,won,lost / A,B,3,1 / B,A,1,3 / A,C,2,1 / C,A,1,2 / B,C,4,2 / C,B,2,4",
        "Team,Opponent,W,D,L,Games / A,B,3,0,1,4 / A,C,2,0,1,3 / B,C,4,0,2,6",
        "#,essay_chosen,essay_not_chosen,Number of votes / 1,A,B,3 / 2,A,C,2 / 3,B,A,1 / 4,B,C,4 / 5,C,A,1 / 6,C,B,2",
    ],
)
def test_the_same_wins(text):
    data = parsed(text)
    assert (data.items, data.matrix().tolist()) == (("A", "B", "C"), WINS)


def test_three_items_that_only_happen_to_add_up():
    assert parsed(",A,B,C / A,,1,1 / B,1,,1 / C,1,1,").total == 6
    assert parsed("A,B,C / 1,2,3 / 2,1,3", rankings=True).n == 3


def test_a_log_of_games_counts_each_once_though_an_opponent_keeps_none():
    data = parsed("team,opponent,pts,opp_pts / A,B,9,7 / B,A,7,9 / A,C,1,2")
    assert data.matrix().tolist() == [[0, 1, 0], [0, 0, 0], [1, 0, 0]]


def test_a_row_of_headings_above_the_header():
    assert parsed("Pair,,Vote / model_a,model_b,winner / A,B,model_a / A,B,model_b").total == 2


def test_scores_are_named_after_the_given_items():
    assert parsed("p,q,q_score,p_score / A,B,0,1", items="p,q").matrix().tolist() == [[0, 1], [0, 0]]


@pytest.mark.parametrize("text", ["away,x,home,y / A,1,B,2", "home,away,y,x / B,A,2,1"])
def test_scores_are_not_paired_with_items_that_stand_the_other_way_round(text):
    with pytest.raises(InputError, match=r"'x' may belong to either item.*items=\"away,home\""):
        parsed(text, scores="x,y")
    for options in ({"items": "away,home", "scores": "x,y"}, {"scores": "y,x"}):
        assert parsed(text, **options).matrix().tolist() == [[0, 0], [1, 0]]


def test_scores_whose_names_give_their_sides_may_stand_anywhere():
    data = parsed("home,away,away_runs,home_runs / B,A,1,2", scores="home_runs,away_runs")
    assert data.matrix().tolist() == [[0, 0], [1, 0]]


def test_home_and_away_are_other_games():
    assert parsed("home,away,result / A,B,H / B,A,A / A,C,H / C,A,A / B,C,H / C,B,A").total == 6


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (",A,B,C,Moyenne / A,,3,2,2.5 / B,1,,4,2.5 / C,1,2,,1.5 / Moyenne,1,2.5,3,2.2", "row 5: .* sum up"),
        ("lost to,A,B / A,0,1 / B,3,0", "the column may beat the row"),
        ("How often the column was preferred to the row / ,A,B / A,0,1 / B,3,0", "the column may beat the row"),
        (",A,B,C,D / A,,1,2,3 / B,1,,2,3 / C,2,1,,3 / D,1,3,2,", "each row may be a ranking"),
        ("winner,loser,n / A,B,3 / A,C,2 / A,Suma,5 / B,A,1 / B,C,4 / B,Suma,5", "row 4.*'Suma' adds up"),
        ("a,b,wins_a,wins_b / A,B,3,1 / A,C,2,1 / B,C,4,2 / Alle,Spiele,9,4", "row 5.*'Alle' adds up"),
        ("N,winner,loser / 1,A,B / 2,A,C / 3,B,C", "'N' seems to hold no counts"),
        ("winner,loser,result / A,B,1-0 / A,C,remis", "row 3.*'remis' may or may not be a win"),
        ("winner,loser,score / A,B,21-10 / A,C,10-10", "row 3.*'10-10' seems to mark a tie"),
        ("winner,loser / A,B / B,A / Last updated,2024-05-01", "row 4: 'Last updated'"),
        ("winner,loser / A,B / B,A / A,C / , / Checked,Jo / Approved,Jo", "row 6: 'Checked'"),
        ("winner,loser / A,B / B,A / Champion:,A", "row 4: 'Champion:'"),
        ("Verlierer/Sieger,A,B / A,0,1 / B,3,0", "the column may beat the row"),
        ("winner,loser,count / A,B,3 / A,C,2 / B,A,1 / Gesamt,Gesamt,6", "row 5: 'Gesamt' seems to start a total"),
        ("home,away,home_wins,away_wins / A,B,3,1 / B,A,1,3", "again from the other side"),
        ("Rank 1 (worst),Rank 2 / A,B / B,A", "seems to be last"),
        ("Rank,Model,Licence,x,y / 1,A,MIT,9,5 / 1,B,GPL,6,6 / 3,C,MIT,5,5 / 4,D,GPL,5,4", "has one ranking"),
        ("1st,2nd,Least liked / A,B,C / C,A,B", "'Least liked' may be a further place"),
        ("Share,1st,2nd / 80%,A,B / 20%,B,A", "'Share' may hold counts"),
        ("#,1st,2nd / 20,A,B / 1,B,A / 2,C,A", "'#' may hold counts"),
        ("year,winner,loser,Anzahl / 22,A,B,3 / 22,B,A,1 / 23,A,B,2 / 23,B,A,4", "'Anzahl' may hold counts"),
        ("home,away,home_score,away_score,status / A,B,2,1,played / B,C,0,0,off", "'status' may mark rows"),
        ("home,away,home_goals,away_goals / A,B,2,1 / B,C,3,1 / C,A,1,2 / Alle,Tore,6,4", "row 5.*'Alle' adds up"),
        ("white,black,result / A,B,1-0 / C,BYE,1-0 / A,C,0-1", "row 3: 'BYE' seems to be no opponent"),
        ("winner,loser,PtsW,PtsL / A,B,21,20 / C,A,20,20 / B,C,17,9", "row 3: the winner's score equals"),
        ("winner,loser,Ergebnis / A,B,Sieg / B,C,remis / C,A,Sieg", "row 3.*'remis' seems to mark a tie"),
        ("winner,loser,was_a_draw / A,B,0 / B,C,1", "row 3.*seems to mark a tie"),
        ("left,right,label,picked / X,Y,a,Y / Y,Z,b,Y", "the result may be in several columns"),
        ("team,opponent,result / A,B,W / B,A,L / B,C,W / C,B,L / A,C,L / C,A,W / A,B,W", "again from the other side"),
        (",A,B,C / A,0,10,12 / B,10,0,7 / C,12,7,0", "symmetric"),
        (",A,B,C / A,1,3,5 / B,0.333,1,2 / C,0.2,0.5,1", "may be ratios"),
        (",A,B,C / A,50,60,75 / B,40,50,55 / C,25,45,50", "may be percentages"),
        ("Candidate,1st,2nd,3rd / A,5,2,1 / B,2,4,3 / C,1,2,4", "a count for each place"),
        ("1st,2nd,3rd / A,B,C / B,A,(blank)", "only ever ends a ranking"),
    ],
)
def test_what_could_change_the_answer_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        parsed(text)


@pytest.mark.parametrize(
    ("header", "usual", "rare", "message"),
    [
        ("winner,loser,method", "A,B,KO", "B,C,Draw", "row 202.*'Draw' seems to mark a tie"),
        ("winner,loser,sets", "A,B,3-1", "B,C,2-2", "row 202.*'2-2' seems to mark a tie"),
        ("winner,loser,res", "A,B,W", "B,C,D", "row 202.*'D' seems to mark a tie"),
        ("winner,loser,wt", "A,B,1", "B,A,500", "'wt' may hold counts"),
        ("1st,2nd,Backup", "A,B,", "C,B,A", "'Backup' may be a further place"),
    ],
)
def test_it_is_refused_however_late_it_shows(header, usual, rare, message):
    with pytest.raises(InputError, match=message):
        parsed(" / ".join([header, *[usual] * 200, rare]))


def test_a_form_with_an_address_and_one_late_comment():
    answers = ["x@y.org,1st,2nd,3rd,", "y@y.org,2nd,3rd,1st,", "z@y.org,3rd,1st,2nd,"] * 30
    data = parsed(" / ".join(["Address,A,B,C,Anything else?", *answers, "w@y.org,1st,2nd,3rd,Thanks"]), rankings=True)
    assert (data.items, data.total) == (("A", "B", "C"), 3 * 91)


@pytest.mark.parametrize(
    ("header", "results", "proposal"),
    [
        ("model_a,model_b,verdict", "[[B]] [[A]] [[C]] [[C]] error", "[[A]],[[B]],[[C]]"),
        ("white,black,result", "1-0 0-1 1/2-1/2 *", "FIRST,SECOND,TIE"),
    ],
)
def test_a_stray_outcome_is_never_proposed_as_a_code(header, results, proposal):
    games = [f"{pair},{result}" for pair in ("X,Y", "Y,X") for result in results.split()]
    with pytest.raises(InputError, match=re.escape(f'outcomes="{proposal}"')):
        parsed(" / ".join([header, *games]))


def test_an_item_that_only_late_respondents_rated():
    data = parsed(" / ".join(["A,B,C", *["2,1,"] * 200, "2,1,5"]), ratings="columns")
    assert data.matrix().tolist() == [[0, 201, 0], [0, 0, 0], [1, 1, 0]]


@pytest.mark.parametrize(
    ("command", "text", "best"),
    [
        ("rank", "Heim Team;Gast;Sieger / A;B;B / B;C;B / C;A;C / A;C;A", "B"),
        ("rank", "day,p,q,x,y / Mon,A,B,0,2 / Tue,B,C,3,1 / Wed,C,A,2,1 / Thu,A,C,2,0", "B"),
        ("rank", "Team,Pts,Team,Pts / A,10,B,12 / B,30,C,10 / C,21,A,15 / A,52,C,17", "B"),
        ("rank", "p,q,res / A,B,L / B,C,W / C,A,W / A,C,W / A,C,D", "B"),
        ("rank", "home,away,result / A,B,2 / B,C,1 / C,A,1 / A,C,1 / A,C,X", "B"),
        ("rank", "p,q,win,tie,lose / B,A,4,2,1 / B,C,7,1,2 / A,C,3,0,4", "B"),
        ("rank", "Judge,Kept,Dropped / j,B,A / j,B,C / k,A,C / k,C,A", "B"),
        ("rank", "trial,p,q,response,rt / 1,A,B,right,512 / 2,B,C,left,430 / 3,C,A,left,611", "B"),
        ("rank", "winner;loser;Anzahl / A;B;2 / B;A;9", "B"),
        ("rank", "judge,A,B,C / j,2,1,3 / k,3,1,2", "B"),
        ("consensus", "Votant;1er;2e;3e / Luc;B;A;C / Zoé;A;B;C / Max;B;C;A", "B"),
        ("consensus", "Stimmen,1st,2nd,3rd / 20,B,A,C / 1,A,C,B / 2,C,A,B", "B"),
        ("consensus", "Rank,Model,math,code,chat / 1,A,99,50,50 / 2,B,60,60,60 / 3,C,55,55,55", "B"),
        ("consensus", "Wine,Jo,Al,Di / A,2,2,1 / B,1,1,2 / C,3,3,3", "B"),
        ("consensus", "id,A,B,C,Done,Kids / 1,2,1,3,1,2 / 2,3,1,2,1,1 / 3,2,1,3,1,1", "B"),
    ],
)
def test_the_first_options_that_a_refusal_gives_can_be_pasted(cli, command, text, best):
    text = text.replace(" / ", "\n")
    refusal = cli(command, "-", stdin=text)
    assert refusal.exit_code == 2
    options = re.search(r"say (--.*?)(;|, (and|with)| if | for )", " ".join(refusal.stderr.split()) + ";")[1]
    found = json.loads(cli(command, "-", *shlex.split(options), "--format", "json", stdin=text).stdout)
    order = found.get("order") or [entry["item"] for entry in sorted(found["items"], key=lambda own: own["losses"])]
    assert order[0] == best


@pytest.mark.parametrize("options", [{}, {"items": "p,q"}])
def test_a_row_of_data_is_never_quoted_as_the_columns(options):
    with pytest.raises(InputError) as refusal:
        parsed("Ash,Beech,1 / Beech,Cherry,0 / Cherry,Ash,1", **options)
    assert "Ash" not in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "options", "left_out"),
    [
        ("Model,x,y,z / A,99,50,50 / B,60,60,60 / C,55,55,55", {"ratings": "rows"}, ""),
        ("#,Model,Org,Avg.,x,y,z / 1,A,P,66,99,50,50 / 2,B,P,60,60,60,60 / 3,C,Q,55,55,55,55", {}, "column 'Avg.'"),
        ("Team,2021,2022,2023,Score / A,9,5,5,19 / B,7,7,7,21 / C,6,6,6,18 / Mean,7.3,6,6,19.3", {}, "row 'Mean'"),
        ("Task,A,B,C / x,99%,60%,55% / y,50%,60%,55% / z,50%,60%,55% / Total,199%,180%,165%", {}, "row 'Total'"),
        ("Task,A,B,C / Jo,9,6,5 / Al,4,6,5 / Max,4,6,5 / Part two,,,", {}, "no number: 'Part two'"),
        ("Model,x,y,z / A,**99.0**,50 ± 1,50† / B,60,**60**±2.5,60* / C,55,55% +/- 1%,55", {}, ""),
        ("Task;A;B;C / x;0,5;1,5;2 / y;3;1;2,5 / z;3;1;2", {"lower_is_better": True}, ""),
        ("Model,Size,x,y,z / A,70,9,5,5 / B,8,7,7,7 / C,13,6,6,6", {"scores": "x,y,z"}, "Not used: 'Size'"),
    ],
)
def test_ratings(text, options, left_out):
    data = parsed(text, **{"ratings": "columns" if text.startswith("Task") else "rows"} | options)
    assert (data.items, data.matrix().tolist()) == (("A", "B", "C"), [[0, 1, 1], [2, 0, 3], [2, 0, 0]])
    assert data.ballots.counts.sum() == 3 and left_out in str(data.reading)


def test_an_empty_rating_is_unranked_and_equal_ones_tie():
    frame = pd.DataFrame({"x": [1, None, 3], "y": [2, 2, None]}, index=list("ABC"))
    assert read(frame, ratings="rows").ballots.orders == read(frame.T, ratings="columns").ballots.orders
    assert read(frame, ratings="rows").ballots.orders == (((2,), (0,)), ((0, 1),))


@pytest.mark.parametrize(
    ("text", "ratings", "message"),
    [
        ("Model,x,y,z,Gesamt / A,9,5,5,19 / B,7,7,7,21 / C,6,6,6,18", "rows", "'Gesamt' is the sum, mean or count"),
        ("Task,A,B,C / x,95,94,91 / y,97,98,90 / z,87,85,80 / Wins,2,1,0", "columns", "'Wins' is the sum"),
        ("Model,x,y,Mean win rate / A,9,5,0.4 / B,7,7,0.6", "rows", 'add scores="x,y"'),
        ("Model,x,y / A,9,50 (1) / B,7,60 (2)", "rows", "row 2, column 'y'"),
        ("Model,x,y / A,9,5" + "*" * 60 + "x / B,7,6", "rows", "row 2, column 'y'"),
        ("user,item,stars / u,A,5 / u,B,3 / v,A,4 / v,B,2", "rows", "row 4, column 'item': 'A' has a row already"),
        ("id,Alter,A,B / 1,34,5,4 / 2,51,4,2", "columns", "'Alter' may hold no ratings .*; add scores=\"A,B\""),
        ("id,Shell,BP,Total / 1,5,4,3 / 2,4,2,5", "columns", "'Total' is no total"),
        ("A,0.5,0.25 / B,0.75,0.5", "rows", "need a header"),
        ("Model,x,y,Perplexity / A,70,55,5.1 / B,65,50,6.2", "rows", "'Perplexity' may hold no ratings"),
        ("Model,x ↓,y ↓ / A,70,55 / B,65,50", "rows", "lower_is_better=True if so"),
        ("Model,x,y,Rang / B,70,75,2 / A,90,80,1 / C,65,70,3", "rows", "'Rang' may hold no ratings"),
        ("Model,x,y,xy,z / A,60,80,70,5 / B,50,70,60,7 / C,40,62,51,3 / D,45,41,43,2", "rows", "'xy' may hold no"),
        ("Model,x,y,z" + "".join(f" / m{k},{k + 20},{k * k},{50 - k}" for k in range(9)), "rows", ": 'z' may hold no"),
        ("id,A,B / 1,5,99 / 2,4,2 / 3,5,3", "columns", "99 may mean no answer"),
    ],
)
def test_doubtful_ratings(text, ratings, message):
    with pytest.raises(InputError, match=message):
        parsed(text, ratings=ratings)


def test_lower_scores_may_win():
    assert parsed("a,b,score_a,score_b / A,B,68,72", lower_is_better=True).matrix().tolist() == [[0, 1], [0, 0]]
    with pytest.raises(InputError, match="needs ratings= or two columns of scores"):
        parsed("winner,loser / A,B", lower_is_better=True)


@pytest.mark.parametrize(
    ("text", "options", "wins"),
    [
        ("No,Player,1,2,Pts,Rank / 1,A,x,2,2,1 / 2,B,1,x,1,2", {}, [2, 1]),
        (",A,B / A,-,60% / B,40%,-", {}, [0.6, 0.4]),
        ("Verlierer,A,B / A,0,1 / B,3,0", {"winner": "columns"}, [3, 1]),
        ("loser,A,B / A,0,1 / B,3,0", {"winner": "rows"}, [1, 3]),
        ("player_a,player_b,loser / A,B,B / A,B,B / A,B,A", {"outcomes": None}, [2, 1]),
        ("judge,Won,Lost,Time / j,A,B,3.4 / j,A,B,5.6 / k,B,A,8", {}, [2, 1]),
        ("winner,loser,wins,losses / A,B,3,1", {}, [3, 1]),
        ("winner,loser / A,B / Draw,Draw / A,B", {}, [2, 0]),
        ("white,black,result / A,B,1-0 / A,BYE,1-0 / B,BYE,1-0", {"skip_unknown": True}, [1, 0]),
        ("team,opponent,result / A,B,W / B,A,L / A,B,W / A,B,L / B,A,W", {"mirrored": "once"}, [2, 1]),
        ("winner,loser,excluded / A,B,no / B,A,yes", {"weight": ""}, [1, 1]),
        (",Reasoning,,Code / Model,x,y,z / A,61,82,30 / B,55,79,40", {"ratings": "rows"}, [2, 1]),
    ],
)
def test_two_items_as_meant(text, options, wins):
    data = parsed(text, **options)
    assert (data.items, data.matrix().tolist()) == (("A", "B"), [[0, wins[0]], [wins[1], 0]])


def test_many_games_listed_once_are_not_taken_for_mirror_images():
    rng = random.Random(0)
    games = [",".join([*rng.sample("ABCD", 2), rng.choice("WL")]) for _ in range(2000)]
    assert parsed(" / ".join(["player,opponent,result", *games])).total == 2000
