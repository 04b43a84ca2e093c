"""The quick approximations to the Kemeny ranking that Meilă, Patterson and Bilmes cite."""

import numpy as np

from rankagg.consensus.rankings import Items, as_rankings, places, ranking_weights, sufficient_statistics
from rankagg.consensus.weights import as_integers, weight_matrix
from rankagg.model.types import Ints, MatrixLike, Seed


def greedy_order(wins: MatrixLike) -> Ints:
    """Cohen, Schapire and Singer's order: next comes the item with the largest margin over those still unplaced.

    It agrees with at least half of all the weight. That does not bound the weight that it reverses.
    """
    whole = as_integers(weight_matrix(wins))[0]
    margins = whole - whole.T
    net, unplaced, order = margins.sum(axis=1), np.arange(len(margins)), []
    while len(unplaced):
        order.append(unplaced[net[unplaced].argmax()])
        unplaced, net = unplaced[unplaced != order[-1]], net + margins[order[-1]]
    return np.array(order)


def kwiksort(wins: MatrixLike, rng: Seed = None) -> Ints:
    """Ailon, Charikar and Newman's quicksort by majority, about random pivots. A tie goes to the lower index."""
    wins, rng = weight_matrix(wins), np.random.default_rng(rng)
    order, waiting = list[int](), [np.arange(len(wins))]
    while waiting:
        items = waiting.pop()
        if len(items) < 2:
            order.extend(items)
            continue
        pivot = items[rng.choice(len(items))]
        items = items[items != pivot]
        won, lost = wins[items, pivot], wins[pivot, items]
        ahead = (won > lost) | ((won == lost) & (items < pivot))
        waiting += [items[~ahead], np.array([pivot]), items[ahead]]
    return np.array(order)


def pick_a_perm(rankings: MatrixLike, rng: Seed = None, *, weights: MatrixLike = None) -> Items:
    """One of the rankings, at random."""
    array = as_rankings(rankings, "rankings", (2,))
    counts = ranking_weights(weights, len(array))
    places(array, array[0], "rankings")
    return np.array(array[np.random.default_rng(rng).choice(len(array), p=counts / counts.sum())])


def kwiksort_or_pick(rankings: MatrixLike, rng: Seed = None, *, weights: MatrixLike = None) -> Items:
    """The nearer to the rankings of `kwiksort` and `pick_a_perm`: within 11/7 of the optimum in expectation."""
    data, rng = sufficient_statistics(rankings, weights), np.random.default_rng(rng)
    orders = kwiksort(data.wins, rng), data.items.searchsorted(pick_a_perm(rankings, rng, weights=weights))
    return data.items.take(min(orders, key=lambda order: float(data.stage_means(order).sum())))
