"""The ledger, through the plugin and through `rankagg verify`."""

import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from rankagg import InputError, strategies
from rankagg.checking.ledger import selects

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
    assert "--seed 5" in done.stdout


def test_the_plugin_is_silent_and_light_without_claims(tmp_path):
    (tmp_path / "test_plain.py").write_text("import sys\ndef test(): assert not {'numpy', 'rich'} & set(sys.modules)")
    done = run_pytest(tmp_path)
    assert done.returncode == 0
    assert "rankagg" not in done.stdout


def test_verify_ignores_the_users_configuration(cli, tmp_path, monkeypatch):
    (tmp_path / "conftest.py").write_text("raise SystemExit(9)")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTEST_ADDOPTS", "--no-such-option")
    result = cli("verify", "lemma-24", "--format", "json", "--junit", "report.xml")
    claims = json.loads(result.stdout)["claims"]
    assert result.exit_code == 0
    assert [(row["id"], row["verdict"]) for row in claims] == [
        ("lemma-24", "refuted"),
        ("lemma-24/repaired", "supported"),
    ]
    assert len(ElementTree.parse("report.xml").findall(".//testcase")) == 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["conftest.py", "report.xml"]


def test_a_seed_fixes_the_run_for_any_number_of_workers(cli):
    def run(*args):
        return json.loads(cli("verify", "lemma-3", "theorem-7", "mallows", "--format", "json", *args).stdout)["claims"]

    alone = run("--seed", 3, "--workers", 1)
    assert alone == run("--seed", 3, "--workers", 3)
    assert (
        alone[0]["digest"] != json.loads(cli("verify", "lemma-3.1", "--format", "json").stdout)["claims"][0]["digest"]
    )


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
