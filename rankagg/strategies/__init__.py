"""Hypothesis strategies for preference matrices, distributions, designs and profiles of rankings.

>>> from hypothesis import find
>>> from rankagg.model.conditions import classify
>>> classify(find(gln_matrices(exclusive=True), lambda P: True)).name
'gln'
"""

from rankagg.strategies.preferences import (
    btl_matrices,
    cyclic_matrices,
    distributions,
    gln_matrices,
    ln_matrices,
    matrices,
    pair_weights,
)
from rankagg.strategies.profiles import mallows_models, profiles, thetas
from rankagg.strategies.sampling import designs

__all__ = [
    "btl_matrices",
    "cyclic_matrices",
    "designs",
    "distributions",
    "gln_matrices",
    "ln_matrices",
    "mallows_models",
    "matrices",
    "pair_weights",
    "profiles",
    "thetas",
]
