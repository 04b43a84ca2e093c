"""A diagnosis for the terminal and as one HTML page."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from rankagg.algorithms.bradley_terry import BRADLEY_TERRY
from rankagg.errors import option
from rankagg.leaderboard.diagnosis import Diagnosis, PairCounts
from rankagg.leaderboard.findings import Finding, HeadToHead
from rankagg.report import leaderboard
from rankagg.report.leaderboard import p_text
from rankagg.report.pages import render
from rankagg.report.tables import Field, Table
from rankagg.report.terminal import inert
from rankagg.wording import count, listed, plural

CONDITIONS = {
    "btl": ("Bradley-Terry (BTL)", "Does one strength for each item explain every win rate?"),
    "ln": ("Low noise (LN)", "Does each head-to-head winner also have the higher average win rate?"),
    "gln": ("Generalized low noise (GLN)", "Are the majorities free of cycles?"),
}
MAX_LINES = 5
"""The terminal lists so many pairs or cycles under one heading."""
FEW_GAMES = 10
"""A win rate from fewer games is drawn faint."""
_COLOURS = {"rejected": "red", "not rejected": "blue", "undecided": "yellow"}


def _beat(record: HeadToHead) -> str:
    return f"{record.winner} beat {record.loser} {count(record.wins)}-{count(record.losses)}"


def evidence(finding: Finding) -> Iterator[str]:
    """The pairs and cycles behind a rejection, in words."""
    for pair in finding.pairs:
        said = _beat(pair)
        if pair.expected is not None:
            said += f", or {pair.wins / (pair.wins + pair.losses):.1%}, where the fit expects {pair.expected:.1%}"
        if pair.averages:
            said += ", but their average win rates are {:.1%} and {:.1%}".format(*pair.averages)
        yield f"{said} ({p_text(pair.p_value)})."
    for cycle in finding.cycles:
        yield "; ".join(map(_beat, cycle)) + "."


def verdict(finding: Finding) -> str:
    return finding.verdict + ("" if finding.p_value is None else f" ({p_text(finding.p_value)})")


def sampling(found: PairCounts) -> str:
    said = f"{found.compared:,} of {plural(found.pairs, 'pair')} had a decisive vote"
    if found.compared:
        said += f", from {count(found.fewest)} to {count(found.most)} each (median {count(found.median)})"
    if found.compared >= 10:
        said += f". The busiest tenth of them has {found.busiest_tenth:.0%} of the votes"
    said += f". The sampling is {'skewed' if found.skewed else 'close to even'}."
    if found.tie_rate:
        said += f" Ties, which the tests leave out, are {found.tie_rate:.1%} of all votes."
    return said


def groupings(diagnosis: Diagnosis) -> Iterator[str]:
    """The unused columns whose values differ in their results."""
    for found in diagnosis.groupings:
        remedy = option("cluster", ",".join([*diagnosis.leaderboard.clusters, found.column]))
        yield (
            f"The results differ between the {found.values:,} values of {found.column!r}, which is not used. If those"
            f" stand for many more, say {remedy}: the errors grow about {found.widening:.1f} times."
        )


def _methods(diagnosis: Diagnosis) -> Table:
    rows = []
    for name, result in diagnosis.algorithms.items():
        needs = result.needs.upper() if result.needs else "-"
        if result.ranks:
            first = listed(result.first, 2)
            if result.is_one_of_several:
                first += " (in one of several orders)"
            figures = [first, str(result.reversed_pairs), str(result.contradicted)]
        else:
            figures = [f"(not run: {result.why_not})", "", ""]
        status = Field(result.status, f"tone {result.status.replace(' ', '-')}")
        rows.append([Field(name, "name"), needs, status, *figures])
    return Table(["method", "needs", "theory", "puts first", "pairs unlike BT", "contradictions"], rows, "llllr")


def _ranks(diagnosis: Diagnosis) -> Table:
    """Each method's ranks for the first items of the Bradley-Terry order."""
    ranks = {name: result.ranks for name, result in diagnosis.algorithms.items() if result.ranks}
    rows = []
    for item, usual in list(ranks.get(BRADLEY_TERRY.name, {}).items())[:15]:
        fields = [Field(str(own[item]), "" if own[item] == usual else "differs") for own in ranks.values()]
        rows.append([Field(item, "name", hint=item), *fields])
    return Table(["", *ranks], rows)


def show_diagnosis(out: Console, diagnosis: Diagnosis) -> None:
    def section(title: str | Text, lines: list[str], total: int = 0) -> None:
        out.print()
        out.print(title, style="bold")
        if total > MAX_LINES:
            lines = [*lines, "... and more, in --html or --format json."]
        for line in lines:
            out.print(Padding(Text(inert(line)), (0, 0, 0, 2), expand=False))

    out.print(inert(diagnosis.reading))
    for key, finding in diagnosis.conditions.items():
        title = Text.assemble(f"{CONDITIONS[key][0]}: ", (verdict(finding), _COLOURS[finding.verdict]))
        lines = list(evidence(finding))
        section(title, [finding.reason, *lines[:MAX_LINES]], len(lines))
    records = [*map(leaderboard.contradiction, diagnosis.contradictions[:MAX_LINES])]
    section(
        "Records against the Bradley-Terry order", records or ["None beyond chance."], len(diagnosis.contradictions)
    )
    if board_notes := [*leaderboard.terms(diagnosis.leaderboard), *diagnosis.leaderboard.notes, *groupings(diagnosis)]:
        section("The leaderboard", board_notes)
    section("Sampling", [sampling(diagnosis.sampling), *leaderboard.exceptions(diagnosis.leaderboard)])
    section("Algorithms, on group 1" if len(diagnosis.leaderboard.groups) > 1 else "Algorithms", [])
    out.print(Padding(_methods(diagnosis), (0, 0, 0, 2), expand=False))
    section("What to do", [diagnosis.advice])


def _heat_map(diagnosis: Diagnosis) -> dict[str, Any]:
    """The items named in a finding, then the best of the rest, in the leaderboard's order."""
    data = diagnosis.leaderboard.model.data
    order = [entry.item for entry in diagnosis.leaderboard.items]
    marked = [(found.above, found.below) for found in diagnosis.contradictions]
    for finding in diagnosis.conditions.values():
        records = chain(finding.pairs, *finding.cycles)
        marked += [(record.winner, record.loser) for record in records if record.p_value <= diagnosis.level]
    by_priority = list(dict.fromkeys(chain(order[:10], *marked, order)))  # the leaders are always in
    chosen = set(by_priority[:40])  # more would not fit a screen
    names = [name for name in order if name in chosen]
    index = {name: k for k, name in enumerate(data.items)}
    at = [index[name] for name in names]
    wins = data.matrix("drop")[np.ix_(at, at)]
    outlined = {frozenset(pair) for pair in marked}

    def square(i: int, j: int) -> dict[str, Any] | None:
        games = wins[i, j] + wins[j, i]
        if not games:
            return None
        return {
            "rate": wins[i, j] / games,
            "few": games < FEW_GAMES,
            "marked": {names[i], names[j]} in outlined,
            "hint": f"{names[i]} against {names[j]}: {count(wins[i, j])}-{count(wins[j, i])}",
        }

    return {"names": names, "squares": [[square(i, j) for j in range(len(at))] for i in range(len(at))]}


def to_html(diagnosis: Diagnosis) -> str:
    """One page with no script and no outside file."""
    board = diagnosis.leaderboard
    ends = [end for entry in board.items for end in (entry.low, entry.high, entry.score) if end is not None]
    low = min(ends, default=0)
    high = max(ends, default=0)
    return render(
        "diagnosis.html",
        diagnosis=diagnosis,
        board=board,
        conditions=CONDITIONS,
        verdict=verdict,
        evidence=evidence,
        groupings=groupings(diagnosis),
        words=leaderboard,
        titles=leaderboard.group_titles(board),
        sampling=sampling(diagnosis.sampling),
        methods=_methods(diagnosis),
        ranks=_ranks(diagnosis),
        heat=_heat_map(diagnosis),
        top_rows=20,  # the rest are folded away, so that the findings stay in reach
        few_games=FEW_GAMES,
        place=lambda score: round(100 * (score - low) / (high - low or 1), 2),
    )
