"""Every layout and format gives the same counts, and what could be misread is refused with its place."""

import io
import json
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest

from rankagg.errors import InputError, in_command
from rankagg.reading import sources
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


SAVED = {
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "semicolons": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": 'Votes, so far\n"two\nlines"\n\n' + CLEAN,
    "empty rows": CLEAN.replace("\nBób,Cy", "\n\n  \n,,\nBób,Cy") + "\n\n",
    "spaces": CLEAN.replace(",", " , ").replace("Cy", "Cy\xa0"),
    "case": CLEAN.replace("model_", "Model ").replace("tie", "TIE").replace("winner", "WINNER"),
    "quotes after a space": CLEAN.replace(",Ann", ', "Ann"'),
    "a stray quote": CLEAN.replace("\n", ',12" pizza\n').replace('winner,12" pizza', "winner,prize"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "NFD once": CLEAN.replace("Bób", "Bo\u0301b", 1),
    "two files joined": CLEAN.replace("Bób,Cy", "model_a,model_b,winner\nBób,Cy"),
}


@pytest.mark.parametrize("on_disk", [False, True])
@pytest.mark.parametrize("kind", SAVED)
def test_files_as_people_save_them(kind, on_disk, tmp_path, monkeypatch):
    if on_disk:
        monkeypatch.setattr(sources, "BLOCK", 20)
    (path := tmp_path / "votes.csv").write_bytes(
        SAVED[kind] if isinstance(SAVED[kind], bytes) else SAVED[kind].encode()
    )
    assert is_clean(read(path))


def test_blocks_keep_quoted_line_breaks_and_row_numbers(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "BLOCK", 30)
    (path := tmp_path / "votes.csv").write_text("winner,loser,prompt\n" + 'A,B,"one,\nB,A,""two""\n"\n' * 50)
    assert read(path).matrix().tolist() == [[0, 50], [0, 0]]
    path.write_text("winner,loser\n" + "A,B\n\n" * 500 + "A,\n")
    with pytest.raises(InputError, match="row 1002,"):
        read(path)


@pytest.mark.parametrize("kind", ["json", "ndjson", "parquet", "excel"])
def test_formats(kind, tmp_path):
    getattr(pl.read_csv(CLEAN.encode()), f"write_{kind}")(path := tmp_path / "votes.data")
    assert is_clean(read(path))


def test_frames_and_other_json():
    frame = pd.read_csv(io.StringIO(CLEAN)).assign(extra=[[1]] * 5)
    nested = json.dumps({"version": 1, "battles": frame.to_dict("records")})
    polars = pl.read_csv(CLEAN.encode())
    matrix = pd.DataFrame(WINS, index=["Ann", "Bób", "Cy"], columns=["Ann", "Bób", "Cy"])
    for source in (frame, frame.astype({"winner": "category"}), polars, polars.lazy(), matrix):
        assert is_clean(read(source))
    assert is_clean(parsed(nested)) and is_clean(parsed(frame.to_json()))
    assert read(pl.DataFrame({"winner": [1.0, 2.0], "loser": [2, 3]})).items == ("1", "2", "3")


def test_sheets(tmp_path):
    import xlsxwriter

    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        book.add_worksheet("notes").write(0, 0, "read me")
        for name in ("May", "June"):
            pl.read_csv(CLEAN.encode()).write_excel(book, name, position="B3")
    with pytest.raises(InputError, match=r"'May', 'June'.*sheet="):
        read(path)
    assert is_clean(read(path, sheet="June"))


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
    assert "Ann / ann" in str(parsed("winner,loser\nAnn,B\nB,ann").reading)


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
        ("winner,loser\nA,B\nSmith, J,A", "row 3: more cells than the header"),
        ('winner,loser\nA,B\nA,"B\nC,D', "line 3: a quotation mark"),
        ('winner,loser\nA,"B\nC,D\nA,B"', "row 2.*runs over rows"),
        ("id,winner,loser\n1,A,B\n2,,", "row 3: the items are missing"),
        ("winner,loser,weight\nA,B,1\nA,B,-1", "row 3.*negative"),
        ("winner,loser,weight\nA,B,NaN", "row 2.*not a finite number"),
        ("winner,loser,weight\nA,B,1e300", "limit"),
        ('winner,loser,count\nA,B,"1,200"', "row 2.*may be a decimal or 1200"),
        ("winner;loser;count\nA;B;1.200", "row 2.*may be a decimal or 1200"),
        ("winner;loser;count\nA;B;1.5\nA;B;1,5", "row 3.*another decimal mark"),
        ("left,right,model_a,model_b,winner\nA,B,C,D,tie", 'items="A,B"'),
        ("a,b,score_a,score_b,wins_a,wins_b\nA,B,1,2,3,4", "the result may be in"),
        ("winner,loser,loser\nA,B,C", "2 columns named"),
        ("p,q,r\nA,B,A", "no known layout.*'p', 'q', 'r'.*items="),
        (",A,B\nA,0,NaN\nB,3,0", "row 2, column 'B': no number"),
        (",A,B,C\nA,,2,3\nB,,,4\nC,,,", "row 3, column 'A': no number"),
        (",A,B,C\nA,0,1,2\nB,1,0,2", "no row for C"),
        ('{"winner":"A","loser":"B"}\n{"winner":"A",\n', "line 2: not valid JSON|line 3: not valid JSON"),
        ('[{"winner":"A","loser":"B"},{"winner":"A"}]', "record 2, column 'loser'"),
        ("winner,loser\n", "no comparisons"),
        ("winner,loser\nA,A", "no comparison between"),
        (" \n", "is empty"),
        (b"PAR1 cut short", "Parquet"),
        (b"PK\x03\x04 cut short", "workbook"),
        (b"\x1f\x8b\x08\x00\x81", "not text"),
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
        ("winner,loser,n,count,COLUMN\nX,Y,1,2,3", {}, 'weight="COLUMN"', "--weight COLUMN", {"weight": "COLUMN"}),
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


def test_size_limit(tmp_path):
    with (path := tmp_path / "huge.csv").open("wb") as stream:
        stream.truncate(sources.MAX_BYTES + 1)
    with pytest.raises(InputError, match="limit of 4 GB"):
        read(path)


@pytest.mark.parametrize(
    "text",
    [
        "A,B,C\nA,B,C\nC,B,A",
        "Poll\n\nA;B;C\nA;B;C\nC;B;A",
        "gold,silver,bronze\nA,B,C\nA,B,C\nC,B,A",
        "voter,rank 3,rank 1,rank 2,count\nx,C,A,B,2\ny,A,C,B,1",
        "A > B > C\nA>B>C\nC > B > A",
        "Timestamp,A,B,C\n9:00,1,2,3\n9:01,1,2,3\n9:02,3,2,1",
        '[["A","B","C"],["A","B","C"],["C","B","A"]]',
        "# NUMBER ALTERNATIVES: 3\n"
        + "".join(f"# ALTERNATIVE NAME {k}: {name}\n" for k, name in enumerate("ABC", 1))
        + "2: 1,2,3\n0: 2,1,3\n1: 3, 2, 1",
    ],
)
def test_rankings(text):
    data = parsed(text, rankings=True)
    assert data.items == ("A", "B", "C")
    assert dict(zip(data.ballots.orders, data.ballots.counts)) == {((0,), (1,), (2,)): 2, ((2,), (1,), (0,)): 1}
    assert data.matrix().tolist() == [[0, 2, 2], [1, 0, 2], [1, 1, 0]]


def test_an_item_that_nobody_ranks():
    text = "# DATA TYPE: soi\n# NUMBER ALTERNATIVES: 3\n# ALTERNATIVE NAME 3: Alien: 3\n2: 1,2\n1: 2"
    ignored, last = parsed(text), parsed(text, unranked="last")
    assert ignored.items == ("1", "2", "Alien: 3") and "Nobody ranked Alien: 3" in str(ignored.reading)
    assert ignored.matrix().tolist() == [[0, 2, 0], [0, 0, 0], [0, 0, 0]] and "not compared" in str(ignored.reading)
    assert last.matrix().tolist() == [[0, 2, 2], [1, 0, 3], [0, 0, 0]] and "below" in str(last.reading)


@pytest.mark.parametrize("text", ["# NUMBER ALTERNATIVES: 4\n1: 2,{1,4},3", "2,{1,4},3", '2,"{1,4}",3', "2>1=4>3"])
def test_tied_places(text):
    assert parsed(text, rankings=True).ballots.orders == (((1,), (0, 3), (2,)),)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# NUMBER ALTERNATIVES: 3\n1: 1,2\n1: 1,4", "line 3: '4' is not one of the 3 items"),
        ("# NUMBER ALTERNATIVES: 3\n1: 1,1", "line 2: '1' is ranked twice"),
        ("# NUMBER ALTERNATIVES: 3\n1: 1,{2,3", "line 2: a brace"),
        ("# NUMBER ALTERNATIVES: 3\n-1: 1,2", "line 2: expected"),
        ("# DATA TYPE: soc\n# NUMBER ALTERNATIVES: 3\n1: 1,2", "line 3: a soc ranking lists all"),
        ("# NUMBER ALTERNATIVES: 999999999\n1: 1,2", "NUMBER ALTERNATIVES must be"),
        ("A,B,C\n\nB,A,B", "line 3: 'B' is ranked twice"),
        ("A,B\nC,D\nD,E", "line 1 shares no item.*header=False"),
        ("v1,A,B\nv2,B,A\nv3,A,B", "column 1 seems to hold voters"),
        ("x1,x2,x3\n2,3,1\n1,2,3", "items in order, or the places"),
    ],
)
def test_malformed_rankings(text, message):
    with pytest.raises(InputError, match=message):
        parsed(text, rankings=True)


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


@pytest.mark.parametrize(("text", "message"), [("0,1,2\n1,0,2", "must be square"), ("0,1/0\n1,0", "row 1, column 2")])
def test_bad_matrices(text, message):
    with pytest.raises(InputError, match=message):
        read_matrix(io.StringIO(text))


def test_small_files_load_no_scipy():
    code = (
        "import io, sys; from rankagg.leaderboard.board import rank, read;"
        "read(io.StringIO('A,B\\nB,A'), rankings=True); assert 'polars' not in sys.modules;"
        "rank(io.StringIO('winner,loser\\nA,B\\nB,A')); assert 'scipy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("text", ["0;0,1\n0,9;0\n", "0\t0,1\n0,9\t0\n", "0,0.1\n0.9,0\n", "0 0,1\n0,9 0\n"])
def test_a_bare_matrix_may_have_decimal_commas(text):
    assert read_matrix(io.StringIO(text)).values.astype(float).tolist() == [[0, 0.1], [0.9, 0]]
