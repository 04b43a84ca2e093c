"""The units of a leaderboard's scores, and the item that they are measured from."""

import math
from typing import NamedTuple

import numpy as np

from rankagg.algorithms.bradley_terry import BRADLEY_TERRY
from rankagg.algorithms.record import Algorithm
from rankagg.errors import InputError, option
from rankagg.leaderboard.methods import is_model_fit
from rankagg.model.types import Ints
from rankagg.reading.comparisons import Comparisons
from rankagg.reading.options import SCALES
from rankagg.wording import listed

ELO_POINTS = 400 / math.log(10)
"""For one unit of log-strength: 400 points are odds of 10 to 1."""
ELO_CENTRE = 1000


class Scale(NamedTuple):
    """What a score is, and the format that prints one."""

    meaning: str
    format: str


def check_scale(algorithm: Algorithm, scale: str, anchor: str | None) -> None:
    if not isinstance(scale, str) or scale not in SCALES:
        raise InputError(f"scale must be {' or '.join(map(repr, SCALES))}, not {scale!r}")
    if (scale == "elo" or anchor is not None) and not is_model_fit(algorithm):
        raise InputError(
            f"{option('scale', 'elo')} and {option('anchor')} apply to {BRADLEY_TERRY}, not to {algorithm}"
        )


def anchor_index(data: Comparisons, labels: Ints, anchor: str | None) -> int | None:
    if anchor is None:
        return None
    if str(anchor) not in data.items:
        raise InputError(f"the anchor {anchor!r} is not among the items: {listed(data.items)}")
    index = data.items.index(str(anchor))
    if np.count_nonzero(labels == labels[index]) == 1:
        raise InputError(f"the anchor {anchor!r} has no finite score; choose another, or give {option('prior', 1)}")
    return index


def scale_of(algorithm: Algorithm, scale: str, anchor: str | None) -> Scale:
    if scale == "elo":
        return Scale(f"Elo points, with {anchor or 'the mean'} at {ELO_CENTRE}", ".0f")
    if anchor is not None:
        return Scale(f"log-strength, with {anchor} at 0", algorithm.score_format)
    return Scale(algorithm.scale or f"{algorithm}'s own", algorithm.score_format)
