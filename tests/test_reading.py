"""Every layout of pairs gives the same counts, and what could be misread is refused with its place."""

import io
import subprocess
import sys
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest

from rankagg.errors import InputError, in_command
from rankagg.reading import records
from rankagg.reading.reader import read, read_matrix

CLEAN = "model_a,model_b,winner\nAnn,Bób,model_a\nBób,Ann,model_b\nBób,Ann,model_a\nBób,Cy,tie\nCy,Ann,model_a\n"
WINS = [[0, 2, 0], [1, 0, 0.5], [1, 0.5, 0]]


def parsed(text, **options):
    return read(io.BytesIO(text.encode() if isinstance(text, str) else text), **options)


def is_clean(data):
    return data.items == ("Ann", "Bób", "Cy") and data.matrix().tolist() == WINS


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "left,right,winner\nAnn,Bób,left\nBób,Ann,right\nBób,Ann,a\nBób,Cy,tie (bothbad)\nCy,Ann,Left",
        "left,right,label\nAnn,Bób,Ann\nBób,Ann,ANN\nBób,Ann,Bób\nBób,Cy,draw\nCy,Ann,Cy",
        "winner,loser,count\nAnn,Bób,2\nBób,Ann,1\nBób,Cy,.5\nCy,Bób,5e-1\nCy,Ann,1",
        "winner,loser,draw\nAnn,Bób,0\nAnn,Bób,false\nBób,Ann,\nBób,Cy,TRUE\nCy,Ann,no",
        "Home Team,Away Team,Home Score,Away Score\nAnn,Bób,10,9\nBób,Ann,−1,0\nBób,Ann,1,0\nBób,Cy,2,2.0\nCy,Ann,3,1",
        "home,away,result\nAnn,Bób,H\nBób,Ann,A\nBób,Ann,H\nBób,Cy,D\nCy,Ann,H",
        "white,black,result\nAnn,Bób,1-0\nBób,Ann,0-1\nBób,Ann,1-0\nBób,Cy,1/2-1/2\nCy,Ann,1-0",
        "a,b,wins_a,wins_b,ties\nAnn,Bób,2,1,0\nBób,Cy,0,0,1\nAnn,Cy,0,1,0",
        "winner;loser;weight\nAnn;Bób;2\nBób;Ann;1,0\nBób;Cy;0,5\nCy;Bób;0,500\nCy;Ann;1",
        ",Ann,Bób,Cy\nAnn,-,2,\nBób,1,-,0.5\nCy,1,0.5,-",
        "Wins\n\nANN;BÓB;CY\nCy;1;0,5;0\nAnn;0;2;0\nBób;1;0;0,5",
    ],
)
def test_layouts(text):
    assert is_clean(parsed(text))


def test_named_columns():
    assert is_clean(parsed(CLEAN.replace("model_a,model_b,winner", "p,q,r"), items="p,q", winner="r"))
    assert is_clean(parsed(CLEAN, items=("model_b", "model_a")))
    assert parsed("p,q,x,y,t\nA,B,3,1,2", items="p,q", wins="x,y,t", weight="x").matrix().tolist() == [[0, 12], [6, 0]]
    assert parsed("a,b,label\nX,Y,1\nX,Y,0.5\nY,X,0", outcomes="1,0,0.5").matrix().tolist() == [[0, 2.5], [0.5, 0]]
    assert parsed("winner,loser,weight\nA,B,heavy", weight="").total == 1


def test_names_stay_names():
    data = parsed("left,right,winner\nNA,007,left\n7,tie,right\ntie,null,tie\nÉ−3,NA,right")
    assert data.items == ("007", "7", "NA", "null", "tie", "É−3")
    assert data.ties.sum() == 1
    assert parsed("left,right,winner\ntie,X,tie\nX,tie,X\nX,tie,tie").matrix().tolist() == [[0, 1], [2, 0]]
    assert parsed("left,right,winner\nB,A,A\nA,C,C").matrix()[0, 1] == 1
    assert parsed("left,right,winner\nB,A,a\nX,C,b").matrix()[1, 0] == 1
    assert parsed("left,right,winner\nB,A,A", outcomes="names").matrix()[0, 1] == 1


def test_a_hashtag_is_no_formulas_error():
    assert parsed("winner,loser\n#YOLO!,#WHY?").items == ("#WHY?", "#YOLO!")


def test_self_comparisons_are_counted():
    data = parsed(CLEAN + "Cy,Cy,model_a\nCy,Cy,tie\n")
    assert is_clean(data) and data.reading.self_comparisons == 2 and "2 self-comparisons" in str(data.reading)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "Ann,Cy,modle_a", "row 7: unknown outcome 'modle_a'.*outcomes="),
        (CLEAN + "Ann,Cy,", "row 7: the outcome is missing"),
        (CLEAN + "\nAnn,,tie", "row 8, column 'model_b': the item is missing"),
        ("player1,player2,result\nA,B,1\nA,B,-1", "row 2: unknown outcome '1'|row 3: unknown outcome '-1'"),
        ("left,right,winner\nB,A,A", 'row 2.*outcomes="names"'),
        ("left,right,winner\ntie,X,tie\nX,Y,tie\nX,Y,X", "row 2.*an item or a tie"),
        ("winner,loser\nA,B\nSmith, J,A", "row 3: more fields than the header"),
        ('winner,loser\nA,B\nA,"B\nC,D', "line 3: a quotation mark"),
        ('winner,loser\nA,"B\nC,D\nA,B"', "row 2.*runs over rows"),
        ("id,winner,loser\n1,A,B\n2,,", "row 3: the items are missing"),
        ("winner,loser,weight\nA,B,1\nA,B,-1", "row 3.*negative"),
        ("winner,loser,weight\nA,B,NaN", "row 2.*not a finite number"),
        ("winner,loser,weight\nA,B,1e300", "limit"),
        ('winner,loser,count\nA,B,"1,200"', "row 2.*may be a decimal or 1200"),
        ("winner;loser;count\nA;B;1.200", "row 2.*may be a decimal or 1200"),
        ("winner;loser;count\nA;B;1.5\nA;B;1,5", "row 3.*another decimal mark"),
        ("left,right,model_a,model_b,winner\nA,B,C,D,tie", 'items="model_a,model_b" or items="left,right"'),
        ("a,b,score_a,score_b,wins_a,wins_b\nA,B,1,2,3,4", "the result may be in"),
        ("winner,loser,loser\nA,B,C", "2 columns named"),
        ("p,q,r\nA,B,A\nB,A,A", "no known layout.*'p', 'q', 'r'.*items=\"p,q\", winner=\"r\""),
        (",A,B\nA,0,NaN\nB,3,0", "row 2, column 'B': no number"),
        (",A,B,C\nA,,2,3\nB,,,4\nC,,,", "row 3, column 'A': no number"),
        (",A,B,C\nA,0,1,2\nB,1,0,2", "no row for C"),
        (",A,B\nA,0,1\nB,1,0\nA,0,2", "row 4, column 1: 'A' .* has a row already"),
        (",A,B\nB,-1,0\nA,0,1", "row 2, column 'A': '-1' is negative"),
        ('{"winner":"A","loser":"B"}\n{"winner":"A",\n', "line 2: not valid JSON|line 3: not valid JSON"),
        ('[{"winner":"A","loser":"B"},{"winner":"A"}]', "record 2, column 'loser'"),
        ("winner,loser\n", "no comparisons"),
        ("winner,loser\nA,A", "no comparison between"),
        (" \n", "is empty"),
        (b"PAR1 cut short", "Parquet"),
        (b"PK\x03\x04 cut short", "workbook"),
        (b"\x1f\x8b\x08\x00\x81", "cannot be unpacked"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(InputError, match=message):
        parsed(text)


@pytest.mark.parametrize(
    ("text", "options", "keyword", "flag", "remedy"),
    [
        ("A,B,COLUMN,left,right,winner\nX,Y,X,P,Q,tie", {}, 'items="A,B"', "--items A,B", {"items": "A,B"}),
        ("p,q,COLUMN\nX,Y,X", {"items": "p,q"}, 'winner="COLUMN"', "--winner COLUMN", {"winner": "COLUMN"}),
        ("p,q,A,B\nX,Y,2,1", {"items": "p,q"}, 'scores="A,B"', "--scores A,B", {"scores": "A,B"}),
        ("p,q,A,B\nX,Y,2,1", {"items": "p,q"}, 'wins="A,B"', "--wins A,B", {"wins": "A,B"}),
        (
            "winner,loser,A,B,TIES\nX,Y,3,1,2",
            {"items": "winner,loser"},
            'wins="A,B,TIES"',
            "--wins A,B,TIES",
            {"wins": "A,B,TIES"},
        ),
        ("winner,loser,n,count\nX,Y,1,2", {}, 'weight="n"', "--weight n", {"weight": "n"}),
        ("left,right,winner\nB,A,A", {}, 'outcomes="names"', "--outcomes names", {"outcomes": "names"}),
        (
            "home,away,winner\nX,Y,SECOND\nX,Y,FIRST\nX,Y,TIE",
            {},
            'outcomes="FIRST,SECOND,TIE"',
            "--outcomes FIRST,SECOND,TIE",
            {"outcomes": "FIRST,SECOND,TIE"},
        ),
        ("X,Y\nY,X", {}, "rankings=True", "--rankings", {"rankings": True}),
        ("P,Q\nX,Y\nY,Z", {"rankings": True}, "header=True", "--header", {"header": True}),
        ("P,Q\nX,Y\nY,Z", {"rankings": True}, "header=False", "--no-header", {"header": False}),
        ("A,B,winner\nX,Y,X", {"items": "A"}, 'items="A,B"', "--items A,B", {"items": "A,B"}),
        (CLEAN, {"winner": "winner", "wins": "A,B"}, "wins=", "--wins", {"wins": None}),
        (",X,Y\nX,0,1\nY,1,0", {"cluster": "X"}, "cluster=", "--cluster", {"cluster": None}),
        (CLEAN, {"outcomes": "a,a"}, "outcomes=", "--outcomes", {"outcomes": None}),
        ("winner,loser\nX,Y", {"outcomes": "a,b"}, "outcomes=", "--outcomes", {"outcomes": None}),
    ],
)
def test_a_remedy_is_a_keyword_in_python_and_a_flag_in_a_command(text, options, keyword, flag, remedy):
    with pytest.raises(InputError, match=keyword) as refusal:
        parsed(text, **options)
    assert "--" not in str(refusal.value)
    with in_command(), pytest.raises(InputError, match=flag):
        parsed(text, **options)
    assert parsed(text, **(options | remedy)).total > 0


def test_a_note_names_the_keyword_or_the_flag():
    text = "A > B > C\nB > A"
    assert 'unranked="last"' in str(parsed(text).reading)
    with in_command():
        assert "--unranked last" in str(parsed(text).reading)


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("0,3/10\n7/10,0", None),
        ("0   0.3\n0.7 0\n", None),
        ("[[0, 0.3], [0.7, 0]]", None),
        ("A,B\n,0.3\n0.7,", ("A", "B")),
        (";A;B\nB;0,7;-\nA;-;3/10", ("A", "B")),
    ],
)
def test_plain_matrices(text, labels):
    found = read_matrix(io.StringIO(text))
    assert found.labels == labels
    assert np.array_equal(found.values, [[0, Fraction(3, 10)], [Fraction(7, 10), 0]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0,1,2\n1,0,2", "row 1: .* must be square"),
        ("0,1\n1,0\n2,2", "3 rows of 2 entries; .* must be square"),
        ("0,1,2\n1,0\n2,2,0", "row 2, column 3: the number is missing"),
        ("0,1/0\n1,0", "row 1, column 2"),
    ],
)
def test_bad_matrices(text, message):
    with pytest.raises(InputError, match=message):
        read_matrix(io.StringIO(text))


def test_small_files_load_no_scipy():
    code = (
        "import io, sys; from rankagg.leaderboard.board import rank, read;"
        "rank([[0, 1], [1, 0]]); assert 'polars' not in sys.modules;"
        "rank(io.StringIO('winner,loser\\nA,B\\nB,A')); assert 'scipy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("text", ["0;0,1\n0,9;0\n", "0\t0,1\n0,9\t0\n", "0,0.1\n0.9,0\n", "0 0,1\n0,9 0\n"])
def test_a_bare_matrix_may_have_decimal_commas(text):
    assert read_matrix(io.StringIO(text)).values.astype(float).tolist() == [[0, 0.1], [0.9, 0]]


@pytest.mark.parametrize(
    ("text", "options", "wins"),
    [
        ("a,b,winner\nX,Y,[[A>>B]]\nX,Y,A<B\nX,Y,A = B\nY,X,B>>A", {}, [2.5, 1.5]),
        ("a,b,y\nX,Y,>\nX,Y,<\nX,Y,=\nX,Y,>", {"winner": "y", "outcomes": ">,<,="}, [2.5, 1.5]),
        ("a,b,y\nX,Y,A+\nX,Y,A\nX,Y,A+", {"winner": "y", "outcomes": "A+,A"}, [2, 1]),
        ("a,b,label\nX,Y,1\nX,Y,0.25\nY,X,tie", {"outcomes": "1..0"}, [1.75, 1.25]),
        ("a,b,label\nX,Y,-1\nX,Y,0.5\nX,Y,7\nX,Y,?", {"outcomes": "-1..1", "skip_unknown": True}, [1.25, 0.75]),
        ("home,away,score\nX,Y,10:9\nY,X,0 – 2\nX,Y,1-1", {}, [2.5, 0.5]),
        ("home,away,score\nX,Y,10:9\nY,X,0 – 2\nX,Y,1-1", {"items": "away,home"}, [2.5, 0.5]),
        ("home,away,home_score,away_score\nX,Y,1,0\nX,Z,NA,NA", {"skip_unknown": True}, [1, 0]),
        ("chosen,rejected,chosen_model,rejected_model\nyes,no,X,Y", {}, [1, 0]),
        ("kept,dropped\nX,Y\nX,Y\nY,X", {"items": "kept,dropped", "winner": "kept"}, [2, 1]),
        ("winner_id,winner_name,loser_id,loser_name\n7,X,8,Y", {}, [1, 0]),
        ("winner,loser,weight\nX,Y,0.1\nX,Y,0.2\nY,X,0.3", {}, [0.3, 0.3]),
        ("a,b,wins_a,wins_b,weight\nX,Y,3,0,0.1\nX,Y,0,1,0.3", {}, [0.3, 0.3]),
        ("loser,X,Y\nX,0,2\nY,1,0", {}, [1, 2]),
        (",X,notes,Y\nX,0,good,2\nY,1,,0", {}, [2, 1]),
        ("  X Y\nX 0 2\nY 1 0", {}, [2, 1]),
        ("# A directed graph\n# winner loser weight\nX Y 5\nY  X\t1\n", {}, [5, 1]),
        ('"winner","loser"\n"3","X","Y"\n"7","X","Y"', {}, [2, 0]),
        ("| winner | loser |\n|---|:-:|\n| X | Y |", {}, [1, 0]),
        ('winner,loser,size\nX,Y,12"\nY,X,big\nY,X,5"\nX,Y,a "weird" one', {}, [2, 2]),
        ('winner,loser,prompt\nX,Y,"Well, hello,\nand, if so, why"', {}, [1, 0]),
    ],
)
def test_the_wins_of_two_items(text, options, wins):
    data = parsed(text, **options)
    assert data.items == ("X", "Y")
    assert data.matrix().tolist() == [[0, wins[0]], [wins[1], 0]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('winner,loser,note\nA,B,"oops\nB,A,ok\nB,A\nB,A,5"\nA,B,x', "line 2: a quoted field runs over rows"),
        ('winner,loser,note\nA,B,x\nA,B, "oops\nB,A,ok', "line 3: a quotation mark"),
        ('note,winner,loser\nx,A,B\n"oops,A,B\n5",B,A', "line 3: a quoted field runs over rows"),
        ("model_a,model_b,winner\nB,A,A>B", "may name an item"),
        ("model_a,model_b,winner\nX,Y,A+", "unknown outcome 'A\\+'"),
        ("away,home,score\nA,B,2-1", "unknown outcome '2-1'"),
        ("winner,loser\nA,#N/A", "row 2, column 'loser'.*a formula's error"),
        ("winner,A,B,C\nA,0,2,1\nB,1,0,1", "no row for C"),
        (",A,B,C\nA,0,2,2\nB,1,0,1", "no row for C"),
        ('winner,loser,size\nX,Y,"Weird" one', "line 2: a quotation mark"),
        ("who,prompt\nu1,say the winner and loser now\nu2,say it again or not at all", "no known layout"),
    ],
)
def test_what_only_looks_like_a_layout(text, message):
    with pytest.raises(InputError, match=message):
        parsed(text)


def test_a_name_may_span_columns():
    text = "model_a,size_a,model_b,size_b,winner\nM,7B,M,70B,b\nN,,M,7B,M 7B"
    data = parsed(text, items="model_a+size_a,model_b+size_b")
    assert data.items == ("M 70B", "M 7B", "N")
    assert data.matrix().tolist() == [[0, 1, 0], [0, 0, 1], [0, 0, 0]]
    with pytest.raises(InputError, match=r'items="winner_first\+winner_last,loser_first\+loser_last"'):
        parsed("winner_first,winner_last,loser_first,loser_last\nJo,Ash,Jo,Elm")


def test_letter_case():
    text = "winner,loser\nann,B\nB,Ann\nAnn,B"
    assert parsed(text).items == ("Ann", "B")
    assert parsed(text).matrix().tolist() == [[0, 2], [1, 0]]
    assert "one item, under the first of: Ann / ann" in str(parsed(text).reading)
    assert parsed(text + "\nann,B\nann,B").items == ("B", "ann")
    for apart in (parsed(text, keep_case=True), parsed(text + "\nann,Ann")):
        assert apart.items == ("Ann", "B", "ann")
        assert "different items: Ann / ann" in str(apart.reading)


def test_ids_in_which_case_matters_are_refused():
    text = "winner,loser\n" + "".join(f"{letter}x,Z\nZ,{letter}X\n" for letter in "abcdef")
    with pytest.raises(InputError, match="keep_case=True"):
        parsed(text)
    assert parsed(text, keep_case=True).n == 13


def test_unused_columns_are_named_and_clusters_keep_the_rows_in_order():
    text = "judge,winner,loser,note\nu1,B,A,x\nu2,A,B,y\n u1 ,A,C,z"
    assert "Not used: 'judge', 'note'." in str(parsed(text, cluster="").reading)
    assert parsed(text, cluster="").clusters == ()
    [results] = parsed(text, cluster="judge").clusters[0].records()
    assert results.first.tolist() == [1, 0, 0]
    assert results.cluster[0] == results.cluster[2] != results.cluster[1]
    with pytest.raises(InputError, match="row 5, column 'judge': the value is missing"):
        parsed(text + "\n,A,B,", cluster="judge")


def test_sparse_pairs_are_merged_across_chunks(monkeypatch):
    monkeypatch.setattr(records, "CHUNK", 2)
    games = np.random.default_rng(0).integers(40, size=(300, 2))
    wins = np.zeros((40, 40))
    np.add.at(wins, tuple(games.T), 1)
    np.fill_diagonal(wins, 0)
    assert np.array_equal(read([(f"{a:02}", f"{b:02}") for a, b in games]).matrix(), wins)


@pytest.mark.parametrize("n", [254, 255, 256, 257, 66_000])
def test_any_number_of_names_stay_apart(n):
    names = [f"{k:05}" for k in range(n)]
    data = read(list(pairwise(names)))
    assert data.items == tuple(names)
    assert np.array_equal([data.i, data.j], [range(n - 1), range(1, n)])
