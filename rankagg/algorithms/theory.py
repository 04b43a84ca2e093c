"""What an algorithm's record promises, looked up by its name: its bounds, its risk and its exact limit.

The lower bound for all algorithms is here too, beside the upper ones.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from rankagg.algorithms.registry import AlgorithmLike, as_algorithm
from rankagg.bounds import information
from rankagg.bounds.limits import check_risk
from rankagg.bounds.risk import Risk
from rankagg.errors import InputError
from rankagg.model.designs import DesignLike, as_design
from rankagg.model.distribution import Distribution
from rankagg.model.types import Numbers
from rankagg.targets.target import Target


def _refuse_other_designs(bound: str, design: DesignLike) -> None:
    design = as_design(design)
    if not design.uses_mu:
        raise InputError(
            f"{bound} is proved for m draws from mu, and does not cover the design {design.name:.60}: "
            "samples_needed simulates any design"
        )


def paper_bound(name: AlgorithmLike, d: Distribution, delta: float = 0.05, *, design: DesignLike = None) -> int:
    """The m at which the paper promises that the algorithm `name` recovers an optimal order of the distribution `d`,
    with probability at least 1 - `delta`. Any `design` but the paper's is refused.

    >>> paper_bound("borda", Distribution.btl([1, 2, 3, 4, 5]), 0.05)
    362808482
    """
    _refuse_other_designs("the paper's bound", design)
    return int(as_algorithm(name).part("paper_bound")(d, delta))


def sharp_bound(
    name: AlgorithmLike, d: Distribution, delta: float = 0.05, *, top: int | None = None, design: DesignLike = None
) -> int:
    """An m from which on the algorithm `name` provably recovers an optimal order of the distribution `d`, with
    probability at least 1 - `delta`.

    With `top=k`, only the set of the first k items must be right. P need not be BTL or LN: it is enough that the
    algorithm gets P itself right. Any `design` but the paper's is refused.

    >>> sharp_bound("borda", Distribution.btl([1, 2, 3, 4, 5]), 0.05) < 2000
    True
    """
    _refuse_other_designs("the sharper bound", design)
    bound: Callable[..., Any] = as_algorithm(name).part("sharp_bound")
    return int(bound(d, check_risk(delta), Target(top)))


def information_bound(
    d: Distribution, delta: float = 0.05, *, top: int | None = None, design: DesignLike = None
) -> int:
    """With a smaller m than this, no algorithm is right with probability 1 - `delta` both on the distribution `d` and
    on `d` with two neighbours swapped in P.

    Where all pairs are sampled alike, an algorithm that ignores the items' labels thus needs at least this m on `d`
    itself. The target is an optimal order or, with `top=k`, the set of the first k items. It is 0 if no swap changes
    every right answer. m counts comparisons, or the unit of the `design`.

    >>> d = Distribution.btl([1, 2, 3, 4, 5])
    >>> information_bound(d), information_bound(d, design="complete")
    (988, 99)
    """
    design = as_design(design)
    if design.uses_mu:
        return information.information_bound(d, delta, top=top)
    return information.information_rounds(d.P, design.covering_rounds(d), delta, top=top)


def algorithm_risk(name: AlgorithmLike, d: Distribution, target: Target) -> Risk:
    """The algorithm's risk of missing the target on `d.P`."""
    risk: Risk = as_algorithm(name).part("risk")(d, target)
    return risk


def exact_scores(name: AlgorithmLike, d: Distribution) -> Numbers | None:
    """`Fraction`s that order the items as the algorithm does on the exact `d`, or None if we know none."""
    limit = as_algorithm(name).limit
    scores = limit(d) if limit else None
    return None if scores is None else np.asarray(scores)
