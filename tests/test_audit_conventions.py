"""Estimators, data frames and rating objects need no wrapper: in the audit, in its pasted tests, and elsewhere."""

import os
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import rankagg as ra
from rankagg.rankers.loading import label, load
from rankagg.rankers.pasted import PastedTest, caller

pytestmark = pytest.mark.usefixtures("shared_workers")
AMPLE = {"budget": 3600, "timeout": 120}
WINS = np.array([[0.0, 3, 27], [27, 0, 29], [3, 1, 0]])


class LikeCrowdKit:
    def __init__(self, n_iter=1):
        self.n_iter = n_iter

    def fit(self, data):
        assert ((data.label == data.left) | (data.label == data.right)).all()
        self.scores_ = data.label.value_counts()
        return self


class KeepsWhatItSaw:
    def __init__(self):
        self.seen = []

    def fit(self, A):
        self.seen.append(A)
        self.ranks = self.seen[0].sum(1)


class LikeGlicko2:
    def __init__(self):
        self.rating = 0
        self.rd = 1

    def update_player(self, ratings, rds, points):
        self.rating += points[0] - 0.5


def from_battles(battles):
    decided = battles[battles.winner != "tie"]
    won = decided.model_a.where(decided.winner == "model_a", decided.model_b).value_counts()
    return pd.DataFrame({"model": won.index.astype(str), "rating": won.to_numpy()})


def annotated(table: pd.DataFrame):
    return {item: SimpleNamespace(mu=count) for item, count in table.winner.value_counts().items()}


OURS = [LikeCrowdKit, LikeCrowdKit(n_iter=5), KeepsWhatItSaw, KeepsWhatItSaw(), LikeGlicko2, from_battles, annotated]
THEIRS = ["trueskill:TrueSkill", "trueskill:rate_1vs1", "elote:EloCompetitor", "openskill.models:PlackettLuce"]


@pytest.mark.parametrize("ranker", OURS + THEIRS, ids=label)
def test_it_is_called_alike_here_in_an_audit_and_in_a_pasted_test(ranker):
    if isinstance(ranker, str):
        pytest.importorskip(ranker.partition(":")[0])
    adapter = ra.Ranker(ranker)
    assert adapter.one(WINS.T).argmax() == 2  # and this call must leave nothing behind
    scores = adapter.one(WINS, 5)
    assert np.argsort(-scores).tolist() == [1, 0, 2]
    test = PastedTest("call")
    test.add(["pass"], [caller(adapter.convention)])
    exec(test.source, names := {})
    assert names["run_ranker"](load(ranker), WINS.tolist(), 5) == pytest.approx(scores)
    checks = "two-items,mutates-input,draws,sides"
    assert not ra.audit(ranker, only=checks, **AMPLE).unmet(checks)


def test_recovery_and_the_counterexample_search_take_an_estimator():
    assert ra.recovery(LikeCrowdKit, ra.Distribution.btl([1, 3, 9]), 1000, trials=3, rng=0).successes == 3
    assert ra.find_counterexample(KeepsWhatItSaw, under="gln") is not None


def test_an_estimator_that_changes_its_frame_is_caught():
    class AddsAColumn(LikeCrowdKit):
        def fit(self, data):
            data["weight"] = 1
            return super().fit(data)

    outcome = ra.audit(AddsAColumn, only="mutates-input", **AMPLE).probes["mutates-input"]
    exec(outcome.test, names := {"ranker": AddsAColumn})
    with pytest.raises(AssertionError):
        next(test for name, test in names.items() if name.startswith("test_"))()


def test_options_for_a_model_that_is_already_made_are_refused():
    with pytest.raises(ra.InputError, match="already made"):
        ra.Ranker(LikeCrowdKit(), options={"n_iter": 2})


def test_a_sorted_frame_whose_items_we_cannot_find_is_not_read_by_position():
    def board(wins):
        table = pd.DataFrame({"club": range(len(wins)), "rating": wins.sum(1)})
        return table.sort_values("rating", ignore_index=True)

    with pytest.raises(ra.InputError, match="must return 3 scores"):
        ra.Ranker(board)(WINS)


def test_a_class_that_takes_the_data_in_its_constructor_is_no_estimator():
    class Fitted:
        def __init__(self, wins):
            self.scores = wins.sum(1)

        def fit(self, rounds=10):
            raise NotImplementedError

    assert ra.Ranker(Fitted)(WINS).tolist() == [30, 56, 4]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Loading a file puts its folder on the path, which is undone afterwards."""
    monkeypatch.syspath_prepend(tmp_path)
    return tmp_path


def test_a_file_that_is_edited_within_a_second_is_read_anew(folder, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    file = folder / "edited_twice.py"
    for sign in (+1, -1):
        file.write_text(f"def f(wins): return {sign:+} * wins.sum(1)")
        os.utime(file, (10**9, 10**9))
        assert ra.Ranker(f"{file}:f")(WINS).tolist() == (sign * WINS.sum(1)).tolist()


def test_a_file_displaces_no_loaded_module(folder):
    loaded = {name: sys.modules[name] for name in ("random", "_random")}
    (folder / "random.py").write_text("def f(wins): return wins.sum(1)")
    load(f"{folder / 'random.py'}:f")
    assert {name: sys.modules[name] for name in loaded} == loaded


def test_a_file_that_fails_to_load_leaves_no_module(folder):
    (folder / "half_run.py").write_text("def f(wins): return wins.sum(1)\n1 / 0")
    for spec in (f"{folder / 'half_run.py'}:f", "half_run:f"):
        with pytest.raises(ra.InputError, match="ZeroDivisionError"):
            load(spec)
