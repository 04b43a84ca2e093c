"""What the ledger says about a claim, besides its statement."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import get_args

from rankagg.checking.check import Check
from rankagg.checking.ledger import MEILA, RAJKUMAR, Kind
from rankagg.errors import InputError


@dataclass(frozen=True)
class About:
    """Pass it to `claim` as `about`.

    - `summary` says in a few words what the claim says. Claims with one summary share a line of the short ledger.
    - `where` is its place in the `paper`.
    - `kind` is "statement", "erratum", "caveat", "further" or "self-test".
    - `size` is the sample size that it asks for, as a formula.
    - `headroom(check)` measures on a fixed instance how many times smaller that size could be.
    """

    summary: str = ""
    where: str = ""
    _: KW_ONLY
    paper: str = ""
    kind: Kind = "further"
    size: str = ""
    headroom: Callable[[Check], float] | None = None

    def __post_init__(self) -> None:
        if self.kind not in get_args(Kind):
            raise InputError(f"unknown kind {self.kind!r}: choose from {', '.join(get_args(Kind))}")


by_rajkumar = partial(About, paper=RAJKUMAR, kind="statement")
by_meila = partial(About, paper=MEILA, kind="statement")
