"""What the stages of one search share."""

import time

from rankagg.counterexamples.subjects import Subject
from rankagg.counterexamples.witness import Method, Search, Witness, texts
from rankagg.errors import InputError
from rankagg.model.conditions import Condition
from rankagg.model.distribution import Distribution


class Question:
    """Does `subject` hold under `condition`? The stages write what they try into `record`."""

    def __init__(self, subject: Subject, condition: Condition, record: Search, time_limit: float) -> None:
        self.subject = subject
        self.condition = condition
        self.record = record
        self.deadline = time.monotonic() + time_limit

    def out_of_time(self) -> bool:
        self.record.timed_out = time.monotonic() > self.deadline
        return self.record.timed_out

    def attempt(self, d: Distribution, method: Method) -> Witness | None:
        violation, _ = self.subject.judge(d)
        return Witness(d, violation, method) if violation else None

    def vouch_for(self, witness: Witness) -> None:
        """A user's construction or enumeration may stray from its own condition."""
        if reason := self.condition.why_not(witness.P):
            raise InputError(f"{self.condition} gave the matrix {texts(witness.P)} as its own, but that is {reason}")
