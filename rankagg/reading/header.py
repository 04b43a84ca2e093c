"""A row of column names, in which a name is found whatever its case, spaces and punctuation."""

from collections.abc import Iterable, Sequence

from rankagg.errors import InputError, option
from rankagg.reading import cells
from rankagg.wording import listed

LISTED_COLUMNS = 20
"""The most column names that a message lists."""
_WEIGHTS = ("weight", "weights")
_COUNTS = ("count", "counts", "n", "votes", "times", "freq", "frequency", "wins")


class Header:
    """A row that may be the header, and look-ups in it."""

    def __init__(self, row: Sequence[str], source: str) -> None:
        self.names = row
        self.keys = [cells.keyword(name) for name in row]
        self.present = set(self.keys)
        self.source = source

    def parts(self, name: str) -> list[str]:
        """The columns that a `name` such as `model+version` joins."""
        return [name] if name in self.names else name.split("+")

    def has(self, *names: str) -> bool:
        return all(cells.keyword(part) in self.present for name in names for part in self.parts(name))

    def index(self, name: str) -> int:
        """The one column with exactly this `name`, or else with its keyword."""
        found = [k for k, own in enumerate(self.names) if own == name]
        found = found or self.among({cells.keyword(name)})
        if not found:
            raise InputError(
                f"{self.source} has no column {name!r}; its columns are {listed(self.names, LISTED_COLUMNS)}"
            )
        if len(found) > 1:
            raise InputError(f"{self.source} has {len(found)} columns named {name!r}; rename all but one")
        return found[0]

    def among(self, keys: Iterable[str]) -> list[int]:
        """The columns with any of these `keys`."""
        wanted = set(keys)
        return [k for k, key in enumerate(self.keys) if key in wanted]

    def one(self, options: Iterable[tuple[str, ...]], what: str, remedy: str) -> tuple[str, ...]:
        """The one of the `options` whose keys are here, if any. For two, the error names `what` and a `remedy`."""
        found = [keys for keys in dict.fromkeys(options) if self.present.issuperset(keys)]
        if len(found) > 1:
            either = " or ".join(",".join(self.names[self.index(key)] for key in keys) for keys in found)
            raise InputError(f"{self.source}: {what} may be in {either}; choose with {remedy}")
        return found[0] if found else ()

    def weight(self, chosen: str | None, *, counted: bool = False) -> list[int]:
        """The `chosen` column of weights, a usual one, or none. If wins are already `counted`, `n` is no weight."""
        if chosen is not None:
            return [self.index(chosen)] if chosen else []
        usual = _WEIGHTS if counted else _WEIGHTS + _COUNTS
        return [self.index(key) for key in self.one(zip(usual), "the weight", option("weight", "COLUMN"))]
