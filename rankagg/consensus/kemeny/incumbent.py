"""The best that a search has found."""

from dataclasses import dataclass

from rankagg.model.types import Ints


@dataclass
class Incumbent:
    """A search writes its progress here, so that an interruption loses nothing.

    At every moment `order` lists each item once, and no order costs less than `floor`. `unique` says whether every
    other order is dearer, and is None until that is known.
    """

    order: Ints
    floor: int = 0
    unique: bool | None = None
