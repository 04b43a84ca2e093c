"""A ledger sorted into the parts that the terminal and the page both show."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile

from rankagg.checking.ledger import PAPERS, Ledger, Row
from rankagg.report.grouping import grouped_by

FIGURE = "figure-1"
ATLAS = "atlas"
ASIDES = "(various ids)"
FAMILIES = {
    "beyond": "Results beyond the paper",
    "sharp": "The sharper bounds",
    "information": "The lower bound",
    "later": "Results after later papers",
    "mallows": "Mallows models and consensus",
    ATLAS: "The atlas",
    ASIDES: "Our own, beside a paper's statement",
}
"""The titles of our own families of further results. The last is for those whose id starts with a statement's."""
YES = "✓"
NO = "✗"
SAMPLED = "~"
SURPRISE = "!"


@dataclass(frozen=True)
class Group:
    """Rows that share a line."""

    label: str
    title: str
    rows: list[Row]

    @property
    def passed(self) -> bool:
        return all(row.as_expected for row in self.rows)

    @property
    def headroom(self) -> float | None:
        return max((row.headroom for row in self.rows if row.headroom), default=None)


@dataclass(frozen=True)
class Grid:
    """For each algorithm and condition, the rows of its targets."""

    conditions: list[str]
    cells: dict[str, dict[str, list[Row]]]


def _shared_id(rows: Sequence[Row]) -> str:
    """The id that selects them all."""
    parts_at_each_depth = zip(*(row.id.split("/") for row in rows))
    shared = takewhile(lambda parts: len(set(parts)) == 1, parts_at_each_depth)
    return "/".join(parts[0] for parts in shared) or rows[0].id


def _by_summary(rows: Iterable[Row]) -> list[Group]:
    groups = grouped_by(rows, lambda row: row.summary or row.statement)
    return [Group(_shared_id(own), summary, own) for summary, own in groups.items()]


def _is_cell(row: Row, family: str) -> bool:
    return row.family == family and row.kind != "caveat" and row.id.count("/") >= 2


def _grid(rows: Sequence[Row], family: str) -> Grid | None:
    """From the ids FAMILY/ALGORITHM/CONDITION, perhaps with a target after them."""
    own = [row for row in rows if _is_cell(row, family)]
    if not own:
        return None
    from rankagg.algorithms.registry import ALGORITHMS
    from rankagg.model.conditions import CONDITIONS

    by_algorithm = grouped_by(own, lambda row: row.id.split("/")[1])
    met = {row.id.split("/")[2] for row in own}
    cells = {
        name: grouped_by(sorted(by_algorithm[name], key=lambda row: row.id), lambda row: row.id.split("/")[2])
        for name in ALGORITHMS
        if name in by_algorithm
    }
    return Grid([name for name in CONDITIONS if name in met], cells) if cells else None


def tick(row: Row) -> str:
    """A cell of Figure 1, as the paper draws it."""
    if not row.as_expected:
        return SURPRISE
    return YES if row.converges else NO


def graded_tick(row: Row) -> str:
    """A cell of the atlas, where a tick needs a proof, and carries the most items that it covers."""
    if tick(row) != YES:
        return tick(row)
    return f"{YES}{row.proved_up_to or ''}" if row.evidence == "proved" else SAMPLED


def tally(rows: Sequence[Row]) -> str:
    verdicts = Counter(row.verdict for row in rows)
    return ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common())


class Outline:
    """Each row is in just one part."""

    def __init__(self, ledger: Ledger) -> None:
        rows = ledger.rows
        by_kind = grouped_by(rows, lambda row: row.kind)
        self.surprises = [row for row in rows if not row.as_expected]
        self.figure = _grid(rows, FIGURE)
        self.atlas = _grid(rows, ATLAS)

        listed = [row for row in by_kind.get("statement", []) if not (self.figure and _is_cell(row, FIGURE))]
        self.papers = {paper: _by_summary(own) for paper, own in grouped_by(listed, lambda row: row.paper).items()}

        by_id = {row.id: row for row in rows}
        self.errata = [(row, by_id.get(f"{row.id}/repaired")) for row in by_kind.get("erratum", [])]
        """Each with the row of its repair, if that ran."""
        self.caveats = _by_summary(by_kind.get("caveat", []))

        repairs = {repair.id for _, repair in self.errata if repair}
        further = [row for row in by_kind.get("further", []) if row.id not in repairs]
        families = grouped_by(further, lambda row: ASIDES if row.paper in PAPERS else row.family)
        self.families = [Group(family, FAMILIES.get(family, ""), own) for family, own in families.items()]
        if self_tests := by_kind.get("self-test"):
            self.families.append(Group("property", "Self-tests of rankagg", self_tests))
