"""The solver's stage: where there is no certificate, the paths of the conjecture, one by one."""

from collections.abc import Callable, Generator, Iterator

from rankagg.counterexamples.proofs import GENERATOR, Proof, Unproved
from rankagg.counterexamples.question import Question, Stage
from rankagg.counterexamples.subjects import Predicate
from rankagg.counterexamples.witness import CONSTANT, Witness
from rankagg.errors import InputError, option
from rankagg.model.conditions import ANY, CLASSES, Condition
from rankagg.model.distribution import Distribution

PATHS = 500
"""The most that are followed on one size, by default. Five items have 120 orders, and six have 720."""

Judge = Callable[[Distribution], tuple[bool, bool]]
"""Whether a case is one that the conjecture speaks of, and whether the conjecture then fails."""


def _on_symbols(question: Question) -> Judge:
    holds = question.subject.on_symbols()
    premises = [question.premise.on_symbols()] if question.premise else []
    if not question.is_built_in:
        written = question.condition.test.__wrapped__  # type: ignore[attr-defined]  # before `exact_decimals`
        test = Predicate(written, written, {})
        premises.insert(0, test.on_symbols())

    def judge(d: Distribution) -> tuple[bool, bool]:
        applies = all(premise(d) for premise in premises)
        return applies, applies and not holds(d)

    return judge


class _Outside(Unproved):
    """The conjecture fails in a class that is wider than the one asked about."""


class Solving(Stage):
    """It waits for the stage on one item fewer, `before`, whose result says whether a proof is in reach."""

    method = "solved"

    def __init__(self, question: Question, n: int, before: "Solving | None", most_paths: int) -> None:
        super().__init__(question, n)
        self.before = before
        self.most_paths = most_paths
        self.proof: Proof | None = None
        self.unproved: str | None = None
        self.vacuous: str | None = None
        """Why a predicate could not have failed, if that was shown."""

    def is_ready(self) -> bool:
        return self.before is None or self.before.proof is not None or self.before.unproved is not None

    def _paths(self) -> int:
        before = self.before
        if before is None:
            return self.most_paths
        # One more item multiplies the orders by n, and the paths mostly by no less.
        if before.proof and before.proof.size * self.n <= self.most_paths:
            return self.most_paths
        # No proof is in reach, but a thin failure is most often beside one of the first paths. On more than 8 items,
        # writing the class down for the solver takes longer than the rest of the search.
        return min(16, self.most_paths) if self.n <= 8 else 0

    def steps(self) -> Iterator[Witness | None]:
        try:
            if not self.most_paths:
                raise Unproved(f"{option('paths', 0)} turns the solver off")
            yield from self._solve(_on_symbols(self.question))
        except Unproved as reason:
            self.unproved = str(reason)
            if self.unproved.endswith(GENERATOR):
                self.vacuous = f"{CONSTANT} where {self.unproved}"

    def _solve(self, judge: Judge) -> Iterator[Witness | None]:
        from rankagg.counterexamples.proofs.covering import LINEAR_HULL

        question = self.question
        if question.is_built_in:
            if question.condition in LINEAR_HULL:
                try:
                    self.proof = yield from self._cover(LINEAR_HULL[question.condition], judge)
                    return
                except _Outside:
                    pass
            self.proof = yield from self._cover(question.condition, judge)
            return
        # What a user's condition says that it implies is not taken on trust, so only its test may narrow a proof.
        try:
            self.proof = yield from self._cover(ANY, judge)
        except _Outside:
            bounds = next((known for known in question.lineage if known in CLASSES.values()), ANY)
            yield from self._cover(bounds, judge)  # for a witness alone
            raise Unproved(
                f"the test of {question.condition} also passes matrices outside {bounds}, on which this fails: "
                f"for a proof, give {option('under', bounds.name)}, and the test as {option('premise')}"
            ) from None

    def _cover(self, condition: Condition, judge: Judge) -> Generator[Witness | None, None, Proof]:
        """Each point is judged on `Fraction`s first, so a witness owes nothing to the symbols."""
        from rankagg.counterexamples.proofs.covering import IRRATIONAL, Covering

        question = self.question
        most = self._paths()
        too_many = Unproved(f"it would take over {self.most_paths:,} paths: raise {option('paths')}")
        if not most:
            raise too_many
        one_labelling = question.ignores_labels and question.is_built_in
        covering = Covering(condition, self.n, question.scope, question.deadline, one_labelling=one_labelling)
        judged = []
        while (d := covering.uncovered()) is not None:
            if covering.paths == most:
                raise too_many
            if question.admits(d.P):
                attempt = self.attempt(d)
                yield attempt.witness
                applies = attempt.met_premise
            elif covering.rounded:
                raise Unproved(IRRATIONAL)
            else:
                applies = self._applies_outside(d)
                yield None
            covering.cover(d, judge, (applies, False))
            question.refuse_inversions(d)
            if applies:
                judged.append(d)
        if judged and self._is_constant(judged):
            self.vacuous = CONSTANT
        return covering.proof()

    def _is_constant(self, points: list[Distribution]) -> bool:
        """Whether a predicate would hold however its comparisons came out. Each of the `points` has its own path."""
        from rankagg.counterexamples.proofs.symbols import Contrary

        question = self.question
        if not isinstance(question.subject, Predicate):
            return False
        holds = question.subject.on_symbols()
        stride = 1 + len(points) // 30  # each point costs 60 calls
        return not any(Contrary(d, question.scope.vary_mu).can_fail(holds) for d in points[::stride])

    def _applies_outside(self, d: Distribution) -> bool:
        """Judge a case that the question does not admit. Whatever goes wrong there is no fault of the conjecture."""
        question = self.question
        try:
            if not question.is_built_in and question.condition.answer(d.P) is not True:
                return False
            attempt = question.attempt(d, self.method)
        except InputError as error:
            raise _Outside(str(error)) from error
        if attempt.witness:
            raise _Outside("it fails outside the class")
        return attempt.met_premise
