"""The reading options. The command line lists their values in its help, so this file imports nothing heavy."""

from collections.abc import Sequence
from dataclasses import dataclass

from rankagg.errors import InputError, option

TIE_SHARES = {"half": 0.5, "drop": 0.0}
"""For each value of `ties`, how much of a win a tie gives each side."""
UNRANKED = ("ignore", "last")
"""An item that a ranking leaves out is not compared, or is below all that it ranks."""
SIDES = ("auto", "fit", "none")
"""The advantage of the item that a row lists first is fitted if it is clear, always, or never."""
SCALES = ("log", "elo")


def cluster_names(cluster: str, columns: Sequence[str]) -> tuple[str, ...]:
    """Those in the option `cluster`: one of the `columns`, or else any number with commas between them."""
    if cluster and cluster in columns:
        return (cluster,)
    return tuple(dict.fromkeys(name.strip() for name in cluster.split(",") if name.strip()))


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
