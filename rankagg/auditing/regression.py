"""A failure as a pytest module, which calls the ranker just as the audit did and fails until the fault is mended."""

import numpy as np

from rankagg.auditing.results import CELLS, Outcome
from rankagg.rankers.conventions import Convention, pytest_source
from rankagg.rankers.loading import binding

_NOT_SILENT = """with warnings.catch_warnings(action="error", category=UserWarning):
    try:
        scores = run_ranker(ranker, wins, {seed!r})
    except (UserWarning, ValueError, RuntimeError) as error:  # a clear refusal will do
        assert not {{"numpy", "scipy"}} & set(Path(traceback.extract_tb(error.__traceback__)[-1].filename).parts)
        return"""


def _assertions(check: str, outcome: Outcome) -> tuple[list[str], list[str]]:
    witness = outcome.witness
    assert witness
    call, seed = f"scores = run_ranker(ranker, wins, {witness.seed!r})", witness.seed
    if witness.other:
        labels, other = witness.other
        return [], [
            call,
            f"labels = {labels}",
            f"again = run_ranker(ranker, np.array(wins)[np.ix_(labels, labels)], {other!r})",
            "scores = scores[labels]",
            "assert np.array_equal(scores[:, None] > scores, again[:, None] > again)",
        ]
    if outcome.cause == "mutates-input":
        return ["import copy"], [
            "def watched(*arguments, **keywords):",
            "    before = copy.deepcopy((arguments, keywords))",
            "    result = ranker(*arguments, **keywords)",
            "    np.testing.assert_equal((arguments, keywords), before)",
            "    return result",
            "",
            f"run_ranker(watched, wins, {seed!r})",
        ]
    claim = "assert not np.isnan(scores).any()"
    if witness.pair:
        i, j = witness.pair
        claim = f"assert scores[{i}] > scores[{j}]"
        claim += f" and not np.isclose(scores[{i}], scores[{j}], 1e-9, 1e-12)" * (outcome.cause == "ties-or-nan")
        claim += f"  # item {i} beats item {j}"
    if outcome.cause == "noise":
        return [], [
            f"for seed in range({seed}, {int(seed) + 100}):",
            "    scores = run_ranker(ranker, wins, seed)",
            f"    {claim}",
        ]
    if outcome.cause == "time-out":
        alarm = ["signal.signal(signal.SIGALRM, lambda *_: pytest.fail('no answer in time'))", "signal.alarm(10)"]
        return ["import signal", "import pytest"], [
            *alarm,
            "try:",
            f"    {call}",
            "finally:",
            "    signal.alarm(0)",
            claim,
        ]
    if check in CELLS:
        return [], [call, claim]
    if check == "disconnected":
        claim = 'raise AssertionError(f"items 0 and 1 never met items 2 and 3, yet the scores are {scores}")'
    refusal = _NOT_SILENT.format(seed=seed)
    return ["import traceback", "import warnings", "from pathlib import Path"], [refusal, claim]


def regression_test(ranker: str, convention: Convention, check: str, outcome: Outcome) -> str:
    assert outcome.witness
    imports, bound = binding(ranker, "ranker")
    needed, helpers = convention.source()
    more, assertions = _assertions(check, outcome)
    wins = f"wins = {outcome.witness.wins.astype(np.int64).tolist()}  # wins[i][j]: how often i beat j"
    name = f"{ranker.rpartition(':')[2]} {check}"
    return pytest_source(name, [bound, wins, *assertions], imports + needed + more, helpers)
