"""A Hypothesis strategy for designs."""

from hypothesis import strategies as st

from rankagg.model.designs import Design
from rankagg.model.validation import check_count

CHANCES = st.integers(1, 10).map(lambda tenths: tenths / 10)


def designs(n: int = 2) -> st.SearchStrategy[Design]:
    """Designs of every kind that suit `n` items or more. A graph of listed edges connects the first `n`."""
    n = check_count(n, "n", least=2)
    items = st.integers(0, n - 1)
    tree = st.tuples(*(st.tuples(st.integers(0, item - 1), st.just(item)) for item in range(1, n)))
    return st.one_of(
        st.sampled_from([Design.draws(), Design.complete(), Design.chain()]),
        items.map(Design.star),
        st.integers(1, n).map(Design.clusters),
        tree.map(Design.graph),
        CHANCES.map(Design.erdos_renyi),
        CHANCES.map(Design.binomial),
    )
