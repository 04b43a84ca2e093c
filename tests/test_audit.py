"""The audit names each planted fault, and survives hostile rankers."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

from rankagg.auditing.probes import PROBES
from rankagg.auditing.results import CELLS
from rankagg.auditing.run import audit
from rankagg.errors import InputError
from rankagg.model.conditions import classify
from rankagg.rankers.conventions import Convention
from rankagg.rankers.pasted import PastedTest, caller
from rankagg.report.audit import pytest_module

pytestmark = pytest.mark.usefixtures("shared_workers")
AMPLE = {"budget": 3600, "timeout": 120}
AMPLE_FLAGS = ("--budget=3600", "--timeout=120")

FAULTY = """
import os, signal, time, warnings
import numpy as np

def good(wins):
    return (wins / np.maximum(wins + wins.T, 1)).sum(1)

def count_wins(wins):
    return wins.sum(1)

def stops_early(wins):
    theta, games = np.zeros(len(wins)), wins + wins.T
    for _ in range(150):
        theta += 2 * (wins - games / (1 + np.exp(theta - theta[:, None]))).sum(1) / games.sum(1)
    return theta

def backwards(wins):
    return -good(wins)

def noisy(wins):
    return good(wins) + np.random.normal(0, 0.05, len(wins))

def elo(n, pairs):
    ratings = [0.0] * n
    for winner, loser in pairs:
        step = 32 / (1 + 10 ** ((ratings[winner] - ratings[loser]) / 400))
        ratings[winner] += step
        ratings[loser] -= step
    return ratings

def seeded_elo(wins):
    rows = np.repeat(np.argwhere(wins), wins[wins > 0].astype(int), axis=0)
    return elo(len(wins), np.random.default_rng(0).permutation(rows).tolist())

def rounds(wins):
    return np.round(good(wins) / len(wins), 1)

def nan_at_seven(wins):
    return good(wins) * (np.nan if len(wins) >= 7 else 1)

def raises_at_five(wins):
    return good(wins)[[*range(min(len(wins), 4)), *[99] * (len(wins) - 4)]]

def favours_low_numbers(wins):
    return good(wins) - 0.1 * np.arange(len(wins))

def log_odds(wins):
    return np.log((wins + np.eye(len(wins))) / (wins.T + np.eye(len(wins)))).sum(1) * (1 + 0 / wins.sum(0))

def per_win(wins):
    return good(wins) ** 2 / good(wins)

def ignores_sweeps(wins):
    return good(wins * (wins.T > 0))

def two_is_too_few(wins):
    return good(wins) + 0 * wins[2, 2]

def normalises_in_place(wins):
    wins /= wins.sum()
    return (wins > wins.T).sum(1)

def sorts_in_place(pairs):
    pairs.sort()
    return {item: sum(winner == item for winner, _ in pairs) for item in range(5)}

def refuses(wins):
    if (wins + np.eye(len(wins)) == 0).any():
        if len(wins) == 4:
            raise ValueError("some items never met")
        warnings.warn("a perfect record has no finite score")
        return np.full(len(wins), np.nan)
    return good(wins)

def hang():
    # It winds its alarm forward, so that no test has to wait for it.
    signal.setitimer(signal.ITIMER_REAL, min(signal.getitimer(signal.ITIMER_REAL)[0], 0.001))
    time.sleep(600)

def deaf(wins):
    if not wins.sum(0).all():
        signal.signal(signal.SIGALRM, signal.SIG_IGN)  # as compiled code is
        time.sleep(600)
    return good(wins)

def hostile(wins):
    print("chatter")
    os.write(1, b"{")
    if len(wins) == 2:
        os._exit(3)
    if not wins.sum(0).all():
        hang()
    if not wins.sum(1).all():
        raise SystemExit
    return good(wins)

def hangs_at_six(wins):
    if len(wins) >= 6:
        hang()
    return good(wins)

def slow(wins):
    time.sleep(0.3)
    return good(wins)
"""


@pytest.fixture(autouse=True, scope="module")
def faulty(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rankers")
    (folder / "faulty.py").write_text(FAULTY)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.syspath_prepend(folder)
        yield


def pasted_tests(source, **names):
    exec(source, names)
    return [value for name, value in names.items() if name.startswith("test_")]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("ranker", "check", "cause"),
    [
        ("good", "gln/uniform", "wrong-limit"),
        ("count_wins", "btl/skewed", "wrong-limit"),
        ("stops_early", "btl/skewed", "extreme-skew"),
        ("backwards", "btl/uniform", "reversed"),
        ("noisy", "btl/uniform", "noise"),
        ("elo", "ln/skewed", "noise"),
        ("seeded_elo", "btl/uniform", "noise"),
        ("rounds", "btl/uniform", "ties-or-nan"),
        ("nan_at_seven", "ln/uniform", "ties-or-nan"),
        ("raises_at_five", "btl/uniform", "crash"),
        ("favours_low_numbers", "relabelling", "depends-on-labels"),
        ("elo", "row-order", "depends-on-row-order"),
        ("log_odds", "unbeaten", "ties-or-nan"),
        ("per_win", "winless", "ties-or-nan"),
        ("ignores_sweeps", "unbeaten", "wrong-order"),
        ("good", "disconnected", "ranks-across-groups"),
        ("two_is_too_few", "two-items", "crash"),
        ("normalises_in_place", "mutates-input", "mutates-input"),
        ("sorts_in_place", "mutates-input", "mutates-input"),
    ],
)
def test_a_planted_fault_is_named_and_its_test_fails_as_pasted(ranker, check, cause):
    outcome = audit(f"faulty.py:{ranker}", only=check, **AMPLE).outcomes[check]
    assert (outcome.verdict, outcome.cause) == ("fails", cause)
    [test] = pasted_tests(outcome.test)
    with pytest.raises(IndexError if cause == "crash" else AssertionError):
        test()
    if ranker not in ("elo", "sorts_in_place") and check != "gln/uniform":  # `refuses` is right on all the others
        pasted_tests(outcome.test.replace(f"['{ranker}']", "['refuses']"))[0]()


def test_a_pasted_test_passes_on_an_option_that_is_no_literal():
    def ranker(wins, link):
        return link(wins.sum(axis=1))

    outcome = audit(ranker, only="two-items", options={"link": np.negative}, **AMPLE).outcomes["two-items"]
    [test] = pasted_tests(outcome.test, ranker=ranker)
    with pytest.raises(AssertionError):
        test()
    [mended] = pasted_tests(outcome.test, ranker=lambda wins, link: -ranker(wins, link))
    mended()


def test_a_whole_audit_as_json(cli):
    result = cli("audit", "faulty:good", "--format", "json", "--require", "btl,ln/skewed", *AMPLE_FLAGS)
    document = json.loads(result.stdout)
    assert result.exit_code == 0
    assert (tuple(document["cells"]), tuple(document["probes"])) == (CELLS, tuple(PROBES))
    assert [cell["verdict"] for cell in document["cells"].values()] == ["passes"] * 4 + ["fails"] * 3
    seen = document["cells"]["ln/skewed"]["coverage"]
    assert (seen["most_items"], seen["most_skew"], seen["least_gap"], seen["skipped"]) == (12, 1000, 0.01, 0)
    witness = document["cells"]["gln/uniform"]["witness"]
    assert np.sum(witness["wins"]) == 21
    assert classify(witness["P"]).name == "gln"
    need = document["need"]
    assert 0.7 < need["m"] / need["references"]["borda"] < 1.4  # it is Borda's count


def test_require_decides_the_exit_status_and_the_views_print(cli):
    chosen = ("audit", "faulty:count_wins", "--only", "btl/skewed,disconnected", *AMPLE_FLAGS)
    result = cli(*chosen, "--require", "btl/skewed", "--require", "two-items")
    assert result.exit_code == 1
    assert "wins = [[0, " in result.stdout
    assert result.stderr.strip().endswith("faulty:count_wins: btl/skewed")
    assert "| **wrong-limit** |" in cli(*chosen, "--format", "markdown").stdout
    assert len(pasted_tests(cli(*chosen, "--format", "pytest").stdout)) == 2


def test_a_clear_refusal_or_warning_passes():
    found = audit("faulty:refuses", only="probes", **AMPLE)
    assert not found.unmet("probes")
    assert found.probes["draws"].verdict == "not applicable"
    assert "never met" in found.probes["disconnected"].detail
    assert pytest_module(found).startswith("#")


def test_a_hostile_ranker_costs_one_verdict_each_time(cli, capfd):
    done = cli("audit", "faulty.py:hostile", "--format=json", "--only=probes,btl/uniform", *AMPLE_FLAGS)
    assert (done.exit_code, capfd.readouterr().out) == (0, "")
    document = json.loads(done.stdout)
    causes = {name: probe["cause"] for name, probe in document["probes"].items()}
    assert (causes["two-items"], causes["unbeaten"], causes["winless"]) == ("crash", "time-out", "crash")
    assert "status 3" in document["probes"]["two-items"]["detail"]
    assert document["cells"]["btl/uniform"]["verdict"] == document["probes"]["relabelling"]["verdict"] == "passes"


def test_a_ranker_that_is_deaf_to_its_alarm_is_replaced():
    found = audit("faulty:deaf", only="unbeaten,winless", budget=3600, timeout=2)
    assert (found.probes["unbeaten"].cause, found.probes["winless"].verdict) == ("time-out", "passes")


def test_a_hang_is_paid_for_once():
    found = audit("faulty:hangs_at_six", only="btl,ln,two-items", **AMPLE)
    assert {cell.cause for cell in found.cells.values()} == {"time-out"}
    assert [cell.found_in for cell in found.cells.values()] == [None, *["btl/uniform"] * 3]
    assert found.probes["two-items"].verdict == "passes"


def test_a_test_whose_helpers_differ_brings_its_own():
    def last_rows_count(xs, ys, winners, weights=None):
        """Only without weights, and on more games than the audit uses to compare the two forms."""
        if weights is None:
            weights = [1.0] * len(xs) if len(xs) < 1000 else 0.9 ** np.arange(len(xs))[::-1]
        won = [x if winner == 1 else y for x, y, winner in zip(xs, ys, winners)]
        return np.bincount(won, weights, max(*xs, *ys) + 1)

    found = audit(last_rows_count, only="btl/skewed,row-order", **AMPLE)
    source = pytest_module(found)
    assert (source.count("def run_ranker"), source.count("def games")) == (2, 1)
    exec(source, names := {"ranker": last_rows_count})
    tests = [value for name, value in names.items() if name.startswith("test_")]
    assert len(tests) == 2
    for test in tests:
        with pytest.raises(AssertionError):
            test()


def test_a_spent_budget_is_inconclusive_and_no_pass():
    found = audit("faulty:slow", budget=0.7)
    assert {outcome.verdict for outcome in found.cells.values()} == {"inconclusive"}
    assert found.unmet("btl/uniform") == ["btl/uniform"]
    assert found.need.m is None


def test_the_decorator_takes_expected_failures():
    suite = """
        from rankagg.auditing.decorator import parametrize_with_checks

        def count_wins(wins):
            return wins.sum(1)

        expected = {"btl/skewed": "it ignores who met whom", "unbeaten": "mended since"}

        @parametrize_with_checks(
            [count_wins], checks="btl,unbeaten,disconnected", expected_failures=expected, budget=3600, timeout=120
        )
        def test_ranker(ranker, check):
            check(ranker)
    """
    Path("test_mine.py").write_text(textwrap.dedent(suite))
    command = [sys.executable, "-m", "pytest", "-v", "--import-mode=importlib", "-p", "no:cacheprovider"]
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST")}
    shown = subprocess.run(command, capture_output=True, text=True, env=env | {"COLUMNS": "200"}).stdout
    for line in ("btl/uniform] PASSED", "btl/skewed] XFAIL (it ignores", "unbeaten] FAILED", "disconnected] FAILED"):
        assert line in shown


@pytest.mark.parametrize(
    ("ranker", "input"),
    [
        (lambda wins: wins.sum(1), None),
        (lambda p_hat: p_hat.sum(0) * 10, None),
        (lambda data: np.bincount([winner for winner, _ in data]), "pairs"),
        (lambda n_items, data: np.bincount([winner for winner, _ in data], minlength=n_items), None),
        (lambda data, n: np.bincount([winner for winner, _ in data], minlength=n), None),
        (lambda winners, losers: {item: winners.count(item) for item in (2, 1, 0)}, None),
        (lambda xs, ys, winners: np.bincount([x if w == 1 else y for x, y, w in zip(xs, ys, winners)]), None),
    ],
)
def test_every_convention_keeps_the_orientation_in_the_call_and_in_its_source(ranker, input):
    wins, convention = np.array([[0.0, 9, 6], [1, 0, 7], [4, 3, 0]]), Convention.of(ranker, input)
    arguments, _ = convention.arguments(wins, 5)
    assert convention.read(ranker(*arguments), 3) == pytest.approx([15, 8, 7])
    test = PastedTest("call")
    test.add(["pass"], [caller(convention)])
    exec(test.source, names := {})
    assert names["run_ranker"](ranker, wins.tolist(), 5) == pytest.approx([15, 8, 7])


@pytest.mark.parametrize(
    ("ranker", "settings", "message"),
    [
        ("faulty:missing", {}, "no attribute 'missing'"),
        ("missing.py:f", {}, "FileNotFoundError"),
        (lambda a, b: a, {}, "cannot call a function of \\(a, b\\)"),
        ("faulty:good", {"only": "sst"}, "unknown check"),
        ("faulty:good", {"budget": float("nan")}, "budget= takes a positive number of seconds, not nan"),
        (3, {}, "expected a function"),
        (lambda wins, link: link(wins), {"options": {"link": lambda x: x}}, "cannot send the option link"),
    ],
)
def test_bad_input_is_named(ranker, settings, message):
    with pytest.raises(InputError, match=message):
        audit(ranker, **settings)
