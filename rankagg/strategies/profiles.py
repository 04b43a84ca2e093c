"""Hypothesis strategies for profiles, which are lists of complete rankings, and for Mallows models."""

import math

from hypothesis import strategies as st

from rankagg.consensus.mallows.model import Mallows

Profile = list[list[int]]

STEPS_PER_UNIT = 20
LAST_STEP = 80
"""θ is a whole number of steps, so that it shrinks to a short decimal. At the last, 4, a stage seldom departs."""


@st.composite
def profiles(
    draw: st.DrawFn, *, min_items: int = 2, max_items: int = 6, min_rankings: int = 1, max_rankings: int = 9
) -> Profile:
    """Rankings of the items 0 to n - 1, best first. Some are unrelated, and some a few swaps from a shared centre.

    Parameters
    ----------
    min_items, max_items
        The range of n, both ends included.
    min_rankings, max_rankings
        The range of the number of rankings, both ends included.
    """
    n = draw(st.integers(min_items, max_items))
    center = draw(st.permutations(range(n)))

    def swapped(places: list[int]) -> list[int]:
        ranking = list(center)
        for k in places:
            ranking[k : k + 2] = reversed(ranking[k : k + 2])
        return ranking

    near = st.lists(st.integers(0, n - 1), max_size=n).map(swapped)
    unrelated = st.permutations(range(n))
    ranking = draw(st.sampled_from([unrelated, near, near | unrelated]))
    size = draw(st.integers(min_rankings, max_rankings))
    return [draw(ranking) for _ in range(size)]


def _theta(step: int) -> float:
    return step / STEPS_PER_UNIT if step <= LAST_STEP else math.inf


def thetas(*, edges: bool = True) -> st.SearchStrategy[float]:
    """θ from 0.05 to 4.

    Parameters
    ----------
    edges
        Whether θ may also be 0 or infinite.
    """
    steps = st.integers(0, LAST_STEP + 1) if edges else st.integers(1, LAST_STEP)
    return steps.map(_theta)


@st.composite
def mallows_models(
    draw: st.DrawFn, *, min_items: int = 2, max_items: int = 5, per_stage: bool = False, edges: bool = True
) -> Mallows:
    """Models of the items 0 to n - 1.

    Parameters
    ----------
    min_items, max_items
        The range of n, both ends included.
    per_stage
        Whether each of the n - 1 stages has its own θ.
    edges
        Whether a θ may be 0 or infinite.
    """
    n = draw(st.integers(min_items, max_items))
    center = draw(st.permutations(range(n)))
    theta = thetas(edges=edges)
    if per_stage:
        return Mallows(center, [draw(theta) for _ in range(n - 1)])
    return Mallows(center, draw(theta))
