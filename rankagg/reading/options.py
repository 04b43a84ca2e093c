"""The reading options. The command line lists their values in its help, so this file imports nothing heavy."""

from dataclasses import dataclass

from rankagg.errors import InputError, option

TIE_SHARES = {"half": 0.5, "drop": 0.0}
"""For each value of `ties`, how much of a win a tie gives each side."""
UNRANKED = ("ignore", "last")
"""An item that a ranking leaves out is not compared, or is below all that it ranks."""


@dataclass(frozen=True)
class Choices:
    """What the user told `read`, under the names of its keywords."""

    items: tuple[str, ...]
    winner: str | None
    scores: tuple[str, ...]
    wins: tuple[str, ...]
    weight: str | None
    outcomes: tuple[str, ...]
    cluster: str | None
    unranked: str
    header: bool | None
    skip_unknown: bool
    keep_case: bool

    @property
    def names_pairs(self) -> bool:
        return any((self.items, self.winner, self.scores, self.wins))

    def refuse_columns(self, what: str, *, but: str = "") -> None:
        """Raise if any option, `but` that one, names a column, of which `what` has none."""
        for keyword in ("items", "winner", "scores", "wins", "weight", "cluster"):
            if keyword != but and getattr(self, keyword):
                raise InputError(f"{option(keyword)} names a column, so it does not apply to {what}")
