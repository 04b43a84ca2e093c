"""A diagnosis for the terminal and as one HTML page."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from rankagg.diagnosis.diagnose import Diagnosis, Sampling
from rankagg.diagnosis.findings import Finding, Record
from rankagg.reading.comparisons import listed, plural
from rankagg.report import leaderboard
from rankagg.report.leaderboard import count, p_text
from rankagg.report.terminal import inert, table

CONDITIONS = {
    "btl": ("Bradley-Terry (BTL)", "Does one strength for each item explain every win rate?"),
    "ln": ("Low noise (LN)", "Does each head-to-head winner also have the higher average win rate?"),
    "gln": ("Generalized low noise (GLN)", "Are the majorities free of cycles?"),
}
HEAT_MAP_ITEMS = 40
_COLOURS = {"rejected": "red", "not rejected": "blue", "undecided": "yellow"}


def _beat(record: Record) -> str:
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


def sampling(found: Sampling) -> str:
    said = f"{found.compared:,} of {plural(found.pairs, 'pair')} had a decisive vote"
    if found.compared:
        said += f", from {count(found.fewest)} to {count(found.most)} each (median {count(found.median)})"
    if found.compared >= 10:
        said += f". The busiest tenth of them has {found.busiest_tenth:.0%} of the votes"
    said += f". The sampling is {'skewed' if found.skewed else 'close to even'}."
    return said + (
        f" Ties, which the tests leave out, are {found.tie_rate:.1%} of all votes." if found.tie_rate else ""
    )


def _methods(diagnosis: Diagnosis) -> Iterator[list[str]]:
    for name, opinion in diagnosis.algorithms.items():
        ran = [listed(opinion.first, 2), str(opinion.reversed_pairs), str(opinion.contradicted)]
        yield [name, opinion.needs.upper(), opinion.status, *(ran if opinion.ranks else ["(not run)", "", ""])]


def show_diagnosis(out: Console, diagnosis: Diagnosis, most: int = 5) -> None:
    def section(title: str | Text, lines: list[str], total: int = 0) -> None:
        out.print()
        out.print(title, style="bold")
        for line in lines + ["... and more, in --html or --format json."] * (total > most):
            out.print(Padding(Text(inert(line)), (0, 0, 0, 2), expand=False))

    out.print(inert(diagnosis.reading))
    for key, finding in diagnosis.conditions.items():
        title = Text.assemble(f"{CONDITIONS[key][0]}: ", (verdict(finding), _COLOURS[finding.verdict]))
        lines = list(evidence(finding))
        section(title, [finding.reason, *lines[:most]], len(lines))
    records = [*map(leaderboard.contradiction, diagnosis.contradictions[:most])]
    section(
        "Records against the Bradley-Terry order", records or ["None beyond chance."], len(diagnosis.contradictions)
    )
    section("Sampling", [sampling(diagnosis.sampling), *leaderboard.exceptions(diagnosis.leaderboard)])
    section("Algorithms" + ", on group 1" * (len(diagnosis.leaderboard.groups) > 1), [])
    headers = ["method", "needs", "theory", "puts first", "pairs unlike BT", "contradictions"]
    out.print(Padding(table(headers, _methods(diagnosis), right=headers[-2:]), (0, 0, 0, 2), expand=False))
    section("What to do", [diagnosis.advice])


def _heat_map(diagnosis: Diagnosis) -> dict[str, Any]:
    """The items named in a finding, then the best of the rest, in the leaderboard's order."""
    data, order = diagnosis.data, [entry.item for entry in diagnosis.leaderboard.items]
    marked = [(found.above, found.below) for found in diagnosis.contradictions]
    for finding in diagnosis.conditions.values():
        records = chain(finding.pairs, *finding.cycles)
        marked += [(record.winner, record.loser) for record in records if record.p_value <= diagnosis.level]
    chosen = set(list(dict.fromkeys(chain(order[:10], *marked, order)))[:HEAT_MAP_ITEMS])
    names, index = [name for name in order if name in chosen], {name: k for k, name in enumerate(data.items)}
    at = [index[name] for name in names]
    wins, outlined = data.matrix("drop")[np.ix_(at, at)], {frozenset(pair) for pair in marked}

    def cell(i: int, j: int) -> dict[str, Any] | None:
        if not (games := wins[i, j] + wins[j, i]):
            return None
        rate, hint = wins[i, j] / games, f"{names[i]} against {names[j]}: {count(wins[i, j])}-{count(wins[j, i])}"
        return {"rate": rate, "few": games < 10, "marked": {names[i], names[j]} in outlined, "hint": hint}

    return {"names": names, "cells": [[cell(i, j) for j in range(len(at))] for i in range(len(at))]}


def to_html(diagnosis: Diagnosis) -> str:
    """One page with no script and no outside file."""
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rankagg.report"),
        autoescape=True,
        finalize=inert,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    board = diagnosis.leaderboard
    ends = [end for entry in board.items for end in (entry.low, entry.high, entry.score) if end is not None]
    low, high = min(ends, default=0), max(ends, default=0)
    return environment.get_template("diagnosis.html").render(
        diagnosis=diagnosis,
        board=board,
        conditions=CONDITIONS,
        verdict=verdict,
        evidence=evidence,
        words=leaderboard,
        titles=leaderboard.group_titles(board),
        sampling=sampling(diagnosis.sampling),
        methods=_methods(diagnosis),
        ranks={name: opinion.ranks for name, opinion in diagnosis.algorithms.items() if opinion.ranks},
        heat=_heat_map(diagnosis),
        percent=lambda score: round(100 * (score - low) / (high - low or 1), 2),
    )
