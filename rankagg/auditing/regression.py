"""A failure as a pytest test, which calls the ranker just as the audit did and fails until the fault is mended."""

from typing import NamedTuple

import numpy as np

from rankagg.auditing.isolation import Isolated
from rankagg.auditing.results import CELLS, Example, Outcome, RegressionTest
from rankagg.rankers.conventions import Convention
from rankagg.rankers.pasted import binding, calling_code

NOISE_SHUFFLES = 100
"""A noisy ranker is right on some shuffles by luck, but not on this many."""

_UNLESS_REFUSED = """with warnings.catch_warnings(action="error", category=UserWarning):
    try:
        {call}
    except (UserWarning, ValueError, RuntimeError) as error:  # a clear refusal will do
        assert not {{"numpy", "scipy"}} & set(Path(traceback.extract_tb(error.__traceback__)[-1].filename).parts)
        return"""

_WITH_ALARM = """signal.signal(signal.SIGALRM, lambda *_: pytest.fail('no answer in time'))
signal.alarm(10)
try:
    {call}
finally:
    signal.alarm(0)"""

_WATCHED = """def watched(*arguments, **keywords):
    before = copy.deepcopy((arguments, keywords))
    result = ranker(*arguments, **keywords)
    np.testing.assert_equal((arguments, keywords), before)
    return result
"""

_NEVER_MET = 'raise AssertionError(f"items 0 and 1 never met items 2 and 3, yet the scores are {scores}")'


class _Code(NamedTuple):
    lines: list[str]
    imports: tuple[str, ...] = ()


def _claim(check: str, outcome: Outcome, witness: Example) -> str:
    """The line that fails on the witness's `scores`."""
    if check == "disconnected" and outcome.cause != "time-out":
        return _NEVER_MET
    if witness.pair is None:
        return "assert not np.isnan(scores).any()"
    i, j = witness.pair
    claim = f"assert scores[{i}] > scores[{j}]"
    if outcome.cause == "ties-or-nan":  # rounding may break the tie the right way
        claim += f" and not np.isclose(scores[{i}], scores[{j}], 1e-9, 1e-12)"
    return f"{claim}  # item {i} beats item {j}"


def _same_ranking(call: str, labels: list[int], row_order: int | str) -> _Code:
    lines = [
        call,
        f"labels = {labels}",
        f"again = run_ranker(ranker, np.array(wins)[np.ix_(labels, labels)], {row_order!r})",
        "scores = scores[labels]",
        "assert np.array_equal(scores[:, None] > scores, again[:, None] > again)",
    ]
    return _Code(lines)


def _assertions(check: str, outcome: Outcome, witness: Example) -> _Code:
    call = f"scores = run_ranker(ranker, wins, {witness.seed!r})"
    if witness.other:
        return _same_ranking(call, *witness.other)
    if outcome.cause == "mutates-input":
        return _Code([_WATCHED, f"run_ranker(watched, wins, {witness.seed!r})"], ("import copy",))
    claim = _claim(check, outcome, witness)
    if outcome.cause == "noise":
        loop = f"for seed in range({witness.seed}, {int(witness.seed) + NOISE_SHUFFLES}):"
        return _Code([loop, "    scores = run_ranker(ranker, wins, seed)", f"    {claim}"])
    if outcome.cause == "time-out":
        return _Code([_WITH_ALARM.format(call=call), claim], ("import signal", "import pytest"))
    if check in CELLS:
        return _Code([call, claim])
    imports = ("import traceback", "import warnings", "from pathlib import Path")
    return _Code([_UNLESS_REFUSED.format(call=call), claim], imports)


def regression_test(ranker: Isolated, convention: Convention, check: str, outcome: Outcome) -> RegressionTest:
    """The test for `outcome`, a failure of `check`. It finds `ranker`, and calls it by `convention`."""
    witness = outcome.witness
    assert witness
    assert ranker.path
    ranker_imports, find_ranker = binding(ranker.path, "ranker")
    helper_imports, helpers = calling_code(convention)
    assertions = _assertions(check, outcome, witness)
    wins = f"wins = {witness.wins.astype(np.int64).tolist()}  # wins[i][j]: how often i beat j"
    return RegressionTest(
        name=f"{ranker.name.rpartition(':')[2]} {check}",
        body=[find_ranker, wins, *assertions.lines],
        imports=[*ranker_imports, *helper_imports, *assertions.imports],
        helpers=helpers,
    )
