"""From a witness to a plainer one: fewer items, a smaller denominator, and a more even μ."""

import itertools
import time
from collections.abc import Iterator

import numpy as np

from rankagg.counterexamples.question import Question
from rankagg.counterexamples.witness import Witness, whole_weights
from rankagg.model.conditions import Grid
from rankagg.model.distribution import Distribution
from rankagg.model.exact import fractions, upper

ROUNDED_UP_TO = 200
WEIGHTS_UP_TO = 19
"""The denominators and the weights that are tried in place of larger ones."""


def _fewer_items(d: Distribution) -> Iterator[Distribution]:
    for kept in itertools.combinations(range(d.n), d.n - 1):
        block = np.ix_(kept, kept)
        yield Distribution(d.P[block], d.mu[block])


def _rounded(question: Question, found: Witness) -> Iterator[Distribution]:
    """Each pair's underdog gets the nearest allowed chance, so no majority turns."""
    d = found.distribution
    entries = d.P_float[np.triu_indices(d.n, 1)]
    upsets = np.minimum(entries, 1 - entries)
    for denominator in range(2, min(found.denominator, ROUNDED_UP_TO + 1)):
        allowed = Grid(d.n, denominator, question.record.ties, question.record.extremes).upsets
        if not len(allowed):
            continue
        nearest = allowed[abs(allowed[:, None] - upsets * denominator).argmin(0)]
        numerators = np.where(entries > 0.5, denominator - nearest, nearest)
        yield Distribution(upper(*fractions(numerators) / denominator), whole_weights(d))


def _more_even(d: Distribution) -> Iterator[Distribution]:
    weights = whole_weights(d)
    for pair, weight in enumerate(weights):
        for less in range(1, min(weight, WEIGHTS_UP_TO + 1)):
            yield Distribution(d.P, [*weights[:pair], less, *weights[pair + 1 :]])


def _plainer(question: Question, found: Witness, min_items: int) -> Iterator[Distribution]:
    if found.method == "sampled":  # an enumerated P is already the smallest
        if found.n > min_items:
            yield from _fewer_items(found.distribution)
        yield from _rounded(question, found)
    yield from _more_even(found.distribution)


def simplify(question: Question, found: Witness, min_items: int) -> Witness:
    """Take a plainer witness for as long as there is one. Running out of time here spoils nothing."""
    for d in _plainer(question, found, min_items):
        if time.monotonic() > question.deadline:
            break
        if question.condition.holds(d.P) and (plainer := question.attempt(d, found.method)):
            return simplify(question, plainer, min_items)
    return found
