"""A plan for the terminal."""

from collections import defaultdict
from dataclasses import replace
from itertools import combinations

from rich.console import Console

from rankagg.model.types import Numbers
from rankagg.planning.next_pairs import NextPairs
from rankagg.planning.plan import BestSampling, Plan
from rankagg.planning.sizes import MAX_SIMULATED, NO_BOUND, Sizes
from rankagg.report.tables import Table
from rankagg.report.terminal import inert
from rankagg.targets import Target
from rankagg.wording import count, listed, percent, plural

_COLUMNS = {"paper": "paper's bound", "sharp": "sharper bound", "simulated": "simulated need"}
_RELATIONS = {"above": "never lost to group 1", "below": "never beat group 1", "unordered": "no order against group 1"}
_HIGH_RISK = 0.5
"""A risk is a sum of chances, and past this it is no estimate of one."""


def _size(m: int | None) -> str:
    return "-" if m is None else count(m)


def _range(interval: tuple[int, int] | None) -> str:
    return " to ".join(map(_size, interval)) if interval else ""


def _percent(share: float) -> str:
    return percent(share, 3) if share >= 1e-6 else "under 0.0001%"


def _roughly(share: float) -> str:
    said = _percent(share)
    return f"about {said}" if said[0].isdigit() else said


def matrix_reading(P: Numbers, labels: tuple[str, ...] | None, *, row_wins: bool) -> str:
    """Which way round a matrix was read, with one of its entries to check that against."""
    first, second = labels[:2] if labels else ("item 0", "item 1")
    winner, loser = ("row", "column") if row_wins else ("column", "row")
    return (
        f"Read each entry as the probability that its {winner} beats its {loser}, so {first} beats {second} with"
        f" probability {float(P[1, 0]):.3g}. If that is the wrong way round, add --beats {loser}."
    )


def _show_sizes(out: Console, algorithms: dict[str, Sizes]) -> None:
    headers = ["algorithm", *_COLUMNS.values(), "95% interval"]
    rows = [
        [name, _size(row.paper), _size(row.sharp), "never" if row.never else _size(row.simulated), _range(row.interval)]
        for name, row in algorithms.items()
    ]
    Table(headers, rows).show(out)
    _show_reasons(out, algorithms)


def _show_reasons(out: Console, algorithms: dict[str, Sizes]) -> None:
    """Algorithms with the same reason share a line. A wrong limit explains a missing bound, so it stands alone."""
    never = defaultdict[str, list[str]](list)
    missing = defaultdict[tuple[str, str], list[str]](list)
    for name, row in algorithms.items():
        if row.never:
            never[row.why_not["simulated"]].append(name)
            continue
        for column, reason in row.why_not.items():
            if reason != NO_BOUND:
                missing[column, reason].append(name)
    for reason, names in never.items():
        out.print(inert(f"{', '.join(names)}: {reason}."), style="yellow")
    for (column, reason), names in missing.items():
        out.print(inert(f"{', '.join(names)} ({_COLUMNS[column]}): {reason.rstrip('.')}."), style="dim")


def _show_first(out: Console, table: Table, rows: int) -> None:
    out.print(replace(table, rows=table.rows[: rows or None]))
    if 0 < rows < len(table.rows):
        out.print(f"... and {len(table.rows) - rows:,} more. --rows 0 or --format json lists them all.")


def _saving(found: Plan, design: BestSampling) -> str:
    said = f"The normal approximation predicts a need of {_size(design.predicted)}."
    if design.saving is None:
        return said + " No simulation confirms that."
    before = f"{_size(found.algorithms[design.algorithm].simulated)} with {'uniform' if found.uniform else 'your'}"
    said += f" Simulated: {_size(design.simulated)} ({_range(design.interval)}), against {before} sampling"
    return said + (f", a saving of {design.saving:.0%}." if design.confirmed else ". That shows no clear saving.")


def _lower_bound(found: Plan) -> str:
    sampling = "uniform pairs" if found.uniform else "your mu"
    said = f"Lower bound: {_size(found.information_bound)}. With {sampling} and fewer comparisons, no algorithm"
    if found.uniform:
        return said + " that ignores the items' labels is right that often."
    return said + " is right that often both here and with two neighbours swapped."


def show_plan(out: Console, found: Plan, rows: int) -> None:
    """Print the table and up to `rows` pairs, or all of them if it is 0."""
    sampling = "uniformly" if found.uniform else "by your mu"
    out.print(
        f"Comparisons that get {Target(found.top)} of {len(found.items)} items right with probability"
        f" {percent(1 - found.delta)}, with pairs drawn {sampling}:\n"
    )
    _show_sizes(out, found.algorithms)
    if found.information_bound:
        out.print(_lower_bound(found))
    out.print()
    if (design := found.design) is None:
        out.print(inert(f"No best sampling: {found.why_no_design}."))
        return
    if design.predicted is None:
        out.print(
            f"Keep this sampling: for {design.algorithm}, the normal approximation's best did no better in simulation."
        )
        return
    out.print(f"The best sampling for {design.algorithm}", style="bold")
    out.print(_saving(found, design) + "\n")
    total = design.simulated or design.predicted
    shares = sorted(zip(design.mu, combinations(found.items, 2)), key=lambda pair: -pair[0])
    fields = []
    for share, pair in shares:
        comparisons = share * total
        if comparisons >= 0.5:  # fewer would round to none
            fields.append([*pair, _percent(share), _size(round(comparisons))])
    _show_first(out, Table(["item", "item", "share", "comparisons"], fields, "llr"), rows)


def _goal(found: NextPairs) -> str:
    """The best of group 1 is not the winner while an item outside it may be better."""
    if not found.links:
        return str(Target(found.top))
    if found.top is None:
        return f"the order of the {len(found.items):,} items of group 1"
    return "the best of group 1" if found.top == 1 else f"the best {found.top} of group 1"


def _leaders(found: NextPairs) -> str:
    names = ", ".join(found.items[: found.top])
    place = "first" if found.top == 1 else "in the top"
    rivals = [link.outside for link in found.links if link.relation != "below"]
    if not found.links:
        return f"Now {place}: {names}."
    return f"Now {place} within group 1: {names}." + (f" {listed(rivals)} may be better." if rivals else "")


def _verdict(found: NextPairs) -> str:
    target = _goal(found)
    now = "high" if found.risk_now > _HIGH_RISK else _roughly(found.risk_now)
    risk = f"At a single look, the risk of error is {now} now"
    spread = f"{plural(found.comparisons, 'more comparison')} on {plural(len(found.pairs), 'pair')}"
    if found.budget is not None:
        after = "still high" if found.risk_after > _HIGH_RISK else _roughly(found.risk_after)
        return f"The best use of the budget for {target}: {spread}. {risk}, and {after} after them."
    if not found.pairs:
        return f"No more comparisons are needed for {target}. {risk}."
    said = f"To settle {target}: {spread}. {risk}"
    if found.new_clusters:
        nouns = {name: f"{name!r} value" for name in found.clusters}  # rankings have no column
        wanted = " and ".join(plural(k, f"new {nouns.get(name, name)}") for name, k in found.new_clusters.items())
        share = f"Share {spread} evenly among the new ones" if found.clusters else f"They must hold {spread}"
        said = (
            f"To settle {target}: about {wanted}. The doubt is between those, so more rows from the same ones"
            f" cannot settle it. {share}. {risk}"
        )
    limit = percent(found.delta, 3)
    if found.once:
        said += f", and at most {limit} after them."
    else:
        said += f". Settled means a risk of at most {limit}, however often you look on the way."
    return f"{said} Spread evenly over all pairs, it would take {_size(found.uniform)}."


def show_next(out: Console, found: NextPairs, rows: int) -> None:
    """Print up to `rows` pairs of each kind, or all of them if it is 0."""
    out.print(inert(found.reading) + "\n")
    if found.links:
        outside = plural(sum(link.size for link in found.links), "item")
        out.print(f"Outside group 1: {outside}", style="bold")
        out.print("These have no finite gap. Compare each pair until both sides have won, then plan again.\n")
        fields = [[link.outside, link.inside, link.size, _RELATIONS[link.relation]] for link in found.links]
        _show_first(out, Table(["compare", "with", "group size", "standing"], fields, "llrl"), rows)
        out.print()
    out.print(inert(_verdict(found)), style="bold")
    if found.top is not None:
        out.print(inert(_leaders(found)))
    if found.pairs:
        headers = ["compare", "with", "more times", "so far", "estimated win rate"]
        fields = [[s.first, s.second, _size(s.comparisons), count(s.so_far), f"{s.win_rate:.1%}"] for s in found.pairs]
        out.print()
        _show_first(out, Table(headers, fields, "llr"), rows)
    said = (
        "This rests on an estimate: it takes the Bradley-Terry fit as the truth, so it is a plan and no guarantee."
        " A gap that is mostly noise may prove much wider or narrower."
    )
    if found.once:
        said += " With --once, settled holds only if you do not look again, and chose no pair by earlier results."
    else:
        said += (
            " Collect a part, then plan again. Settled can be wrong if an item's opponents are picked by how its rival"
            " did against them, so follow the plan or compare close rivals directly."
        )
    if found.margin:
        said += f" An error is placing an item above one that is better by over {found.margin:g} in log-strength."
    if check := found.confirmation:
        said += f" With the plan carried out, {check.successes:,} of {check.trials:,} simulated fits had no error."
    out.print("\n" + inert(" ".join([said, *found.notes])))
    if len(found.items) > MAX_SIMULATED:
        return
    out.print(f"\nFor comparison: {_goal(found)} from scratch, with uniform pairs and no margin\n", style="bold")
    _show_sizes(out, found.algorithms)
