"""The one form of most checks, a metamorphic relation: an input, a change to it, and what must then hold.

`judge` runs a `Relation`. A fault counts only if it passes the rule against chance in `_lasting`, and its input is then
made as small as `_shrunk` can.
"""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from rankagg.auditing.faults import below, not_above, opposed
from rankagg.auditing.results import AuditWitness, Cause, Outcome
from rankagg.auditing.session import CutShort, Session, cause_of, objection, wins_in
from rankagg.auditing.worker import Answer, Extra
from rankagg.model.graphs import reachable
from rankagg.model.types import Bools, Floats
from rankagg.rankers import shapes
from rankagg.rankers.shapes import Log, RowOrder

REPEATS = 30
"""What a correct ranker does at most half of the time, it does this often in a row once in a billion tries."""


class NotApplicable(Exception):
    """The ranker's kind does not promise what a check tests. The message says why."""


@dataclass(frozen=True, eq=False)
class Games:
    """One input to a ranker."""

    wins: Floats
    rows: RowOrder = 0
    """The games themselves, or how to order them."""
    labels: list[int] | None = None
    """The items whose scores are read, in this order. By default, all."""
    start: tuple[float, ...] = ()
    """An online rater's starting ratings."""

    @classmethod
    def of(cls, n: int, log: Log, start: Iterable[float] = ()) -> "Games":
        return cls(wins_in(n, log), log, start=tuple(start))

    @property
    def n(self) -> int:
        return len(self.wins)

    @property
    def log(self) -> Log:
        return shapes.log_of(shapes.games(self.wins, self.rows), self.rows)

    @property
    def has_scores(self) -> bool:
        """Whether a chain of wins leads from each item to each. Only then do BTL scores exist."""
        return bool(reachable(self.wins > 0).all())

    def times(self, count: int) -> "Games":
        rows = self.rows * count if isinstance(self.rows, list) else self.rows
        return replace(self, wins=self.wins * count, rows=rows)

    def then(self, more: Log) -> "Games":
        return Games.of(self.n, self.log + more)

    def renamed(self, labels: list[int]) -> "Games":
        """The same games, in the same order if they are listed, with item i called `labels[i]`."""
        rows = self.rows
        if isinstance(rows, list):
            rows = [(labels[x], labels[y], winner) for x, y, winner in rows]
        old = np.argsort(labels)
        return Games(self.wins[np.ix_(old, old)], rows, labels)


def reshuffled(games: Games, rng: np.random.Generator) -> Games:
    return replace(games, rows=int(rng.integers(1, 1000)))  # short, for a pasted test


@dataclass(frozen=True, eq=False)
class Relation:
    """On these `games`, and after any `change` to them, the function `faults` must find none in the answers."""

    games: Games
    faults: Callable[..., Floats]
    cause: Cause
    detail: str
    """What a fault means. `{i}` and `{j}` are the last two indices of its entry."""
    _: KW_ONLY
    change: Callable[[Games], Games] | None = None
    rival: Session | None = None
    """Another ranker, which gives the second answer."""
    given: Mapping[str, Any] = field(default_factory=dict)
    """Keyword arguments for `faults`."""
    where: Bools | bool = True
    """The entries that count."""
    reads: Extra | None = None
    """What is judged, if not the scores."""
    no_scores: Literal["skip", "fail", "fail if silent", "judge"] = "skip"
    """What becomes of an error or NaN. With "fail if silent", a clear refusal or a warning passes the relation."""
    redraw: Callable[[Games, np.random.Generator], Games] | None = None
    """What is drawn anew for each repeat, since it might explain a fault."""
    may_fade: bool = False
    """Whether a prior, or a fixed seed, might explain a fault on few games."""
    shrinks: bool = False
    """Whether the same must hold on any part of the games."""
    large: bool = False
    """Whether slowness is no fault."""
    of_the_method: bool = False
    """Whether a correct ranker of this kind may show a fault, so that it is no bug."""
    recipe: str | None = None
    order: list[int] | None = None
    """These two go to the witness."""


class _Observation(NamedTuple):
    """One answer, or two, and the faults in them."""

    inputs: list[Games]
    answers: list[Answer]
    values: list[Floats]
    faults: Floats


def _observe(session: Session, relation: Relation, games: Games, *, recall: bool = False) -> _Observation:
    calls = [(session, games)]
    if relation.change or relation.rival:
        calls.append((relation.rival or session, relation.change(games) if relation.change else games))
    answers = []
    values = []
    for ranker, each in calls:
        ask = ranker.recall if recall else ranker.ask
        answer = ask(each.wins, each.rows, start=each.start, extra=relation.reads, large=relation.large)
        found = answer.scores if answer.extra is None else answer.extra
        answers.append(answer)
        values.append(found[each.labels or slice(None)])
    unread = relation.reads and any(answer.extra is None for answer in answers)
    missing = any(np.isnan(found).any() for found in values) and relation.no_scores != "judge"
    faults = np.zeros(()) if unread or missing else relation.faults(*values, **relation.given) * relation.where
    return _Observation([each for _, each in calls], answers, values, np.nan_to_num(faults))


def _lasting(session: Session, relation: Relation, first: _Observation) -> Bools:
    """The rule against chance: the faults that show `REPEATS` times in a row, and that more games do not halve."""
    games = first.inputs[0]
    lasting = np.asarray(first.faults > 0)
    same_answers = 0
    for repeat in range(1, REPEATS):
        # Scores that move with every game, and yet come back the same each time, owe nothing to chance.
        if not lasting.any() or (same_answers == repeat - 1 == 2 and session.traits.continuous and not relation.rival):
            break
        again = _observe(session, relation, relation.redraw(relation.games, session.rng) if relation.redraw else games)
        lasting = lasting & (again.faults > 0)
        same_answers += bool(lasting.any()) and all(map(_same, first.values, again.values))

    most_games = 300_000 if session.convention.has_rows else session.traits.most_games  # a second, in Python
    # The small multiples give fresh luck to a ranker whose seed is fixed, and the large ones outweigh a prior.
    for count in (2, 3, 4, 5, 6, 7, 8, 10, 100, 1000, 10**6) if relation.may_fade else ():
        if lasting.any() and games.wins.sum() * count <= most_games:
            lasting = lasting & (_observe(session, relation, games.times(count)).faults >= first.faults / 2)
    return lasting


def _same(one: Floats, other: Floats) -> bool:
    return bool(np.allclose(one, other, rtol=1e-6, atol=0, equal_nan=True))


def _parts(games: Games) -> Iterator[Games]:
    """The games less an item, less a half of them, less a quarter, and so on down to less one."""

    def part(n: int, log: Log) -> Games:
        return Games(wins_in(n, log), log if isinstance(games.rows, list) else games.rows)

    log = games.log
    for item in range(games.n) if games.n > 2 else ():
        yield part(games.n - 1, [(x - (x > item), y - (y > item), won) for x, y, won in log if item not in (x, y)])
    size = len(log) // 2
    while size:
        for first in range(0, len(log), size):
            yield part(games.n, log[:first] + log[first + size :])
        size //= 2


def _shrunk(session: Session, relation: Relation, seen: _Observation) -> _Observation:
    """What is seen on a part of the games that still shows a fault, and from which no item and no game can go."""
    is_fit = not session.traits.online or relation.rival
    while True:
        parts = (part for part in _parts(seen.inputs[0]) if (part.has_scores if is_fit else part.log))
        observations = (_observe(session, relation, part) for part in parts)
        smaller = next((found for found in observations if (found.faults > 0).any()), None)
        if smaller is None:
            return seen
        seen = smaller


def _claim(session: Session, relation: Relation, seen: _Observation, entry: tuple[int, ...]) -> str:
    """The body of a test that fails on this `entry` of the faults. `wins` and `seed` hold the first input."""

    def call(games: Games, arguments: str) -> str:
        start = f", {list(games.start)}" if relation.reads == "state" else ""
        return f"run_{relation.reads or 'ranker'}(ranker, {arguments}{start}){[games.labels] if games.labels else ''}"

    found = call(seen.inputs[0], "wins, seed")
    if relation.redraw is reshuffled and session.traits.online:  # one shuffle may go against a mended rater too
        found = f"np.mean([{found} for seed in range({REPEATS})], axis=0)"
    lines = [f"found = {found}"]
    if relation.rival:
        lines.append(f"again = np.array({seen.values[1].astype(str).tolist()}, float)  # the other ranker's answer")
    elif relation.change:
        other = seen.inputs[1]
        lines.append(f"again = {call(other, f'{other.wins.astype(np.int64).tolist()}, {other.rows!r}')}")
    arguments = ["found", "again"][: len(lines)] + [f"{name}={value!r}" for name, value in relation.given.items()]
    if relation.no_scores != "judge":
        lines.append("assert not np.isnan(found).any()")
    return "\n".join([*lines, f"assert not {relation.faults.__name__}({', '.join(arguments)}){list(entry)} > 0"])


def _witness(relation: Relation, games: Games, answer: Answer) -> AuditWitness:
    refusable = relation.no_scores == "fail if silent" and not relation.large
    return AuditWitness(
        games.wins,
        games.rows,
        answer.scores,
        relation.order,
        recipe=relation.recipe,
        read=games.labels,
        refusable=refusable,
    )


def _failure(session: Session, relation: Relation, seen: _Observation, lasting: Bools) -> Outcome:
    """It names the largest of the `lasting` faults."""
    entry = tuple(map(int, np.unravel_index(np.argmax(seen.faults * lasting), lasting.shape)))
    i, j = (0, *entry)[-2:]
    witness = _witness(relation, seen.inputs[0], seen.answers[0])
    witness = replace(witness, claim=_claim(session, relation, seen, entry))
    if len(seen.values) > 1:
        witness = replace(witness, other_scores=seen.answers[1].scores if relation.reads else seen.values[1])
    if lasting.ndim == 2 and len(seen.values) == 1 and not relation.reads:  # the fault is in a pair
        if witness.read:
            i, j = witness.read[i], witness.read[j]
        witness = replace(witness, pair=(i, j))
    elif relation.faults is opposed:
        witness = replace(witness, pair=(i, j))
    detail = relation.detail.format(i=i, j=j)
    if start := seen.inputs[0].start:
        detail = f"starting from {', '.join(f'{rating:.6g}' for rating in start)}, {detail}"
    if relation.reads and len(seen.values) > 1:
        part = ("rating", "deviation", "volatility")[i]
        detail += f": the {part} of item {j} is {seen.values[0][i, j]:.8g} against {seen.values[1][i, j]:.8g}"
    if relation.faults not in (not_above, below):
        return Outcome("fails", detail, relation.cause, witness, of_the_method=relation.of_the_method)

    # A correct method may tie two items, as PageRank does, and its solver may leave either just ahead.
    ranks_nothing = len(witness.wins) > 2 and not below(seen.values[0]).any()
    is_bug = ranks_nothing or seen.faults[entry] > 1e-3 or relation.large or relation.cause == "different-order"
    is_tie = relation.cause == "wrong-order" and not below(seen.values[0])[entry]
    return Outcome("fails", detail, "ties-or-nan" if is_tie else relation.cause, witness, of_the_method=not is_bug)


def _without_scores(session: Session, relation: Relation, seen: _Observation) -> Outcome | None:
    """The outcome, if a refusal, a warning, a crash or NaN settles the relation."""
    for games, answer, found in zip(seen.inputs, seen.answers, seen.values):
        if relation.no_scores == "fail if silent" and (answer.trouble == "refused" or not relation.large):
            said = objection(session, games.wins, answer)
            if said:
                return Outcome("passes", said)
        if relation.no_scores == "judge" or not np.isnan(found).any():
            continue
        what = answer.detail or "it returns NaN"
        if relation.no_scores == "skip":
            return Outcome("not applicable", f"it gives no scores on this check's inputs: {what}")
        witness = _witness(relation, games, answer)
        if games.start:
            witness = replace(witness, claim=_claim(session, relation, seen, (0, 0)))
        size = f"{len(games.rows) if isinstance(games.rows, list) else games.wins.sum():,.0f} games"
        return Outcome("fails", f"{what}, on {size} among {games.n} items", cause_of(answer), witness)
    return None


def judge(session: Session, relation: Relation) -> Outcome | None:
    """None if the ranker of `session` gives scores with no lasting fault."""
    games = relation.redraw(relation.games, session.rng) if relation.redraw else relation.games
    seen = _observe(session, relation, games, recall=True)
    if settled := _without_scores(session, relation, seen):
        return settled
    lasting = _lasting(session, relation, seen)
    if not lasting.any():
        return None
    failure = _failure(session, relation, seen, lasting)
    if not relation.shrinks:
        return failure
    try:
        smallest = _shrunk(session, relation, seen)
        lasting = _lasting(session, relation, smallest)
    except CutShort as reason:
        return failure.unfinished(str(reason))
    return _failure(session, relation, smallest, lasting) if lasting.any() else failure


def holds(session: Session, relation: Relation) -> bool:
    """Whether the ranker gives scores with no lasting fault. A check asks this to learn what the ranker promises."""
    return judge(session, replace(relation, shrinks=False)) is None


Relations = Iterator[Relation | Outcome | None]
"""A check that judges for itself yields what it found: an `Outcome`, or None for nothing wrong."""


def _run(relations: Callable[[Session], Relations], passed: str, session: Session) -> Outcome:
    outcomes: list[Outcome] = []
    try:
        for relation in relations(session):
            outcome = judge(session, relation) if isinstance(relation, Relation) else relation
            if outcome and outcome.verdict == "fails" and not outcome.of_the_method:
                return outcome
            outcomes.append(outcome or Outcome("passes", passed))
    except NotApplicable as reason:
        return Outcome("not applicable", str(reason))
    except CutShort as reason:
        found = next((outcome for outcome in outcomes if outcome.verdict == "fails"), None)
        return found.unfinished(str(reason)) if found else reason.outcome
    # Of the passes, one with words of its own tells most, such as a refusal.
    ranks = ("fails", "inconclusive", "passes", "not applicable")
    outcomes = outcomes or [Outcome("passes", passed)]
    return min(outcomes, key=lambda outcome: (ranks.index(outcome.verdict), outcome.detail == passed))


def check_of(relations: Callable[[Session], Relations], passed: str) -> Callable[[Session], Outcome]:
    """The check that runs these `relations` up to the first bug. `passed` is its detail if there is none."""
    return functools.partial(_run, relations, passed)
