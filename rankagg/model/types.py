"""Array aliases."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]
Numbers: TypeAlias = NDArray[Any]
"""Floats, or `Fraction`s in an array of objects. Decisions on `Fraction`s are exact."""
MatrixLike: TypeAlias = Any
"""An array or nested lists of numbers. `ArrayLike` would leave `Fraction`s out."""
Seed: TypeAlias = "int | np.random.Generator | np.random.SeedSequence | None"
