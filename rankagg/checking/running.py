"""One claim's run: its pinned cases, then those that Hypothesis draws, and the row that they add up to."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import hypothesis
import numpy as np
from hypothesis import strategies as st
from hypothesis.errors import UnsatisfiedAssumption

from rankagg.checking.about import About
from rankagg.checking.check import Check, InconclusiveError, shown
from rankagg.checking.ledger import Row
from rankagg.model.distribution import Distribution

THOROUGH_FACTOR = 10
DRAWS_A_CASE = 4
"""Hypothesis repeats itself, so it may draw this many times the distinct cases that are asked for."""
DIGEST_LENGTH = 12

Case: TypeAlias = Mapping[str, Any]
is_thorough = ContextVar("thorough", default=False)


@dataclass(frozen=True)
class Claim:
    """The parameters are those of `claim`."""

    id: str
    body: Callable[..., Any]
    strategies: Mapping[str, st.SearchStrategy[Any]]
    constants: Case
    cases: int
    examples: Sequence[Case]
    witness: Case | None
    expected: str
    about: About

    @property
    def file(self) -> Path:
        return Path(self.body.__code__.co_filename)

    def _filled(self, text: str) -> str:
        for name, value in self.constants.items():
            text = text.replace(f"{{{name}}}", str(value))
        return text

    def blank_row(self) -> Row:
        """What is known before it runs."""
        first_paragraph = (self.body.__doc__ or "").split("\n\n")[0]
        return Row(
            self.id,
            self._filled(" ".join(first_paragraph.split())),
            self.expected,
            kind=self.about.kind,
            witness=None if self.witness is None else shown(dict(self.witness)),
            summary=self._filled(self.about.summary),
            paper=self.about.paper,
            where=self.about.where,
            size=self.about.size,
            place=f"{self.file.name}:{self.body.__code__.co_firstlineno}",
        )

    def run(self, seed: int = 0, thorough: bool = False) -> tuple[Row, Exception | None]:
        """The row, and whatever the body raised."""
        run = _Run(self, seed, thorough)
        token = is_thorough.set(thorough)
        try:
            run.try_cases()
        except Exception as error:
            return run.row_after(error), error
        finally:
            is_thorough.reset(token)
        return run.row_after(None), None


def _items(value: Any) -> int | None:
    """The number of items in an argument of a case, if it plainly has one."""
    if isinstance(value, Distribution):
        return value.n
    if isinstance(value, np.ndarray) and value.ndim == 2:
        return len(value)
    if isinstance(value, list | tuple) and value:
        return _items(value[0])
    return None


class _Enough(BaseException):
    """Leaves Hypothesis at once, without being taken for a failure."""


class _Run:
    def __init__(self, claim: Claim, seed: int, thorough: bool) -> None:
        self.claim = claim
        self.seed = seed
        self.thorough = thorough
        self.row = claim.blank_row()
        self.passed: set[bytes] = set()
        self.sizes: dict[bytes, int | None] = {}
        """The number of items of each case that was tried, by its key."""
        self.failed = False

    def _key(self, case: object) -> bytes:
        """It seeds the case's trials, so they do not depend on what ran before."""
        return hashlib.sha256(json.dumps([self.claim.id, self.seed, case]).encode()).digest()

    def _check(self, key: bytes, *, pinned: bool = False) -> Check:
        return Check(self.row, np.random.default_rng(list(key)), thorough=self.thorough, pinned=pinned)

    def _attempt(self, case: Case) -> None:
        values = shown(dict(case))
        key = self._key(values)
        if key in self.passed:
            return
        self.sizes[key] = next(filter(None, map(_items, case.values())), None)
        try:
            check = self._check(key, pinned=case is self.claim.witness)
            answer = self.claim.body(check, **self.claim.constants, **case)
            if answer is False or answer is np.False_:
                raise AssertionError("the claim returned False")
        except UnsatisfiedAssumption:
            del self.sizes[key]
            raise
        except Exception:
            self.failed = True
            self.row.witness = values or self.row.witness  # Hypothesis tries the smallest failure last
            raise
        self.passed.add(key)

    def try_cases(self) -> None:
        claim = self.claim
        fixed = list(claim.examples) if claim.witness is None else [claim.witness, *claim.examples]
        if not fixed and not claim.strategies:
            fixed = [{}]
        for case in fixed:
            self._attempt(case)
        if claim.strategies:
            if self.row.evidence == "exact":
                self.row.evidence = "sampled"
            self._draw(claim.cases * THOROUGH_FACTOR if self.thorough else claim.cases)
        if claim.about.headroom:
            measured = claim.about.headroom(self._check(self._key("headroom")))
            self.row.headroom = float(f"{measured:.2g}")

    def _draw(self, cases: int) -> None:
        wanted = len(self.passed) + cases

        @hypothesis.seed(f"{self.claim.id} {self.seed}")
        @hypothesis.settings(
            hypothesis.settings.get_profile("default"),
            max_examples=DRAWS_A_CASE * cases,
            phases=[hypothesis.Phase.generate, hypothesis.Phase.target, hypothesis.Phase.shrink],
            database=None,
            deadline=None,
            derandomize=False,
            print_blob=False,
            report_multiple_bugs=False,
            suppress_health_check=[hypothesis.HealthCheck.too_slow, hypothesis.HealthCheck.large_base_example],
        )
        @hypothesis.given(st.fixed_dictionaries(dict(self.claim.strategies)))
        def search(case: Case) -> None:
            self._attempt(case)
            if len(self.passed) >= wanted and not self.failed:
                raise _Enough

        with suppress(_Enough):
            search()

    def row_after(self, error: Exception | None) -> Row:
        row = self.row
        if error is None:
            # A false statement whose witness no longer fails is neither refuted nor supported.
            row.verdict = "supported" if row.expected == "supported" else "inconclusive"
        else:
            verdicts: dict[type, str] = {AssertionError: "refuted", InconclusiveError: "inconclusive"}
            row.verdict = verdicts.get(type(error), "error")
            if not row.as_expected:
                first_line = str(error).strip().partition("\n")[0]
                row.note = f"{type(error).__name__}: {first_line:.200}"
                row.converges = None
            if row.evidence == "proved":  # a proof that the body then contradicts is no proof
                row.evidence = "sampled"
                row.proved_up_to = None
        row.cases += len(self.sizes)
        counts = Counter(filter(None, self.sizes.values()))
        row.items = {str(n): counts[n] for n in sorted(counts)}
        row.digest = hashlib.sha256(b"".join(sorted(self.sizes))).hexdigest()[:DIGEST_LENGTH]
        return row
