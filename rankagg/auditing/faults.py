"""What must hold of a ranker's answers. Each function gives an array, whose entries above 0 are faults of that size.

A fault has a direction, such as "item 2 rose", so that chance alone shows it at most half of the time. `scores` is the
answer on an input, and `again` the one after a change to it. The source of these functions is copied into pasteable
tests, so they need only each other and NumPy.
"""

from typing import Any

import numpy as np


def levels(scores: np.ndarray, least_range: float = 0) -> Any:
    """The scores at mean 0 and range 1. Where they are all but tied, `least_range` keeps noise from being magnified."""
    finite = np.clip(scores, -1e300, 1e300)
    return (finite - finite.mean()) / (max(np.ptp(finite), least_range) or 1)


def higher(scores: np.ndarray) -> Any:
    """`[i, j]`: i scores higher than j, by more than rounding. Positive scores may be strengths, and so tiny."""
    size = scores if (scores > 0).all() else np.abs(scores[np.isfinite(scores)]).max(initial=1)
    return scores[:, None] > scores + 1e-12 * size


def either_way(differences: np.ndarray, tolerance: Any) -> Any:
    """By how much each difference is above `tolerance`, and then by how much it is below minus that."""
    return np.array([differences - tolerance, -differences - tolerance])


def no_fault(scores: np.ndarray, again: Any = None) -> Any:
    """For an input on which any scores will do."""
    return np.zeros(1)


def below(scores: np.ndarray) -> Any:
    """`[i, j]`: i scores lower than j."""
    return higher(scores).T * np.maximum(levels(scores) - levels(scores)[:, None], 1e-12)


def not_above(scores: np.ndarray) -> Any:
    """`[i, j]`: i scores lower than j, or the same."""
    return ~higher(scores) * np.maximum(below(scores), 1e-12)


def ahead(scores: np.ndarray) -> Any:
    """`[i, j]`: i leads j by over 1% of the range, which is as far apart as an iteration may leave two equals."""
    return levels(scores)[:, None] - levels(scores) - 0.01


def in_even_steps(scores: np.ndarray) -> Any:
    """The mark of a tie broken by position, however slightly. A solver's error leaves no such pattern."""
    steps = np.diff(np.sort(scores))
    rounding = 100 * np.spacing(abs(scores).max())  # floats are evenly spaced too
    return np.array([steps.min() > rounding and np.ptp(steps) <= 0.01 * steps.min()], float)


def reordered(scores: np.ndarray, again: np.ndarray) -> Any:
    """`[:, i, j]`: i is above j in only one of the answers."""
    return either_way(1.0 * higher(scores) - higher(again), 0)


def refitted(scores: np.ndarray, again: np.ndarray, usual_range: float) -> Any:
    """An item moved by over 1% of the range, which is more than a solver's path explains."""
    return either_way(levels(scores, usual_range / 10) - levels(again, usual_range / 10), 0.01)


def moved(scores: np.ndarray, again: np.ndarray, usual_range: float) -> Any:
    """An item moved by more than rounding. This is for an online rater, which solves nothing."""
    return either_way((scores - again) / usual_range, 1e-5)


def respread(scores: np.ndarray, again: np.ndarray) -> Any:
    """The range changed tenfold, and so did that of the logarithms, since strengths have no fixed unit."""
    scales: list[Any] = [np.asarray, np.log] if min(*scores, *again) > 0 else [np.asarray]
    ratios = np.array([np.ptp(scale(scores)) / np.ptp(scale(again)) for scale in scales])
    return either_way(np.log10(ratios), 1).min(1) if 0 < ratios[0] < np.inf else np.zeros(2)


def not_mirrored(scores: np.ndarray, again: np.ndarray) -> Any:
    """The second ratings are no mirror image of the first, nor are their logarithms."""
    scales: list[Any] = [np.asarray, np.log] if min(*scores, *again) > 0 else [np.asarray]
    sums = [(scale(scores) + scale(again)) / np.ptp(scale(scores)) for scale in scales]
    closest = min(sums, key=np.ptp)
    return closest[:, None] - closest - 1e-3


def drifted(scores: np.ndarray, again: np.ndarray) -> Any:
    """The mean of the ratings moved by more than their range."""
    return either_way(np.array([again.mean() - scores.mean()]) / np.ptp(scores), 1)


def gains(scores: np.ndarray, again: np.ndarray, players: list[int]) -> Any:
    """What two `players` gained, net of any shift of all, as a share of the range. NaN if others moved as well."""
    moves = (again - scores) / np.ptp(again)
    bystanders = np.delete(moves, players)
    return moves[players] - (bystanders[0] if np.ptp(bystanders) <= 1e-6 else np.nan)


def moved_backwards(scores: np.ndarray, again: np.ndarray, players: list[int], upsets_only: bool) -> Any:
    """The first of the `players` won and fell, or the second lost and rose."""
    counts = not upsets_only or scores[players[0]] < scores[players[1]]
    return counts * gains(scores, again, players) * [-1, 1] - 1e-6


def stood_still(scores: np.ndarray, again: np.ndarray, players: list[int]) -> Any:
    """One of the `players` did not move."""
    return 1e-6 - abs(gains(scores, again, players))


def drew_as_well(scores: np.ndarray, again: np.ndarray) -> Any:
    """Item 0 is as far above item 2, which stood by, after a draw as it was after a win."""
    won, drew = scores[0] - scores[2], again[0] - again[2]
    return np.array([0 < won <= drew + 1e-5 * np.ptp(scores)], float)


def widened(scores: np.ndarray, again: np.ndarray) -> Any:
    """The lead of item 0 over item 1 grew."""
    return np.array([0 < 1.01 * (scores[0] - scores[1]) < again[0] - again[1]], float)


def moved_together(scores: np.ndarray, again: np.ndarray, players: list[int]) -> Any:
    """Both `players` moved, and by the same amount."""
    first, second = gains(scores, again, players)
    return np.array([abs(first) > 1e-3 and abs(first - second) <= 1e-6], float)


def as_narrow(scores: np.ndarray, again: np.ndarray) -> Any:
    """The lead of item 0 over item 1 is no wider in the first answer than in the second."""
    return np.array([scores[0] - scores[1] <= 1.001 * (again[0] - again[1])], float)


def out_of_range(probabilities: np.ndarray) -> Any:
    """`[i, j]`: the probability that i beats j is not between 0 and 1."""
    return 1.0 * ~(abs(probabilities - 0.5) <= 0.5 + 1e-6)


def not_complementary(probabilities: np.ndarray) -> Any:
    """A pair's two do not add up to 1. Glicko's formula uses only the opponent's deviation, so it is a little off."""
    return either_way(probabilities + probabilities.T - 1, 0.02)


def outside(intervals: np.ndarray, values: Any = None) -> Any:
    """An item's score, or else its entry in `values`, is outside its interval."""
    low, scores, high = intervals
    values = scores if values is None else values
    tolerance = 1e-9 * abs(scores).max()
    return 1.0 * ~((low - tolerance <= values) & (values <= high + tolerance))


def not_finite(state: np.ndarray) -> Any:
    """A rating, a deviation or a volatility is infinite or NaN."""
    return 1.0 * ~np.isfinite(state)


def not_shifted(state: np.ndarray, again: np.ndarray, shift: float) -> Any:
    """Two states differ in more than this `shift` of the ratings."""
    differences = again - state
    differences[0] -= shift
    return either_way(differences, 1e-6 * np.array([np.full_like(state[0], shift), *abs(state[1:])]))


def one_has_no_scores(scores: np.ndarray, again: np.ndarray) -> Any:
    """Just one of the answers holds NaN."""
    return either_way(np.array([1.0 * np.isnan(scores).any() - np.isnan(again).any()]), 0)


def opposed(scores: np.ndarray, again: np.ndarray, flat: list[float], top: int | None) -> Any:
    """`[i, j]`: the second answer has i clearly above j, and the first the reverse, where that matters to a `top`.

    An answer is all tied if its range is under its entry in `flat`.
    """
    ours, theirs = (levels(found) * (np.ptp(found) > least) for found, least in zip((scores, again), flat))
    ours, theirs = (found[:, None] - found > 1e-3 for found in (ours, theirs))  # two solvers may stop nearer a tie
    if top is None:
        return 1.0 * (theirs & ours.T)
    # An item is surely in the top if it leads at least as many items as lie outside it.
    in_ours, in_theirs = (leads.sum(1) >= len(leads) - top for leads in (ours, theirs))
    return 1.0 * (theirs & ours.T & (in_theirs & ~in_ours)[:, None] & (in_ours & ~in_theirs))


def other_gaps(scores: np.ndarray, again: np.ndarray, flat: list[float]) -> Any:
    """At a common mean and range, a score differs by over 1%. `flat` is as in `opposed`."""
    if not np.isfinite([scores, again]).all():
        return np.zeros(1)
    ours, theirs = (
        [levels(view) * (np.ptp(found) > least) for view in (found, np.log(found) if min(found) > 0 else found)]
        for found, least in zip((scores, again), flat)
    )
    # One may give strengths and the other their logarithms. To take both logarithms would hide a power.
    return np.array([min(abs(ours[i] - theirs[j]).max() for i, j in [(0, 0), (1, 0), (0, 1)]) - 0.01])


def other_state(state: np.ndarray, again: np.ndarray) -> Any:
    """Two raters differ in a part of the state that both have. The last player stood by, and shows the start."""
    ours, theirs = (found[: min(len(state), len(again))].copy() for found in (state, again))
    ours[0] -= ours[0, -1]
    theirs[0] -= theirs[0, -1]
    # A volatility hardly moves, so the tolerance is a share of the move. Its iteration stops within 1e-6 a game.
    return either_way(ours - theirs, 1e-3 * np.ptp(theirs, axis=1, keepdims=True) + 1e-5 * abs(theirs))
