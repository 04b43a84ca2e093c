"""Maximum likelihood for the Mallows models: the centre and θ together."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rankagg.consensus.effort import TIME_LIMIT, Effort
from rankagg.consensus.kemeny.solve import kemeny
from rankagg.consensus.mallows.joint import best_center
from rankagg.consensus.mallows.model import Mallows
from rankagg.consensus.mallows.stages import fit_theta, stage_sizes
from rankagg.consensus.rankings import Items, Statistics, sufficient_statistics
from rankagg.model.types import Ints, MatrixLike


@dataclass(frozen=True)
class MallowsFit:
    """A fitted model, with the total `log_likelihood` of the data. `proved` says that no centre does better.

    With one θ, `center` is a Kemeny ranking. With a θ for each stage it is only a parameter of the model, and may
    start with the worst item. `nodes` counts what a search over prefixes or sets expanded, if one ran.
    """

    center: Items
    theta: Any
    log_likelihood: float
    proved: bool
    nodes: int | None = None

    @property
    def model(self) -> Mallows:
        return Mallows(self.center, self.theta)


def theta_about(data: Statistics, order: Ints, *, per_stage: bool) -> Any:
    """The most likely θ for a given centre. It is infinite where no ranking departs from the centre."""
    means, sizes = data.stage_means(order), stage_sizes(len(order))
    if per_stage:
        return fit_theta(sizes[:, None], means)
    return float(fit_theta(sizes, means.sum())) if len(sizes) else np.inf


def fitted(data: Statistics, order: Ints, theta: MatrixLike, proved: bool, nodes: int | None = None) -> MallowsFit:
    model = Mallows(data.items[order], theta)
    return MallowsFit(model.center, model.theta, model.log_likelihood(data), proved, nodes)


def fit_mallows(
    rankings: MatrixLike, per_stage: bool = False, *, weights: MatrixLike = None, time_limit: float | None = TIME_LIMIT
) -> MallowsFit:
    """The centre and θ, one or `per_stage`, that make complete rankings (or their `Statistics`) most likely.

    After `time_limit` seconds, or on Ctrl-C, the result is the best fit so far, and is not `proved`.

    >>> fit = fit_mallows([["a", "b", "c"], ["a", "c", "b"], ["b", "a", "c"]])
    >>> fit.center.tolist(), round(fit.theta, 3), fit.proved
    (['a', 'b', 'c'], 1.044, True)
    """
    data, nodes = sufficient_statistics(rankings, weights), None
    if per_stage:
        order, proved, nodes = best_center(data, Effort(time_limit))
    else:
        consensus = kemeny(data.wins, time_limit)
        order, proved = consensus.order, consensus.proved
    return fitted(data, order, theta_about(data, order, per_stage=per_stage), proved, nodes)
