"""A leaderboard for the terminal, as CSV and as a picture."""

import io
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.cells import cell_len
from rich.console import Console

from rankagg.algorithms.bradley_terry import BRADLEY_TERRY
from rankagg.errors import InputError
from rankagg.files import write_whole
from rankagg.leaderboard.board import Entry, Leaderboard
from rankagg.leaderboard.duels import Contradiction
from rankagg.leaderboard.groups import Rivals, Standing
from rankagg.report.tables import Table, csv_file
from rankagg.report.terminal import inert
from rankagg.wording import count, listed, percent, plural

if TYPE_CHECKING:  # Matplotlib is loaded only to draw
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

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
    # Items that are alone in their groups, and so have no rank, share a table.
    for group, run in groupby(shown, key=lambda entry: entry.group if entry.rank else None):
        entries = list(run)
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


MAX_ROWS = 150
_STYLE = {"text.parse_math": False, "text.usetex": False, "svg.fonttype": "none", "font.size": 9}
"""A name with `$` in it is no formula, and the text of an SVG stays text."""

_OVERHANG = 0.45
"""A bar runs this far past its first and last rank, so that a range of one rank still shows."""


def plot_format(path: str | Path) -> str:
    """The format that the suffix of `path` asks for."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".png", ".svg", ".pdf"):
        raise InputError(f"a plot's name must end in .png, .svg or .pdf, but is {path}")
    return suffix[1:]


def write_plot(board: Leaderboard, path: str | Path, top: int = 0) -> None:
    """Draw the first `top` items of the `board` (0 for all), and at most `MAX_ROWS`, into the file at `path`."""
    import matplotlib

    from rankagg.report.plots import legible

    kind = plot_format(path)
    rows = min(top or MAX_ROWS, MAX_ROWS)
    buffer = io.BytesIO()
    names = [entry.item for k, entry in enumerate(board.items) if k < rows or not entry.rank]  # a heading may name one
    with matplotlib.rc_context(_STYLE), legible(names, kind) as spell:  # type: ignore[arg-type]
        spelled = replace(board, items=tuple(replace(entry, item=spell(entry.item)) for entry in board.items))
        _figure(spelled, spelled.items[:rows]).savefig(buffer, format=kind, dpi=150)
    write_whole(path, buffer.getvalue())


def _figure(board: Leaderboard, shown: tuple[Entry, ...]) -> "Figure":
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    has_ranges = any(entry.tier for entry in shown)
    widths = [2, 1] if has_ranges else [2]
    figure = Figure(layout="constrained")
    panels = figure.subplots(1, len(widths), sharey=True, squeeze=False, width_ratios=widths)[0]
    scores, ranks = panels[0], panels[-1]
    labels, rows = _draw_rows(board, shown, scores, ranks)

    confidence = percent(board.confidence)
    scale = inert(board.scale.meaning)
    if any(entry.se is not None for entry in shown):
        scale += f", with {confidence} interval"
    scores.set_xlabel(scale)
    scores.set_yticks(list(labels), list(labels.values()))
    scores.set_ylim(rows - 0.4, -0.8)  # row 0 is at the top
    if has_ranges:
        ranks.set_xlabel(f"rank, {confidence} for all items at once\n(the colour changes with the tier)")
        ranks.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        ranks.set_xlim(left=0.4)
    if len(shown) < len(board.items):
        scores.set_title(f"The first {len(shown)} of {len(board.items):,} items", loc="left")
    for panel in panels:
        panel.spines[["top", "right", "left"]].set_visible(False)
        panel.tick_params(axis="y", length=0)
        panel.grid(axis="x", color="#e8e8e8")
        panel.set_axisbelow(True)

    longest_name = max(map(cell_len, labels.values()))  # a Chinese character is twice as wide
    figure.set_size_inches(8.2 + 0.07 * longest_name, 1.1 + 0.21 * rows)  # so the panels keep their scale
    return figure


def _draw_rows(
    board: Leaderboard, shown: tuple[Entry, ...], scores: "Axes", ranks: "Axes"
) -> tuple[dict[int, str], int]:
    """Gives the name in each row that holds an item, and the number of rows with the headings."""
    titles = group_titles(board)
    labels = {}
    row = 0
    # Items without a rank are each a group of their own, and share one heading.
    for group, entries in groupby(shown, key=lambda entry: entry.group if entry.rank else None):
        if len(board.groups) > 1:
            heading = f"Group {group}: {titles[group]}" if group else "With no finite score"
            _write(scores, row, _short(heading, 70), weight="bold")
            row += 1
        for entry in entries:
            labels[row] = _short(entry.item, 40)
            if entry.score is None:
                remark = f"{record(entry)}; {titles[entry.group]}"
                _write(scores, row, _short(remark, 80), color="#555")
            else:
                _draw_entry(entry, entry.score, row, scores, ranks)
            row += 1
    return labels, row


def _draw_entry(entry: Entry, score: float, row: int, scores: "Axes", ranks: "Axes") -> None:
    colour = "#1f5fa8" if (entry.tier or 1) % 2 else "#c2571a"  # so that each border between tiers shows
    scores.plot(score, row, "o", color=colour, markersize=4.5)
    if entry.low is not None and entry.high is not None:
        scores.plot([entry.low, entry.high], [row, row], color=colour, linewidth=1.5)
    if entry.best_rank and entry.worst_rank and entry.rank:
        width = entry.worst_rank - entry.best_rank + 2 * _OVERHANG
        ranks.barh(row, width, height=0.6, left=entry.best_rank - _OVERHANG, color=colour, alpha=0.3)
        ranks.plot(entry.rank, row, "o", color=colour, markersize=3.5)


def _write(panel: "Axes", row: int, text: str, **style: Any) -> None:
    """Text in a row, at the panel's left edge whatever its scale."""
    across = panel.get_yaxis_transform()
    panel.text(0.01, row, text, transform=across, va="center", in_layout=False, **style)


def _short(text: str, most: int) -> str:
    """Cut to the `most` characters that fit."""
    return inert(text if len(text) <= most else text[: most - 1] + "…")
