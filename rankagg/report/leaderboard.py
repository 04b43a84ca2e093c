"""A leaderboard in words, for the terminal and as CSV."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import fields
from itertools import groupby

from rich.console import Console

from rankagg.algorithms.bradley_terry import BRADLEY_TERRY
from rankagg.leaderboard.board import Entry, Leaderboard
from rankagg.leaderboard.groups import Rivals, Standing
from rankagg.leaderboard.majorities import Contradiction
from rankagg.report.tables import Table, csv_file
from rankagg.report.terminal import inert
from rankagg.wording import count, listed, percent, plural

_RELATIONS = {
    "above": "above group 1, on too few games to say",
    "below": "below group 1",
    "unordered": "no order against group 1",
}
_SHOWN = 10
"""The most contradictions that are listed."""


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
    if isinstance(board.prior, str):
        said += f" Prior: normal, with an estimated spread of {board.spread:{board.scale.format}}."
    elif board.prior:
        said += f" Prior: {plural(board.prior, 'evenly split game')} for each item, against an average opponent."
    if board.bootstrap:
        said += f" Errors are from {board.bootstrap:,} bootstrap resamples."
    if any(entry.tier for entry in board.items):
        said += (
            f" The rank ranges cover all items at once with {percent(board.confidence)} confidence, if the model is"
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
            said.append("clearly above group 1")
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


def terms(board: Leaderboard) -> Iterator[str]:
    """The effects of the side and the covariates."""
    form, unit = (".1f", "Elo points") if board.elo else (".3f", "in log-odds")
    if side := board.side:
        yield (
            f"The item listed first {'gains' if side.advantage >= 0 else 'loses'} {abs(side.advantage):{form}} ±"
            f" {side.se:{form}} {unit}. Scores, and records that go against them, are as on neutral ground;"
            " --side none fits no such term."
        )
    for covariate in board.covariates:
        first, second = covariate.columns
        yield (
            f"Each unit by which {first!r} exceeds {second!r} is worth {covariate.effect:.3g} ± {covariate.se:.2g}"
            f" {unit}. Scores are as if the two were equal."
        )


def remarks(board: Leaderboard) -> Iterator[str]:
    """What a reader must know beyond the table."""
    yield from terms(board)
    yield from exceptions(board)
    if len(board.groups) > 1:
        said = f"Scores and ranks compare only within each of the {len(board.groups):,} groups"
        if board.method == BRADLEY_TERRY.name and any(standing.beat for standing in board.groups):
            said += ", since a one-sided record has no finite gap. `rank --prior 1` puts groups that met on one scale"
        yield said + "."
    yield from board.notes


def sections(entries: Sequence[Entry]) -> Iterator[tuple[int | None, list[Entry]]]:
    """The runs of one group. Items that are alone in their groups, and so have no rank, share a run, of group None."""
    for group, run in groupby(entries, key=lambda entry: entry.group if entry.rank else None):
        yield group, list(run)


def _scored(entries: Sequence[Entry], form: str) -> Table:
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
    return Table(list(columns), list(zip(*columns.values())), "rlr")


def show_leaderboard(out: Console, board: Leaderboard, top: int) -> None:
    """Print up to `top` rows, or all of them if it is 0."""
    out.print(inert(board.reading))
    if caveat := board.model.terms.caveat:
        out.print(inert(caveat), style="yellow")
    titles = group_titles(board)
    shown = board.items[: top or None]
    for group, entries in sections(shown):
        out.print()
        if group is None:
            out.print("With no finite score", style="bold")
            rows = [[entry.item, entry.group, record(entry), titles[entry.group]] for entry in entries]
            out.print(Table(["item", "group", "won-lost-tied", "standing"], rows, "lrrl"))
            continue
        if len(board.groups) > 1:
            out.print(inert(f"Group {group}: {titles[group]}"), style="bold")
        out.print(_scored(entries, board.scale.format))
    if len(shown) < len(board.items):
        out.print(f"... and {len(board.items) - len(shown):,} more. --top 0 or --format csv lists them all.")
    out.print()
    out.print(inert(legend(board)), style="dim")
    for remark in remarks(board):
        if remark != caveat:
            out.print(inert(remark))
    for warning in warnings(board):
        out.print(inert(warning), style="yellow")


def warnings(board: Leaderboard) -> Iterator[str]:
    yield from map(contradiction, board.contradictions[:_SHOWN])
    if board.contradictions:
        said = "`rankagg diagnose` says which method to trust."
        more = len(board.contradictions) - _SHOWN
        yield f"So are {more:,} more pairs. {said}" if more > 0 else said


def _whole(value: object) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def to_csv(board: Leaderboard) -> bytes:
    """One row an item."""
    first = ["item", "score", "se", "rank", "group"]
    names = first + [field.name for field in fields(Entry) if field.name not in first]
    return csv_file({name: _whole(getattr(entry, name)) for name in names} for entry in board.items)
