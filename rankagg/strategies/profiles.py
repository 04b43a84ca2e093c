"""Hypothesis strategies for profiles, which are lists of complete rankings, and for Mallows models."""

import math

from hypothesis import strategies as st

from rankagg.consensus.mallows.model import Mallows

Profile = list[list[int]]


@st.composite
def profiles(
    draw: st.DrawFn, *, min_items: int = 2, max_items: int = 6, min_rankings: int = 1, max_rankings: int = 9
) -> Profile:
    """Rankings of the items 0 to n - 1, best first. Some are unrelated, and some a few swaps from a shared centre."""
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
    return [draw(ranking) for _ in range(draw(st.integers(min_rankings, max_rankings)))]


def thetas(*, edges: bool = True) -> st.SearchStrategy[float]:
    """θ from 0.05 to 4 and, with `edges`, 0 and infinity."""
    steps = st.integers(0, 81) if edges else st.integers(1, 80)
    return steps.map(lambda k: k / 20 if k <= 80 else math.inf)


@st.composite
def mallows_models(
    draw: st.DrawFn, *, min_items: int = 2, max_items: int = 5, per_stage: bool = False, edges: bool = True
) -> Mallows:
    """Models of the items 0 to n - 1, with one θ or one `per_stage`."""
    n, theta = draw(st.integers(min_items, max_items)), thetas(edges=edges)
    return Mallows(draw(st.permutations(range(n))), [draw(theta) for _ in range(n - 1)] if per_stage else draw(theta))
