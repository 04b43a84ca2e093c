"""The ledger, through the plugin and through `rankagg verify`."""

import json
import re
import shlex
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import strategies as st

import rankagg as ra
from rankagg import InputError, strategies
from rankagg.checking.ledger import Ledger, Row, in_order, selects
from rankagg.checking.verify import claims_named
from rankagg.report.ledger import ledger_page, ledger_text

CLAIMS = '''
from hypothesis import strategies as st
from rankagg.checking.claims import claim

@claim("mine/true", x=st.integers(0, 50))
def test_true(check, x):
    """x is at most 50."""
    assert x <= 50

@claim("mine/false", x=st.integers(0, 50))
@claim("mine/erratum", refuted_by={"x": 9})
@claim("mine/stale-erratum", refuted_by={"x": 1})
def test_false(check, x):
    """x is under 7."""
    assert x < 7

@claim("mine/broken-erratum", refuted_by={"x": 0})
def test_broken(check, x):
    assert 1 / x

@claim("mine/borderline")
def test_borderline(check):
    check.fails_at_most(0.5, lambda trials, rng: trials // 2)
'''


def run_pytest(folder, *args):
    command = [sys.executable, "-m", "pytest", "-q", *args]
    return subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", check=False)


def test_each_verdict_reaches_the_table_and_the_json(tmp_path):
    (tmp_path / "test_mine.py").write_text(CLAIMS)
    done = run_pytest(tmp_path, "-n", "2", "--rankagg-json=ledger.json", "--rankagg-seed=5")
    rows = {row["id"]: row for row in json.loads((tmp_path / "ledger.json").read_text())["claims"]}
    assert {name.removeprefix("mine/"): row["verdict"] for name, row in rows.items()} == {
        "true": "supported",
        "false": "refuted",
        "erratum": "refuted",
        "stale-erratum": "inconclusive",
        "broken-erratum": "error",
        "borderline": "inconclusive",
    }
    assert rows["mine/false"]["witness"] == {"x": 7}
    assert "4 failed, 2 passed" in done.stdout
    assert "case:   x=7" in done.stdout
    replay = re.search(r"replay: (.*mine/false.*)", done.stdout)[1]
    assert replay == "pytest test_mine.py --rankagg-claim mine/false --rankagg-seed 5"
    again = run_pytest(tmp_path, *shlex.split(replay)[1:])
    assert "1 failed, 5 deselected" in again.stdout


def test_a_claim_runs_without_the_plugin_and_its_replay_loads_it(tmp_path, monkeypatch):
    (tmp_path / "test_mine.py").write_text(CLAIMS)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    done = run_pytest(tmp_path)
    assert "4 failed, 2 passed" in done.stdout
    replay = shlex.split(re.search(r"replay: (.*mine/false.*)", done.stdout)[1])[1:]
    assert "1 failed, 5 deselected" in run_pytest(tmp_path, *replay, "--no-summary", "--rankagg-json=out").stdout
    assert [row["id"] for row in json.loads((tmp_path / "out").read_text())["claims"]] == ["mine/false"]


def rows_of(test):
    return {claim.id: claim.run()[0] for claim in test.claims}


def test_an_impossible_event_is_an_error_unless_it_is_the_pinned_witness():
    @ra.claim("drawn", epsilon=st.integers(0, 9))
    @ra.claim("example", examples=[{"epsilon": 6}])
    @ra.claim("possible", epsilon=st.integers(0, 5))
    @ra.claim("pinned", shown_by={"epsilon": 9})
    def test(check, epsilon):
        check.deviation(epsilon, largest=5)

    rows = rows_of(test)
    assert [row.verdict for row in rows.values()] == ["error", "error", "supported", "supported"]
    assert (rows["drawn"].witness, rows["drawn"].note) == (
        {"epsilon": 6},
        "ImpossibleEventError: ε is 6, but no deviation can exceed 5",
    )


def test_evidence_says_what_the_verdict_rests_on():
    @ra.claim("fixed", step=lambda check: None)
    @ra.claim("random", step=lambda check: check.rng)
    @ra.claim("drawn", step=st.just(lambda check: None))
    @ra.claim("proof", step=lambda check: check.proved(7))
    @ra.claim("broken proof", step=lambda check: (check.proved(7), 1 / 0))
    def test(check, step):
        step(check)

    found = [(row.evidence, row.proved_up_to) for row in rows_of(test).values()]
    assert found == [("exact", None), ("sampled", None), ("sampled", None), ("proved", 7), ("exact", None)]


def test_headroom_is_the_size_over_the_need():
    def measure(check):
        return check.headroom(10**6, 0.05, lambda m: lambda trials, rng: rng.binomial(trials, 0.05 ** (m / 1000)))

    @ra.claim("mine", about=ra.About(headroom=measure))
    def test(check):
        pass

    assert 800 < rows_of(test)["mine"].headroom < 1250


def test_the_papers_rows_are_fair_and_fit_a_screen():
    rows = in_order(claim.blank_row() for claim in claims_named().values() if claim.about.paper)
    errata = [row.id for row in rows if row.expected == "refuted"]
    assert errata == [row.id for row in rows if row.kind == "erratum"]
    assert errata == ["equation-8/objective", "theorem-16", "lemma-24"]

    # The suite gives the verdicts. Here the rows only need figures to show.
    for row in rows:
        row.verdict = row.expected
        row.cases = row.trials = 999_999
        row.headroom = 4e10 if row.id == "corollary-8" else None
        if row.id.startswith("figure-1/") and row.kind == "statement":
            row.converges = row.witness is None
    papers = Ledger(rows, 0, False)
    short = ledger_text(papers).splitlines()
    assert len(short) <= 55
    assert [line.split() for line in short if "btl-ml  " in line] == [["btl-ml", "✓", "✓", "✗"]]
    assert all(row.summary in "\n".join(short) for row in papers.rows)
    whole = ledger_text(papers, all_rows=True).splitlines()
    assert {row.id for row in papers.rows} <= {line.partition(" ")[0] for line in whole}
    assert max(map(len, short + whole)) <= 100
    assert re.findall(r'id="claim-([^"]*)"', ledger_page(papers)).count("theorem-7") == 1
    assert len(re.findall(r'id="claim-', ledger_page(papers))) == len(papers.rows)


def test_a_surprise_is_shown_in_full_and_stays_text():
    rows = [Row(f"mine/{k}", "True.", "supported", "supported") for k in range(40)]
    rows.append(Row("mine/bad", "<b>\x1b[2J", "supported", "refuted", witness={"P": 3}, note="why", replay="again"))
    ledger = Ledger(rows, 0, False)
    text = ledger_text(ledger)
    assert "! mine/bad is REFUTED, not supported: <b>\\x1b[2J\n  case:   P=3\n  why\n  replay: again" in text
    assert "mine/7" not in text
    assert "<b>\x1b" not in ledger_page(ledger)


def test_list_and_explain_run_no_claim(cli, monkeypatch):
    monkeypatch.setattr("rankagg.checking.claims.Claim.run", None)
    listed = json.loads(cli("verify", "--list", "--format", "json").stdout)["claims"]
    assert len({claim["id"] for claim in listed}) == len(listed) > 150
    assert all(claim["statement"] and "{" not in claim["statement"] for claim in listed)
    assert max(map(len, cli("verify", "--list").stdout.splitlines())) <= 100
    said = cli("verify", "--explain", "theorem-16", "corollary-8").stdout
    for part in (
        "section 5.2",
        "distributions(under='btl', max_items=6)",
        "sample size:",
        "999999/1000000",
        "Rank Aggregation",
    ):
        assert part in said
    file, line = re.search(r"check: +(.*):(\d+)", said).groups()
    assert '"corollary-8"' in "".join(Path(file).read_text("utf-8").splitlines()[int(line) - 1 :][:2])
    assert "did you mean theorem-7" in cli("verify", "--explain", "theorem7").stderr
    assert cli("verify", "--explain").exit_code == 2


def test_the_plugin_is_silent_and_light_without_claims(tmp_path):
    (tmp_path / "test_plain.py").write_text("import sys\ndef test(): assert not {'numpy', 'rich'} & set(sys.modules)")
    done = run_pytest(tmp_path)
    assert done.returncode == 0
    assert "rankagg" not in done.stdout


def test_verify_ignores_the_users_configuration(cli, tmp_path, monkeypatch):
    (tmp_path / "conftest.py").write_text("raise SystemExit(9)")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTEST_ADDOPTS", "--no-such-option")
    result = cli("verify", "lemma-24", "--format", "json", "--junit", "report.xml", "--html", "page.html")
    claims = json.loads(result.stdout)["claims"]
    assert result.exit_code == 0
    assert [(row["id"], row["verdict"]) for row in claims] == [
        ("lemma-24", "refuted"),
        ("lemma-24/repaired", "supported"),
    ]
    assert len(ElementTree.parse("report.xml").findall(".//testcase")) == 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["conftest.py", "page.html", "report.xml"]


OWN = '''
from hypothesis import strategies as st
import rankagg as ra
from beside import ranker

print("loading")

@ra.claim("mine/half", x=st.integers(0, 50), climb=50)
def half(check, x):
    """x is at most the number in a file."""
    check.at_most(x, int(open("limit.txt").read()))

@ra.claim("mine/false")
def false(check):
    ra.occurrences(ranker, ra.Distribution.btl([1, 2]), 10)(5, check.rng)

def test_that_is_no_claim():
    raise SystemError
'''


@pytest.fixture
def own(tmp_path, monkeypatch):
    """A user's claims, in a folder below the working one."""
    monkeypatch.chdir(tmp_path)
    Path("my work").mkdir()
    Path("my work/claims.py").write_text(OWN)
    Path("my work/beside.py").write_text("def ranker(sample):\n    assert len(sample) > 5\n")
    Path("limit.txt").write_text("100")
    return "my work/claims.py"


def test_a_users_file_runs_with_every_output(cli, own):
    result = cli("verify", own, "--seed", 4, "--workers", 2, "--html", "page.html", "--junit", "report.xml")
    assert result.exit_code == 1
    assert re.search(r"mine/half +supported +sampled +\d+ +0.5\n", result.stdout)
    assert "1 refuted" in result.stdout
    frames = re.findall(r"(\w+\.py):\d+: ", result.stdout)
    assert frames == re.findall(r"(\w+\.py):\d+: ", Path("page.html").read_text("utf-8")) == ["claims.py", "beside.py"]
    assert "closest 0.5" in Path("page.html").read_text("utf-8")
    cases = ElementTree.parse("report.xml").findall(".//testcase")
    assert len(cases) == 2
    (failure,) = [failure.text for case in cases for failure in case.findall("failure")]
    assert re.findall(r"(\w+\.py):\d+", failure) == frames  # which is what pytest prints

    replay = re.search(r"replay: rankagg (.*)", result.stdout)[1]
    again = json.loads(cli(*shlex.split(replay), "--thorough", "--format", "json").stdout)
    assert (again["seed"], [(row["id"], row["verdict"]) for row in again["claims"]]) == (4, [("mine/false", "refuted")])


def test_a_users_file_is_listed_and_explained(cli, own):
    listed = json.loads(cli("verify", own, "--list", "--format", "json").stdout)["claims"]
    assert [claim["id"] for claim in listed] == ["mine/half", "mine/false"]
    said = cli("verify", "--explain", own, "mine/half").stdout
    assert "x is drawn from integers(min_value=0, max_value=50)" in said
    assert "my work/claims.py:8" in said


@pytest.mark.parametrize(
    ("source", "arguments", "cause"),
    [
        (None, [], "cannot load bad.py: FileNotFoundError"),
        ("def (", [], "cannot load bad.py: SyntaxError"),
        ("def test(): pass", [], "bad.py has no claim"),
        (CLAIMS.replace("mine/false", "mine/true"), [], "two claims have the id mine/true"),
        (CLAIMS, ["lemma-6"], "no claim matches"),
        (CLAIMS, ["--html", "bad.py"], "cannot write bad.py"),
    ],
    ids=range(6),
)
def test_a_faulty_file_gets_one_error(cli, own, source, arguments, cause):
    if source:
        Path("bad.py").write_text(source)
    result = cli("verify", "bad.py", *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


def test_a_claim_that_is_skipped_is_no_pass(own):
    Path("skips.py").write_text("import pytest, rankagg as ra\n@ra.claim('mine')\ndef skips(check): pytest.skip()")
    assert not ra.verify(Path("skips.py")).passed


def test_a_seed_fixes_the_run_for_any_number_of_workers():
    ids = ["lemma-3.3", "lemma-25", "equation-13/repaired", "mallows/exact"]
    in_parallel = ra.verify(ids, seed=3, workers=2).rows
    claims = claims_named(ids)
    for row in in_parallel:
        claim = claims[row.id]
        assert claim.run(seed=3)[0] == replace(row, replay="")
    assert claim.run(seed=0)[0].digest != row.digest


@pytest.mark.parametrize("workers", [1, 2])
def test_an_unknown_id_is_bad_input(cli, workers):
    result = cli("verify", "lemma-25", "theorem7", "--workers", workers)
    assert (result.exit_code, result.stdout) == (2, "")
    assert "no claim matches 'theorem7'; did you mean theorem-7" in result.stderr


def test_selection_stops_at_whole_parts():
    assert selects("Lemma-3", "lemma-3.5")
    assert not selects("theorem-2", "theorem-20")


@pytest.mark.parametrize(
    "call",
    [
        lambda: strategies.matrices("wst"),
        lambda: strategies.cyclic_matrices(max_items=2),
        lambda: strategies.btl_matrices(min_items=5, max_items=4),
        lambda: strategies.ln_matrices(max_items=99),
    ],
)
def test_strategies_refuse_impossible_requests(call):
    with pytest.raises(InputError):
        call()


def test_a_body_that_checks_nothing_cannot_pass():
    @ra.claim("mine")
    def test(check):
        return False

    def yields(check):
        yield

    assert rows_of(test)["mine"].verdict == "refuted"
    for body, cause in [(yields, "yields or awaits"), (lambda self, check: None, "is a method")]:
        with pytest.raises(InputError, match=cause):
            ra.claim("mine")(body)
    with pytest.raises(InputError, match="unknown kind"):
        ra.About(kind="theorem")
