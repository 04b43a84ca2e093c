"""A failure as a pytest test, which calls the ranker just as the audit did and fails until the fault is mended."""

import inspect

import numpy as np

from rankagg.auditing import faults, worker
from rankagg.auditing.cases import league
from rankagg.auditing.results import AuditWitness, Outcome
from rankagg.auditing.session import Isolated, plain_controls
from rankagg.rankers.conventions import Convention
from rankagg.rankers.naming import Function
from rankagg.rankers.pasted import PastedTest, arguments_source, call_source, caller

_HELPERS: list[Function] = [worker.calls_own_extension, worker.is_refusal, worker.remarks, worker.heard, league]
_HELPERS += filter(inspect.isfunction, vars(faults).values())
_READINGS = {
    "run_ranker": None,
    "run_probabilities": "probabilities_of(result, len(wins))",
    "run_intervals": "intervals_of(result, len(wins))",
}
"""The functions of `(ranker, wins, seed)` that a test may call, and what each reads if not the scores."""

_RUN_STATE = """def run_state(ranker, wins, seed, start):
    return state_of({call})
"""

_UNLESS_REFUSED = """def run(counts):
    return run_ranker(ranker, counts, seed if counts is wins else 0)

try:
    scores, warned = heard(run, wins)
except Exception as error:
    if is_refusal(error):
        return
    raise
plain = {controls}
if warned and warned.difference(*(heard(run, counts)[1] for counts in plain)):
    return  # a warning will do, if these wins cause it"""

_WITH_ALARM = """signal.signal(signal.SIGALRM, lambda *_: pytest.fail('no answer in time'))
signal.alarm(10)
try:
    {call}
finally:
    signal.alarm(0)"""

_WATCHED = """def watch(*arguments, **keywords):
    given = [*arguments, *keywords.values()]
    before = copy.deepcopy(given)
    {call}
    assert all(map(np.array_equal, given, before))

wins = np.array(wins, float)
watch({arguments})"""

_NEVER_MET = 'raise AssertionError(f"items 0 and 1 never met items 2 and 3, yet the scores are {scores}")'


def _claim(check: str, outcome: Outcome, witness: AuditWitness) -> str:
    """The line that fails on the witness's `scores`."""
    if check == "disconnected" and outcome.cause != "time-out":
        return _NEVER_MET
    if witness.pair is None:
        return f"assert not np.isnan(scores{[witness.read] if witness.read else ''}).any()"
    i, j = witness.pair
    claim = f"assert scores[{i}] > scores[{j}]"
    if outcome.cause == "ties-or-nan":  # rounding may break the tie the right way
        claim += f" and not np.isclose(scores[{i}], scores[{j}], 1e-9, 1e-12)"
    return f"{claim}  # item {i} beats item {j}"


def _assertions(check: str, outcome: Outcome, witness: AuditWitness, convention: Convention) -> list[str]:
    call = "scores = run_ranker(ranker, wins, seed)"
    if outcome.cause == "mutates-input":
        watched = call_source(convention, "*arguments, **keywords")
        return [_WATCHED.format(call=watched, arguments=arguments_source(convention))]
    claim = witness.claim or _claim(check, outcome, witness)
    if outcome.cause == "noise":
        # A noisy ranker is right on some shuffles by luck, but not on so many.
        return ["for seed in range(seed, seed + 100):", f"    {call}", f"    {claim}"]
    if outcome.cause == "time-out":
        return [_WITH_ALARM.format(call=call), claim]
    if not witness.refusable:
        return [claim] if witness.claim else [call, claim]
    controls = [plain.astype(np.int64).tolist() for plain in plain_controls(len(witness.wins))]
    return [_UNLESS_REFUSED.format(controls=controls), claim]


def regression_test(ranker: Isolated, convention: Convention, check: str, outcome: Outcome) -> PastedTest:
    """The test for `outcome`, a failure of `check`. It finds `ranker`, and calls it by `convention`."""
    witness = outcome.witness
    assert witness
    assert ranker.path
    wins = witness.recipe or witness.wins.astype(np.int64).tolist()
    meaning = (
        "(x, y, winner): 1 for x, 2 for y, 0 for a draw" if isinstance(witness.seed, list) else "it orders any rows"
    )
    body = [
        f"wins = {wins}  # wins[i][j]: how often i beat j",
        f"seed = {witness.seed!r}  # {meaning}",
        *_assertions(check, outcome, witness, convention),
    ]
    code = "\n".join(body)
    callers = [caller(convention, name, reading) for name, reading in _READINGS.items() if f"{name}(" in code]
    if "run_state(" in code:
        callers.append(_RUN_STATE.format(call=call_source(convention, "seed, start")))
    test = PastedTest(f"{ranker.name.rpartition(':')[2]} {check}")
    test.bind(ranker.path, "ranker")
    test.add(body, callers, _HELPERS)
    return test
