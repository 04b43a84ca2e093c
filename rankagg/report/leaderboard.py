"""A leaderboard for the terminal and as CSV."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import fields
from itertools import groupby

from rich.console import Console

from rankagg.algorithms.bradley_terry import BRADLEY_TERRY
from rankagg.leaderboard.board import Entry, Leaderboard
from rankagg.leaderboard.duels import Contradiction
from rankagg.leaderboard.standings import Rivals, Standing
from rankagg.report.csv_rows import csv_text
from rankagg.report.terminal import inert, table
from rankagg.wording import listed, plural

_RELATIONS = {
    "above": "above group 1, on too few games to say",
    "below": "below group 1",
    "unordered": "no order against group 1",
}
_SHOWN = 10
"""The most contradictions that are listed."""


def count(value: float) -> str:
    return f"{value:,.0f}" if value == round(value) or value >= 1000 else f"{value:.4g}"


def p_text(p: float) -> str:
    return "p < 1e-300" if p < 1e-300 else f"p = {p:.2g}"


def rank_range(entry: Entry) -> str:
    return str(entry.best_rank) if entry.best_rank == entry.worst_rank else f"{entry.best_rank}-{entry.worst_rank}"


def record(entry: Entry) -> str:
    return "-".join(map(count, (entry.wins, entry.losses, entry.ties)))


def contradiction(found: Contradiction) -> str:
    score = f"{count(found.above_wins)}-{count(found.below_wins)}"
    return f"{found.above} is ranked above {found.below}, but lost to it {score} ({p_text(found.p_value)})."


def legend(board: Leaderboard) -> str:
    """What the columns mean."""
    said = f"Score: {board.scale.meaning}."
    if any(entry.ties for entry in board.items):
        said += " A tie is half a win for each side." if board.ties == "half" else " Ties are left out."
    if board.prior:
        said += f" Prior: {plural(board.prior, 'evenly split game')} for each item, against an average opponent."
    if board.bootstrap:
        said += f" Errors are from {board.bootstrap:,} bootstrap resamples."
    if any(entry.tier for entry in board.items):
        said += (
            f" The rank ranges cover all items at once with {100 * board.confidence:g}% confidence, if the model is"
            " right. Items that share a tier are too close to tell apart."
        )
    return said


def group_titles(board: Leaderboard) -> dict[int, str]:
    """For each group, its size and how it relates to the others."""
    names = defaultdict[int, list[str]](list)
    for entry in board.items:
        names[entry.group].append(entry.item)

    def called(group: int) -> str:
        return names[group][0] if group > 1 and len(names[group]) == 1 else f"group {group}"

    def against(rivals: Rivals) -> str:
        named = listed(map(called, rivals.first), total=rivals.groups)
        return f"{plural(rivals.games, 'game')} against {named}"

    def title(standing: Standing) -> str:
        said = []
        if standing.leads:
            said.append("above group 1" if board.paired_by_results else "clearly above group 1")
        elif standing.group > 1:
            said.append(_RELATIONS[standing.relation])
        for verb, rivals in zip(("won", "lost"), standing.rivals):
            if rivals.groups:
                said.append(f"{verb} {against(rivals)}")
        return "; ".join(said) or "met no other group"

    return {standing.group: title(standing) for standing in board.groups}


def exceptions(board: Leaderboard) -> Iterator[str]:
    for label, names in (("Unbeaten", board.unbeaten), ("Winless", board.winless), ("Not compared", board.uncompared)):
        if names:
            yield f"{label}: {listed(names, 20)}."


def side_term(board: Leaderboard) -> Iterator[str]:
    if side := board.side:
        form, unit = (".1f", "Elo points") if board.elo else (".3f", "in log-odds")
        yield (
            f"The item listed first {'gains' if side.advantage >= 0 else 'loses'} {abs(side.advantage):{form}} ±"
            f" {side.se:{form}} {unit}. Scores, and records that go against them, are as on neutral ground;"
            " --side none fits no such term."
        )


def remarks(board: Leaderboard) -> Iterator[str]:
    """What a reader must know beyond the table."""
    yield from side_term(board)
    yield from exceptions(board)
    if len(board.groups) > 1:
        said = f"Scores and ranks compare only within each of the {len(board.groups):,} groups"
        if board.method == BRADLEY_TERRY.name and any(standing.beat for standing in board.groups):
            said += ", since a one-sided record has no finite gap. --prior 1 puts groups that met on one scale"
        yield said + "."
    yield from board.notes


def _scored(entries: Sequence[Entry], form: str) -> tuple[list[str], list[list[str]]]:
    columns = {
        "rank": [str(entry.rank) for entry in entries],
        "item": [entry.item for entry in entries],
        "score": [format(entry.score, form) for entry in entries],
    }
    if entries[0].se is not None:
        columns["se"] = [format(entry.se, form.replace(".0f", ".1f")) for entry in entries]
    if entries[0].tier is not None:
        columns |= {"rank range": [*map(rank_range, entries)], "tier": [str(entry.tier) for entry in entries]}
    columns["won-lost-tied"] = [*map(record, entries)]
    return list(columns), [list(row) for row in zip(*columns.values())]


def show_leaderboard(out: Console, board: Leaderboard, top: int) -> None:
    """Print up to `top` rows, or all of them if it is 0."""
    out.print(inert(board.reading))
    titles = group_titles(board)
    shown = board.items[: top or None]
    # Items that are alone in their groups, and so have no rank, share a table.
    for group, run in groupby(shown, key=lambda entry: entry.group if entry.rank else None):
        entries = list(run)
        out.print()
        if group is None:
            out.print("With no finite score", style="bold")
            rows = [[entry.item, entry.group, record(entry), titles[entry.group]] for entry in entries]
            out.print(table(["item", "group", "won-lost-tied", "standing"], rows, right=["group", "won-lost-tied"]))
            continue
        if len(board.groups) > 1:
            out.print(inert(f"Group {group}: {titles[group]}"), style="bold")
        headers, cells = _scored(entries, board.scale.format)
        out.print(table(headers, cells, right=set(headers) - {"item"}))
    if len(shown) < len(board.items):
        out.print(f"... and {len(board.items) - len(shown):,} more. --top 0 or --format csv lists them all.")
    out.print()
    out.print(inert(legend(board)), style="dim")
    for remark in remarks(board):
        out.print(inert(remark))
    for warning in warnings(board):
        out.print(inert(warning), style="yellow")


def warnings(board: Leaderboard) -> Iterator[str]:
    yield from map(contradiction, board.contradictions[:_SHOWN])
    if board.contradictions:
        said = "`rankagg diagnose` says which method to trust."
        more = len(board.contradictions) - _SHOWN
        yield f"So are {more:,} more pairs. {said}" if more > 0 else said


def _csv_name(item: str) -> str:
    escaped = csv_text(item).replace('"', '""')
    return f'"{escaped}"'


def _csv_number(value: float | None) -> str:
    return "" if value is None else str(value).removesuffix(".0")


def to_csv(board: Leaderboard) -> str:
    """One row an item. A name that a spreadsheet would run as a formula gets an apostrophe in front."""
    first = ["item", "score", "se", "rank", "group"]
    names = first + [field.name for field in fields(Entry) if field.name not in first]
    lines = [",".join(names)]
    for entry in board.items:
        numbers = [_csv_number(getattr(entry, column)) for column in names[1:]]
        lines.append(",".join([_csv_name(entry.item), *numbers]))
    return "\n".join(lines) + "\n"
