"""The advice of a diagnosis, in words. It imports nothing, since a `Diagnosis` carries these words in its JSON."""

from collections.abc import Iterable

_MAJORITIES = "a method that follows the majorities (copeland, svm or kemeny)"
_POINTS = {
    "cycles": (
        "No order agrees with every clear majority, so the theory backs none of the algorithms. Report the cycles "
        "with any ranking. The method kemeny gives the order that reverses the fewest votes."
    ),
    "fit contradicted": (
        f"The Bradley-Terry order goes against a clear head-to-head record. Check it against {_MAJORITIES}."
    ),
    "untestable": "This data cannot test Bradley-Terry, so it says nothing for or against any algorithm.",
    "btl stands": "The data gives no evidence against Bradley-Terry, which does not prove it.",
    "all backed": (
        "Under that model the theory backs every algorithm here that has a condition, and the Bradley-Terry fit makes "
        "the best use of the votes."
    ),
    "only the fit": (
        "Under that model the theory backs the Bradley-Terry fit. The guarantees of the others need votes on every "
        "pair, and {missing} of the pairs have none."
    ),
    "size": "Beyond noise, the fit misses the win rates by about {misfit} points.",
    "misfit, pairs missing": (
        "The Bradley-Terry model does not fit, and no other method is backed: their guarantees need votes on every "
        "pair, and {missing} of the pairs have none. Borda, Copeland and the SVM take those from the rejected fit, so "
        "compare the missing pairs that matter to you."
    ),
    "ln rejected": f"Bradley-Terry and average win rates can both settle on a wrong order here. Use {_MAJORITIES}.",
    "borda contradicted": (
        f"LN is not rejected, but Borda's order goes against a clear head-to-head record. Use {_MAJORITIES}."
    ),
    "misfit, skewed": (
        "The Bradley-Terry model does not fit, so its order is guaranteed only if pairs are sampled evenly, as here "
        "they are not."
    ),
    "misfit, even": (
        "The Bradley-Terry model does not fit, so its order is guaranteed only if pairs are sampled evenly, as here "
        "they roughly are."
    ),
    "ln stands": f"The theory still backs borda or btl-ml, which weigh every pair alike, and {_MAJORITIES}.",
    "ln untestable": (
        "The Bradley-Terry model does not fit, so its order has no guarantee, and that of Borda and BTL-ML cannot be "
        f"checked. The safest choice is {_MAJORITIES}."
    ),
    "fit uncontradicted": "So far, no clear head-to-head record goes against the Bradley-Terry order.",
}


def advice_text(points: Iterable[str], *, misfit: float, missing: float) -> str:
    """The `points` in words. `misfit` is in win rate, and `missing` is a share of the pairs."""
    figures = {"misfit": f"{100 * misfit:.2g}", "missing": f"{100 * missing:.2g}%" if missing < 0.99 else "nearly all"}
    return " ".join(_POINTS[point].format(**figures) for point in points)
