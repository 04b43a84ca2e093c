"""Trying every matrix of a class, by number of items and then by denominator."""

import itertools
from contextlib import suppress

import numpy as np

from rankagg.counterexamples.question import Question
from rankagg.counterexamples.witness import Exhausted, Witness
from rankagg.model.conditions.grid import Grid, GridTooLarge, product
from rankagg.model.conditions.registry import members
from rankagg.model.distribution import Distribution
from rankagg.model.exact import fractions
from rankagg.model.types import Ints

BATCH = 256
"""The matrices that are screened at once. The clock is read between batches."""
MAX_DENOMINATOR_OF_TWO = 60
"""On two items every denominator gives matrices, so a condition's longer reach would add nothing."""


def pair_weights(n: int) -> Ints:
    """The μ that are enumerated, most even first: a pair's weight is 1 or 10, or on three items also 3."""
    values = np.array([1, 3, 10] if n == 3 else [1, 10])
    weights = product([values] * (n * (n - 1) // 2))
    return np.array(sorted(weights[weights.min(1) == 1], key=sum))


def _first_failure(question: Question, matrices: Ints, weights: Ints, denominator: int) -> Witness | None:
    n = matrices.shape[-1]
    for weight, start in itertools.product(weights, range(0, len(matrices), BATCH)):
        batch = matrices[start : start + BATCH]
        mu = np.zeros((n, n))
        mu[np.triu_indices(n, 1)] = weight
        for matrix in batch[question.subject.suspects(batch / denominator, mu + mu.T)]:
            if found := question.attempt(Distribution(fractions(matrix) / denominator, weight), "enumerated"):
                return found
            if question.out_of_time():
                return None
        if question.out_of_time():
            return None
    return None


def enumerate_size(question: Question, n: int, most: int) -> Witness | None:
    """Try whole denominators on n items, while they add up to at most `most` cases."""
    record = question.record
    last = question.condition.max_denominator if n > 2 else MAX_DENOMINATOR_OF_TWO
    done = Exhausted(n, denominator=0, cases=0)
    found = None
    with suppress(GridTooLarge):
        weights = pair_weights(n) if record.vary_mu else np.ones((1, n * (n - 1) // 2), dtype=int)
        for denominator in range(1, last + 1):
            grid = Grid(n, denominator, record.ties, record.extremes)
            matrices = members(question.condition, grid, every_labelling=not question.subject.ignores_labels)
            cases = done.cases + len(matrices) * len(weights)
            if cases > most:
                break
            found = _first_failure(question, matrices, weights, denominator)
            if found or record.timed_out:
                break
            done = Exhausted(n, denominator, cases)
    if done.cases or found:
        record.exhausted.append(done)
    return found
