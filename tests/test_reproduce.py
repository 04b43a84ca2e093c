"""`rankagg reproduce`: its numbers, its files and its page."""

import csv
import hashlib
import json
import re
import sqlite3
from contextlib import closing
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.image import imread
from scipy.stats import ks_2samp

from rankagg.algorithms.borda import borda
from rankagg.algorithms.registry import ALGORITHMS, PAPER_ALGORITHMS
from rankagg.benchmarking import experiments, sweeps
from rankagg.benchmarking.experiments import (
    BORDA_GAP,
    LN_MATRIX,
    SWEEPS,
    Settings,
    draw_from_class,
    failing_share,
    lopsided_btl,
    measure,
    recoveries,
)
from rankagg.benchmarking.sweeps import open_folder
from rankagg.checking.evidence import consistent
from rankagg.checking.ledger import Ledger, Row
from rankagg.checking.verify import claims_named, verify
from rankagg.cli.reproduce import PARTS
from rankagg.errors import ConvergenceError, InputError
from rankagg.model.conditions import classify, is_ln
from rankagg.model.distribution import Distribution
from rankagg.model.exact import upper
from rankagg.rankers.worker import Pool
from rankagg.report.reproduction import file_names

RECORD = ".rankagg-reproduce.sqlite"
RATE = {"claimed": 2, "needed": [1.9, 2.1], "verdict": "tight", "family": "two weights close in"}
RATE |= {"sizes": [[1e3, 1e9], [1e9, 1e21]], "needs": [[1e3, 1e6, 9e5, 2e6], [1e9, 1e18, 9e17, 2e18]]}
SMALL = ("--quick", "--trials", 25, "--workers", 1, "--only", "figure-3")


@pytest.fixture
def in_process(monkeypatch):
    """The points run here, where they see what a test has patched, and no process has to start."""
    monkeypatch.setattr(Pool, "call", lambda pool, function: function())


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != RECORD}


@pytest.fixture
def errata_only(monkeypatch):
    """The suite has just checked every claim, so only one erratum runs again. The other rows stand as expected."""

    def abridged(ids, seed, **options):
        rows = {key: replace(claim.blank_row(), verdict=claim.expected) for key, claim in claims_named(ids).items()}
        rows["rates/corollary-15"].rates = {"gap": RATE}
        rows |= {row.id: row for row in verify("equation-8/objective", seed, **options).rows}
        return Ledger(rows.values(), seed, False)

    monkeypatch.setattr("rankagg.checking.verify.verify", abridged)


def test_a_quick_run_writes_every_figure_and_the_errata(cli, tmp_path, errata_only):
    run = cli("reproduce", "--out", tmp_path / "new" / "folder", "--quick", "--trials", 25, "--format", "json")
    assert run.exit_code == 0, run.stderr
    out, document = tmp_path / "new" / "folder", json.loads(run.stdout)
    assert (*SWEEPS, "ledger") == PARTS
    assert set(contents(out)) == set(file_names(list(SWEEPS)))
    assert json.loads((out / "results.json").read_text()) == document
    for name, rows in document["figures"].items():
        assert {row["algorithm"] for row in rows} == set(PAPER_ALGORITHMS)
        saved = list(csv.DictReader((out / f"{name}.csv").read_text().splitlines()))
        assert saved == [{key: "" if value is None else str(value) for key, value in row.items()} for row in rows]
        assert ElementTree.parse(out / f"{name}.svg").getroot().tag.endswith("svg")
        assert imread(out / f"{name}.png").std() > 0.05

    last = {(row["instance"], row["algorithm"]): row["rate"] for row in document["figures"]["figure-3"]}
    assert [round(rate) for rate in last.values()] == [0, 0, 1, 1, 1, 0, 0, 0, 0, 1]
    last = {(row["n"], row["algorithm"]): row["rate"] for row in document["figures"]["figure-2"]}
    assert len(last) == 15
    assert min(last.values()) > 0.7
    needs = [row for name in ("slack", "figure-4-left", "figure-4-right") for row in document["figures"][name]]
    assert sum(row["simulated"] is None for row in needs) == 6
    assert all(row["simulated"] / 3 < row["sharp"] < row["paper"] for row in needs if row["simulated"])

    page = (out / "index.html").read_text("utf-8")
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)"', page))
    assert set(re.findall(r'href="#([^"]*)"', page)) <= set(re.findall(r'id="([^"]*)"', page))
    assert "quick run" in page
    assert "2:2 tight" in page
    assert page.count('class="verdict refuted"') == 3
    assert all(f'id="claim-{claim}' in page for claim in experiments.QUICK_CLAIMS)


def test_a_surprise_in_the_ledger_is_shown_as_text_and_fails_the_run(cli, tmp_path, monkeypatch):
    ledger = Ledger([Row("theorem-7", "<script>P_min</script>", "supported", "refuted", note="<b>")], 0, False)
    monkeypatch.setattr("rankagg.checking.verify.verify", lambda *args, **options: ledger)
    run = cli("reproduce", "--out", tmp_path, "--only", "ledger")
    page = (tmp_path / "index.html").read_text("utf-8")
    assert run.exit_code == 1
    assert "NOT as expected: theorem-7" in run.stdout
    assert "refuted, expected supported" in page
    assert "&lt;script&gt;P<sub>min</sub>&lt;/script&gt;" in page


def test_the_full_run_has_the_papers_points():
    points = {name: list(sweep(name, Settings(0, False, 1000))) for name, sweep in SWEEPS.items()}
    assert len({point.key for own in points.values() for point in own}) == sum(map(len, points.values()))
    assert {(p.d.n, p.place["mu"]) for p in points["figure-2"]} == {
        (n, mu) for n in (5, 10, 20) for mu in ("uniform", "random")
    }
    assert {point.d.n for point in points["figure-4-left"]} == set(range(5, 21))
    assert all(np.ptp(point.d.mu_float[0, 1:]) > 0 for point in points["figure-3"])


@pytest.mark.parametrize("ratio", [4, 10, 10**5])
def test_the_lopsided_family_holds_r_min_fixed(ratio):
    P = lopsided_btl(ratio).P
    weights = classify(P).weights
    assert weights.max() / weights.min() == pytest.approx(ratio)
    assert np.diff(np.sort(P.mean(0))).min() == pytest.approx(BORDA_GAP)


def test_draws_from_ln_match_plain_rejection():
    rng = np.random.default_rng(0)
    kept = np.array([P for P in (upper(*row).astype(float) for row in rng.random((4000, 6))) if is_ln(P)])
    drawn = draw_from_class("ln", 4, 2000, rng)
    assert all(map(is_ln, drawn))
    assert ks_2samp(kept.sum(1).max(1), drawn.sum(1).max(1)).pvalue > 1e-9


def test_borda_fails_on_the_share_of_gln_that_is_not_ln():
    """Three margins a, b, c uniform on (0, 1) are LN unless c > 2a + b or a > 2c + b, each of probability 1/12."""
    rows = {row["algorithm"]: row for row in failing_share("gln", 3, 4500, 0)}
    assert consistent(rows["borda"]["failures"], 4500, 1 / 6)
    assert rows["btl-ml"]["failures"] == rows["borda"]["failures"]
    assert rows["svm"]["failures"] == 0


def test_a_sample_that_defeats_a_solver_is_a_reported_failure(cli, tmp_path, monkeypatch, in_process):
    def fragile(p_hat):
        if (p_hat[:, 0, 1] > 0.8).any():
            raise ConvergenceError
        return borda(p_hat)

    monkeypatch.setitem(ALGORITHMS, "svm", replace(ALGORITHMS["svm"], function=fragile))
    d = Distribution(LN_MATRIX)
    *_, sound, _, broken = recoveries(d, 10**9, 200, 0)
    assert (sound["successes"], sound["unsolved"]) == (200, 0)
    assert consistent(broken["unsolved"], 200, 0.5)
    assert broken["successes"] + broken["unsolved"] == 200
    assert "A solver gave up on" in cli("reproduce", "--out", tmp_path, *SMALL).stdout
    assert "A solver gave up on" in (tmp_path / "index.html").read_text("utf-8")


def test_a_second_run_measures_nothing_and_writes_the_same_files(cli, tmp_path, monkeypatch, in_process):
    (tmp_path / "notes.txt").write_text("mine")
    cli("reproduce", "--out", tmp_path, *SMALL)
    first = contents(tmp_path)
    monkeypatch.setattr(Pool, "call", None)
    assert "from an earlier run" in cli("reproduce", "--out", tmp_path, *SMALL).stdout
    assert contents(tmp_path) == first
    assert first["notes.txt"] == b"mine"


def test_nothing_resumes_from_another_seed_other_trials_or_other_code(tmp_path, monkeypatch, in_process):

    def run(seed, trials):
        with open_folder(tmp_path) as folder:
            return measure(folder, Settings(seed, True, trials), ["figure-3"], workers=1)

    first, reseeded = run(0, 25), run(1, 25)
    assert reseeded.resumed == run(0, 26).resumed == 0
    assert [row["rate"] for row in reseeded.figures["figure-3"]] != [row["rate"] for row in first.figures["figure-3"]]
    assert run(0, 25).resumed == first.points
    monkeypatch.setattr(sweeps, "fingerprint", lambda: "edited")
    assert run(0, 25).resumed == 0


@pytest.mark.parametrize("make", ["file", "folder", "link"])
def test_a_users_file_is_refused_before_any_work(cli, tmp_path, monkeypatch, make):
    page = tmp_path / "index.html"
    {"file": lambda: page.write_text("mine"), "folder": page.mkdir, "link": lambda: page.symlink_to("gone")}[make]()
    monkeypatch.setattr(experiments, "measure", None)
    run = cli("reproduce", "--out", tmp_path)
    assert run.exit_code == 2
    assert "index.html was not written by rankagg" in run.stderr
    assert {path.name for path in tmp_path.iterdir()} <= {"index.html", RECORD}
    assert make != "file" or page.read_text() == "mine"


def test_our_file_is_replaced_unless_it_was_edited(tmp_path):
    with open_folder(tmp_path) as folder:
        folder.write({"a.csv": b"1"})
        folder.write({"a.csv": b"2"})
        (tmp_path / "a.csv").write_bytes(b"2, annotated")
        with pytest.raises(InputError, match="has changed"):
            folder.write({"b.csv": b"3", "a.csv": b"3"})
    assert contents(tmp_path) == {"a.csv": b"2, annotated"}


def test_two_runs_cannot_share_a_folder(cli, tmp_path):
    with open_folder(tmp_path):
        run = cli("reproduce", "--out", tmp_path, *SMALL)
    assert (run.exit_code, "another rankagg reproduce" in run.stderr) == (2, True)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--out", "file"], "is a file"),
        (["--out", "file/below"], "Not a directory"),
        (["--out", ""], "empty"),
        (["--out", "damaged"], "the record of finished work"),
        (["--out", "new", "--trials", 3], "at least 25"),
        (["--out", "new", "--trials", 10**9], "at most"),
    ],
)
def test_bad_input(cli, tmp_path, monkeypatch, options, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").touch()
    (tmp_path / "damaged").mkdir()
    (tmp_path / "damaged" / RECORD).write_text("not a database")
    run = cli("reproduce", *options)
    assert (run.exit_code, run.stdout) == (2, "")
    assert cause in run.stderr


def test_a_folder_of_the_first_release_can_still_be_used(cli, tmp_path, in_process):
    """Its points are measured afresh, since the code has changed, and its files are still known as ours."""
    (tmp_path / "index.html").write_bytes(b"the old page")
    with closing(sqlite3.connect(tmp_path / ".rankagg-reproduce.sqlite")) as record, record:
        record.execute("CREATE TABLE points (key TEXT PRIMARY KEY, rows TEXT)")
        record.execute("CREATE TABLE files (name TEXT, digest TEXT, PRIMARY KEY (name, digest))")
        record.execute("INSERT INTO points VALUES ('an old key', '[]')")
        record.execute("INSERT INTO files VALUES ('index.html', ?)", [hashlib.sha256(b"the old page").hexdigest()])
    assert cli("reproduce", "--out", tmp_path, *SMALL).exit_code == 0
    assert b"<html" in (tmp_path / "index.html").read_bytes()
