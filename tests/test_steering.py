"""Slacks, premises, honest counts and labels, calls that hang, and saving."""

import json
import math
import signal
import sys
import threading
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import z3

import rankagg as ra
from rankagg.counterexamples import schedule
from rankagg.model.conditions import Grid
from rankagg.model.conditions.construction import fingerprints
from rankagg.report import counterexample as report

SAMPLING_ALONE = {"cases": 0, "paths": 0, "time_limit": math.inf}
SMALL = {"max_items": 3, "cases": 100, "samples": 20, "time_limit": math.inf}
LONG_ENOUGH = 600
"""Seconds, for a search that ends at once unless it hangs."""
USERS = """
def true(P): return True
def never(P): return False
def large(P): return len(P) > 2
def slack(P): return 1 - 2 * P[0, 1]
def no_template(P, text=""): return text != "{{1}}"
def press_ctrl_c():
    import signal, time
    signal.raise_signal(signal.SIGINT)
    while True: time.sleep(0.01)
def interrupts_at_four(P): return len(P) < 4 or press_ctrl_c()
def interrupts_after_failing(P, failed=[]):
    if failed: press_ctrl_c()
    failed.append(True)
    return False
"""


@pytest.fixture
def users(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("steer.py").write_text(USERS)


@pytest.fixture
def no_grace(monkeypatch):
    """A call that hangs is given up at the time limit, and not a while later."""
    monkeypatch.setattr("rankagg.counterexamples.watchdog.GRACE_SECONDS", 0)


def test_a_slack_is_driven_below_zero():
    def slack(P):
        return float(abs(P[0, 1] - 0.3) + abs(P[0, 2] - 0.8) + abs(P[1, 2] - 0.6)) - 0.02

    settings = {"min_items": 3, "max_items": 3, **SAMPLING_ALONE}
    found = [ra.find_counterexample(slack, seed=seed, **settings) for seed in range(5)]
    blind = [ra.find_counterexample(lambda P: slack(P) >= 0, seed=seed, **settings) for seed in range(5)]
    assert sum(map(bool, found)) >= sum(map(bool, blind)) + 3


def test_a_slack_of_zero_or_of_rounding_holds():
    assert ra.search_counterexample(lambda P: P[0, 1] - P[0, 1], **SMALL).least_slack == 0
    assert ra.find_counterexample(lambda P: 0.3 - (0.1 + 0.2), **SMALL) is None
    with pytest.raises(ra.InputError, match="returned nan"):
        ra.find_counterexample(lambda P: math.nan, **SMALL)


def test_zero_is_not_silently_taken_for_true():
    with pytest.raises(ra.InputError, match="return False if that is a failure"):
        ra.search_counterexample(lambda P: int(P[0, 1] < 0.6), **SMALL)
    assert ra.search_counterexample(lambda P: -1e-12 if P[0, 1] > 0.6 else 1.0, **SMALL).proved_up_to is None


def test_zero_from_a_premise_is_not_silently_taken_for_met():
    with pytest.raises(ra.InputError, match="return False if that is a failure"):
        ra.search_counterexample(lambda P: P[0, 1] < 0.6, premise=lambda P: int(P[0, 1] < 0.6), **SMALL)


@pytest.mark.parametrize("zero", [Fraction(0), 0.0])
@pytest.mark.parametrize("role", ["holds", "premise"])
def test_a_zero_among_booleans_is_not_read_as_holding(role, zero):
    asked = {"holds": lambda P: P[0, 1] > 0, role: lambda P: P[0, 1] < 0.6 or zero}
    with pytest.raises(ra.InputError, match="no number but 0"):
        ra.search_counterexample(**asked, **SMALL)


@pytest.mark.parametrize("slack", [Fraction(-1, 10**30), -1, -1e-6])
def test_a_predicate_may_mix_true_with_a_slack_that_fails(slack):
    assert ra.find_counterexample(lambda P: P[0, 1] < 0.6 or slack, **SMALL).P[0, 1] >= 0.6


def test_a_predicate_may_mix_true_with_a_slack_that_reaches_zero():
    search = ra.search_counterexample(lambda P: P[0, 1] < 0.6 or P[0, 1] - 0.6, **SMALL)
    assert (search.least_slack, search.proved_up_to) == (0, 3)


def test_the_cases_that_meet_a_premise_are_counted():
    judged = []
    search = ra.search_counterexample(
        lambda P: not judged.append(P), premise=lambda P: len(P) == 2 and P[0, 1] > 0.5, input="predicate", **SMALL
    )
    assert 0 < search.met_premise == len(judged) < search.tried
    assert "no case of 3 items met the premise" in report.text(search)


def test_a_premise_that_nothing_meets_is_inconclusive(users, cli):
    for name in ("steer.py:true", "borda"):
        result = cli(
            "counterexample",
            name,
            "--premise",
            "steer.py:never",
            "--under",
            "sst",
            "--max-items",
            2,
            "--expect",
            "none",
        )
        assert (result.exit_code, result.stdout.split(":")[0]) == (1, "Inconclusive")
        assert "proved:" not in result.stdout
    with pytest.raises(ra.InputError, match="inconclusive"):
        ra.find_counterexample("steer.py:true", premise="steer.py:never", **SMALL)


def test_a_witness_with_a_slack_and_a_premise_pastes_and_replays(users, cli):
    question = ["counterexample", "steer.py:slack", "--premise", "steer.py:large"]
    exec(cli(*question, "--format", "pytest", "--save", "w.json").stdout, pasted := {})
    pasted["test_slack_fails_under_any"]()
    assert json.loads(Path("w.json").read_text())["n"] == 3
    assert cli(*question, "--replay", "w.json").exit_code == 0
    assert cli(*question[:3], "steer.py:never", "--replay", "w.json").exit_code == 2


def test_labellings_of_one_matrix_count_once():
    search = ra.search_counterexample(lambda P: True, "gln", min_items=5, max_items=5, cases=130, paths=0, samples=0)
    assert [(part.cases, part.distinct) for part in search.exhausted] == [(120, 1)]
    assert "1 distinct matrix" in report.text(search)
    tournaments = [len(set(fingerprints(Grid(n, 3).everything() / 3))) for n in (3, 4, 5, 6)]
    assert tournaments == [2, 4, 12, 56]


def start_with_the_largest_size(monkeypatch):
    take_turns = schedule.take_turns

    def largest_first(spent, *rest):
        spent.update({stage: -1000 * stage.n for stage in spent})
        return take_turns(spent, *rest)

    monkeypatch.setattr(schedule, "take_turns", largest_first)


def test_a_completed_search_does_not_depend_on_whose_turn_it_was(monkeypatch):
    def search():
        return ra.search_counterexample(lambda P: P.sum(0).max() < 1.93, "ln", **SMALL | {"max_items": 5}).to_dict()

    usual = search()
    start_with_the_largest_size(monkeypatch)
    assert search() == usual


def test_a_slow_predicate_starves_no_size(monkeypatch):
    """On a clock that only the predicate moves, the time allows 60 calls, and enumeration alone would take them all."""
    now = [0]
    monkeypatch.setattr("time.monotonic", lambda: now[0])

    def slow(P):
        now[0] += 1000
        return len(P) < 6

    assert ra.find_counterexample(slow, time_limit=60_000).n == 6


@pytest.mark.parametrize(
    ("holds", "exact"),
    [
        (lambda P: P[0, 1] < 0.6, True),
        (lambda P: P[0, 1] + 0.1 < 0.6, True),
        (lambda P: ra.borda(P).scores[0] < 0.2, True),
        (lambda P: ra.least_squares(P).scores[0] < 0.2, False),
        (lambda P: P[0, 1].numerator / P[0, 1].denominator < 0.6, False),
        (lambda P: P[0, 1] < math.sqrt(0.3), False),
        (lambda P: (P > 0.5).mean() > 0.3, False),
    ],
)
def test_exact_means_that_no_float_took_part(holds, exact):
    search = ra.search_counterexample(holds, **SMALL)
    assert search.witness.violation.exact == exact
    assert ("confirmed on exact fractions" in report.text(search)) == exact


def test_a_true_predicate_about_borda_has_no_witness():
    def ties_agree(P):
        scores = ra.borda(P).scores
        totals = P.sum(0)
        return np.array_equal(scores[:, None] > scores, totals[:, None] > totals)

    assert ra.find_counterexample(ties_agree, **SMALL | {"cases": 1000}) is None


@pytest.mark.parametrize("calls", [0, 5])
@pytest.mark.parametrize("way", ["loops", "waits", "swallows"])
def test_a_conjecture_that_hangs_costs_its_time_limit(way, calls, no_grace):
    over = threading.Event()
    made = []

    def hangs(P):
        made.append(P)
        while len(made) > calls and not over.is_set():
            try:
                over.wait(None if way == "waits" else 0.001)
            except BaseException:
                if way != "swallows":
                    raise
        return True

    try:
        with pytest.raises(TimeoutError):
            ra.find_counterexample(hangs, time_limit=0.2)
    finally:
        over.set()


def test_a_call_that_is_left_waiting_does_not_hold_up_the_next_search(no_grace):
    over = threading.Event()
    try:
        with pytest.raises(TimeoutError):
            ra.find_counterexample(lambda P: over.wait(), time_limit=0.01)
        search = ra.search_counterexample(lambda P: False, time_limit=LONG_ENOUGH)
    finally:
        over.set()
    assert not search.timed_out
    assert search.witness.violation.exact


def test_a_call_that_is_left_waiting_is_given_up_under_a_debugger(no_grace):
    over = threading.Event()
    debugger = sys.gettrace()
    sys.settrace(lambda frame, event, value: None)
    try:
        with pytest.raises(TimeoutError):
            ra.find_counterexample(lambda P: over.wait(), time_limit=0.01)
    finally:
        sys.settrace(debugger)
        over.set()


def test_ctrl_c_prints_what_was_tried(users, cli):
    result = cli("counterexample", "steer.py:interrupts_at_four", "--paths", 0, "--time-limit", "inf")
    assert result.exit_code == 130
    assert "This is evidence, not a proof" in result.stdout
    assert "stopped early: by Ctrl-C" in result.stdout


def test_ctrl_c_keeps_the_witness_so_far(users, cli):
    arguments = ["steer.py:interrupts_after_failing", "--input", "predicate", "--time-limit", "inf"]
    assert cli("counterexample", *arguments, "--save", "w.json").exit_code == 130
    saved = json.loads(Path("w.json").read_text())
    assert saved["found"]
    assert saved["interrupted"]
    assert saved["timed_out"]


def test_ctrl_c_does_not_wait_for_the_solver_and_still_stops_a_program(monkeypatch):
    over = threading.Event()

    def check(solver, *assumptions):
        signal.raise_signal(signal.SIGINT)
        over.wait()  # like z3, this cannot be broken into

    monkeypatch.setattr(z3.Solver, "check", check)
    try:
        with pytest.raises(KeyboardInterrupt) as stop:
            ra.find_counterexample(lambda P: True, **SMALL)
    finally:
        over.set()
    assert stop.value.search.interrupted
    assert stop.value.search.proved_up_to is None


def test_an_option_that_only_looks_like_a_literal_is_text(users, cli):
    arguments = ["steer.py:no_template", "--option", "text={{1}}", "--max-items", 2]
    assert cli("counterexample", *arguments, "--expect", "found").exit_code == 0


def test_saving_destroys_nothing(users, cli):
    found = ["counterexample", "borda", "--under", "gln", "--save"]
    assert cli(*found, "w.json").exit_code == 0
    Path("other.json").write_text('{"P": 1}')
    before = {path: path.read_bytes() for path in Path().glob("*.*")}
    for arguments in (
        ["counterexample", "steer.py:never", "--save", "steer.py"],
        [*found, "other.json"],
        ["counterexample", "copeland", "--replay", "w.json", "--save", "w.json"],
        ["counterexample", "borda", "--under", "ln", "--max-items", 3, "--save", "w.json"],
    ):
        result = cli(*arguments)
        assert result.exit_code == 2
        assert "cannot write" in result.stderr
    assert {path: path.read_bytes() for path in Path().glob("*.*")} == before
    assert cli(*found, "w.json").exit_code == 0


def test_a_fault_on_many_items_does_not_hide_a_small_witness(monkeypatch):
    start_with_the_largest_size(monkeypatch)
    witness = ra.find_counterexample(lambda P: [0, 0, Fraction(1), -1][len(P)] > 0, **SMALL | {"max_items": 4})
    assert witness.n == 3
