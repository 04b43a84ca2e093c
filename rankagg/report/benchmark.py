"""A benchmark as tables, which the terminal, Markdown, LaTeX and the page all show."""

import statistics
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from rankagg.benchmarking.results import (
    Benchmark,
    Row,
    clearly_worse,
    columns,
    head_to_head,
    key_of,
    shared_cases,
    unbeaten,
)
from rankagg.model.designs import ADAPTIVE
from rankagg.report.tables import Field, Table, by_columns, grouped_by, markdown_text
from rankagg.report.terminal import console, inert
from rankagg.wording import listed, percent, plural, short

CUT_SHORT = "~"
INTERVALS = "The 95% intervals cover what varies: the sampled games and, in a random family, the instance."


def setting_title(n: int, design: str) -> str:
    shown = design if len(design) <= 40 else design[:40] + "..."  # a graph's name lists all its edges
    return f"{n} items, design {shown}"


def target_title(target: str) -> str:
    return {"order": "the whole order", "winner": "the winner"}.get(target, f"the {target.replace('-', ' ')}")


def bound_title(design: str) -> str:
    return "adaptive bound" if design == ADAPTIVE.name else "lower bound"


def _need(row: Row, is_best: bool) -> Field:
    if row["need"] is None:
        used = f"used {short(row['comparisons'])}" if row["comparisons"] else ""
        return Field(row["status"], detail=used, hint=row["reason"] or "")
    mark = CUT_SHORT if row["cut_short"] else ""
    interval = "–".join(map(short, row["interval"]))
    return Field(mark + short(row["need"]), "bold" if is_best else "", interval, row["reason"] or "")


def side_by_side(result: Benchmark) -> dict[tuple[int, str, str], list[Row]]:
    """The rows of each table, by size, design and target."""
    tables: dict[tuple[int, str, str], list[Row]] = {}
    for (_, n, design, target), rows in columns(result.rows).items():
        tables.setdefault((n, design, target), []).extend(rows)
    return tables


def _notes(rows: Sequence[Row]) -> list[str]:
    notes = []
    varied = by_columns([row for row in rows if row["instances"] > 1], "family")
    if varied:
        count = max(row["instances"] for row in rows)
        drawn = "In each family" if len(varied) == len(by_columns(rows, "family")) else f"In {', '.join(varied)}"
        notes.append(f"{drawn}, a figure is the geometric mean over {count} random instances.")
    if any(row["information_bound"] for row in rows):
        notes.append("A lower bound is for rankers that are right however the items are labelled.")
    if not all(row["even_sampling"] for row in rows):
        notes.append("Where pairs are sampled unevenly, we know no lower bound.")
    if any(row["design"] == ADAPTIVE.name for row in rows):
        notes.append("An adaptive ranker has the mean comparisons that it used or, if it takes a budget, the budget.")
        notes.append("Under it is the share of its runs that were right.")
    if any(row["cut_short"] and row["need"] for row in rows):
        notes.append(f"{CUT_SHORT} Time cut the trials short, so these numbers depend on the machine.")
    return notes


def _aside(title: str, texts: Mapping[str, str], families: Sequence[str]) -> list[Field]:
    return [Field(text, "italic") for text in [title, *(texts.get(family, "") for family in families)]]


def need_tables(result: Benchmark, key: str) -> dict[tuple[int, str, str], Table]:
    """By size, design and target: a line for each ranker, and a column for each family. `key` explains the bold."""
    best = unbeaten(result)
    recovery = f"Comparisons for {percent(1 - result.settings['delta'])} recovery"
    epsilon = result.settings["epsilon"]
    tables = {}
    for (n, design, target), rows in side_by_side(result).items():
        families = list(by_columns(rows, "family"))
        lines = []
        for own_design, own in by_columns(rows, "design").items():
            bounds = {row["family"]: short(row["information_bound"]) for row in own if row["information_bound"]}
            if bounds:
                lines.append(_aside(bound_title(own_design), bounds, families))
            for name, its in by_columns(own, "ranker").items():
                fields = {row["family"]: _need(row, key_of(row) in best) for row in its}
                lines.append([Field(name), *(fields.get(each, Field("")) for each in families)])
                shares = {row["family"]: percent(row["rate"], 3) for row in its if row["rate"] is not None}
                if shares:
                    lines.append(_aside("runs right", shares, families))
        title = f"{recovery}, by ranker and family of matrices: {setting_title(n, design)}, {target_title(target)}"
        title += f", up to margins of {epsilon:g}" if epsilon else ""
        tables[n, design, target] = Table(["ranker", *families], lines, title=title, notes=[key, *_notes(rows)])
    return tables


def _extent(rows: Sequence[Row], among: Sequence[Row]) -> str:
    """How many of the cases these are, and in a few words which."""
    if len(rows) == len(among):
        return f"all {len(among)} cases" if len(among) > 1 else "the one case"
    whole = []
    others = rows
    for column in ("design", "family"):
        totals = by_columns(among, column)
        counts = by_columns(rows, column)
        names = [name for name in by_columns(others, column) if len(counts[name]) == len(totals[name])]
        whole += names
        others = [row for row in others if row[column] not in names]
    families = Counter(row["family"] for row in others)
    parts = {"all": whole, "some": [family for family, _ in families.most_common()]}
    which = "; ".join(f"{share} of {listed(names, 4)}" for share, names in parts.items() if names)
    return f"{len(rows)} of {len(among)} cases ({which})"


def _losses(name: str, result: Benchmark) -> list[tuple[float, str]]:
    """For each case in which the ranker has a need and is clearly worse: by what factor, to whom and where."""
    worse = clearly_worse(result)
    losses = []
    for (family, n, design, target), rows in columns(result.rows).items():
        reached = [row for row in rows if row["need"] is not None]
        for row in reached:
            if row["ranker"] == name and key_of(row) in worse:
                leader = min(reached, key=lambda row: row["need"])
                place = f"to {leader['ranker']}: {family}, {setting_title(n, design)}, {target_title(target)}"
                losses.append((row["need"] / leader["need"], place))
    return losses


def _verdict(name: str, result: Benchmark) -> str:
    best = unbeaten(result)
    own = [row for row in result.rows if row["ranker"] == name and row["status"] != "skipped"]
    by_status = by_columns(own, "status")
    first = [row for row in own if key_of(row) in best]
    losses = _losses(name, result)
    findings = []
    if first:
        findings.append(f"is best, or not told apart from the best, in {_extent(first, own)}")
    if losses:
        worst, place = max(losses)
        typical = statistics.median(factor for factor, _ in losses)
        factors = f"a median factor of {short(typical)}, and at most" if len(losses) > 1 else "a factor of"
        findings.append(f"loses in {plural(len(losses), 'case')}, by {factors} {short(worst)} ({place})")
    if unclear := len(by_status.get("ok", ())) - len(first) - len(losses):
        findings.append(f"is behind the best, but not clearly, in {plural(unclear, 'case')}")
    shortfalls = {"never": "never arrives", "too slow": "ran out of time", "failed": "failed"}
    for status, words in shortfalls.items():
        if status in by_status:
            findings.append(f"{words} in {_extent(by_status[status], own)}")
    if by_status.keys() == {"ok"}:
        findings.append("always arrives")
    return f"{name} {'. It '.join(findings) or 'was skipped in every case'}."


def verdicts(result: Benchmark) -> list[str]:
    """For each of the user's rankers, or else for the reference that is best most often: how it did, in short."""
    names = [row["ranker"] for row in result.rankers if not row["reference"]]
    if not names:
        marks = grouped_by(unbeaten(result), lambda key: key[0])
        names = [max((row["ranker"] for row in result.rankers), key=lambda name: len(marks.get(name, ())))]
    return [_verdict(name, result) for name in names]


def _leading_tables(result: Benchmark, key: str) -> list[Table]:
    """For each size, the first of the tables that hold the most of the user's rankers."""
    own = {row["ranker"] for row in result.rankers if not row["reference"]}
    held = {at: len(own & {row["ranker"] for row in rows}) for at, rows in side_by_side(result).items()}
    tables = need_tables(result, key)
    return [tables[max(places, key=held.__getitem__)] for places in grouped_by(held, lambda at: at[0]).values()]


def summary_table(result: Benchmark) -> Table:
    tested = {row[side] for row in result.differences for side in ("first", "second")}
    rows = []
    for row in result.rankers:
        ratio = f"{row['over_bound']:.1f}" if row["over_bound"] else ""
        tests = [row["better"], row["worse"]] if row["ranker"] in tested else ["", ""]
        rows.append([row["ranker"], f"{row['reached']} of {row['cells']}", ratio, *tests])
    headers = ["ranker", "reaches the target", "median need ÷ bound", "really better", "really worse"]
    shared = plural(len(shared_cases(result.rows)), "case")
    note = f"Every median is over the same {shared}: those with a bound in which each of these rankers has a need."
    notes = [note] if any(row["over_bound"] for row in result.rankers) else []
    if tested:
        notes.append("The last two columns count its wins and losses against each other ranker, by the paired test.")
    if any(row["design"] == ADAPTIVE.name for row in result.rows):
        notes.append("Adaptive rankers share no samples, so they have no median and no tests.")
    return Table(headers, rows, title="Over every case: a family, size, design and target", notes=notes)


def head_to_head_table(result: Benchmark) -> Table:
    """It has no rows if none of the user's rankers was compared."""
    wins = head_to_head(result)
    compared = {name for name, _ in wins}
    own = [row["ranker"] for row in result.rankers if not row["reference"] and row["ranker"] in compared]
    rows = []
    for other in (row["ranker"] for row in result.rankers):
        scores = [f"{wins[name, other]}:{wins[other, name]}" if (name, other) in wins else "" for name in own]
        if any(scores):
            rows.append([other, *scores])
    title = "How often yours, in the column, is really better : really worse than the row"
    return Table(["than", *own], rows, title=title)


def troubles(rows: Sequence[Row]) -> list[str]:
    """A sentence for each ranker and kind of trouble, with the first reason."""
    sentences = []
    troubled = [row for row in rows if row["errors"] or row["status"] in ("failed", "too slow", "skipped")]
    kinds = [row | {"kind": "had errors" if row["status"] in ("ok", "never") else row["status"]} for row in troubled]
    for (name, kind), own in by_columns(kinds, "ranker", "kind").items():
        if kind != "skipped":
            count = f"{len(own)} of {sum(row['ranker'] == name for row in rows)}"
            sentences.append(f"{name}: {kind} in {count} cases, such as {own[0]['family']} ({own[0]['reason']}).")
    skipped = [row for row in rows if row["status"] == "skipped"]
    for reason, own in by_columns(skipped, "reason").items():
        first = own[0]
        example = f"{first['ranker']} on {first['family']}, for {target_title(first['target'])}"
        sentences.append(f"Skipped {len(own)} rows, such as {example}: {reason}.")
    return sentences


def _starred(table: Table) -> Table:
    """A terminal may show no bold. Its headers have spaces, so that they can wrap."""
    rows = [
        [name, *(Field(field.text + ("*" if field.style == "bold" else " "), name.style) for field in fields)]
        for name, *fields in table.fields
    ]
    return replace(table, headers=[header.replace("-", " ") for header in table.headers], rows=rows)


def print_summary(result: Benchmark, page: str) -> None:
    """What the run found, and where its `page` is."""
    screen = console()
    screen.print(*map(inert, verdicts(result)), "", sep="\n")
    for table in _leading_tables(result, "* No ranker is clearly better, by the paired test or by the intervals."):
        _starred(table).show(screen)
    summary_table(result).show(screen)
    head_to_heads = head_to_head_table(result)
    if head_to_heads.rows:
        head_to_heads.show(screen)
    for sentence in troubles(result.rows):
        screen.print(inert(sentence), soft_wrap=True)
    if result.resumed:
        screen.print(f"{result.resumed} points came from an earlier run.")
    screen.print(f"Open {inert(page)} for the intervals, the curves and the other tables.", soft_wrap=True)


def markdown(result: Benchmark) -> str:
    """What the terminal shows first."""
    tables = [*_leading_tables(result, "In bold, no ranker is clearly better."), summary_table(result)]
    parts = [*map(markdown_text, verdicts(result)), *(table.markdown() for table in tables)]
    return "\n\n".join([*parts, *map(markdown_text, troubles(result.rows))])


def latex(result: Benchmark) -> str:
    """A table for each size, design and target, to `\\input`."""
    tables = need_tables(result, f"{INTERVALS} In bold, no ranker is clearly better.").values()
    return "\n\n".join([r"% Needs \usepackage{booktabs,graphicx}.", *(table.latex() for table in tables)]) + "\n"
