"""The output of `rankagg consensus`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rankagg.consensus.from_data import FileConsensus
from rankagg.consensus.mallows.fit import MallowsFit
from rankagg.reading.comparisons import listed
from rankagg.report.terminal import console, inert, table, to_json

_UNIQUE = {True: " No other order is as good.", False: " It is not unique: other orders cost the same.", None: ""}


def document(result: FileConsensus) -> dict[str, Any]:
    """What `--format json` prints. An infinite θ becomes null."""
    data, found, fit = result.data, result.consensus, result.fit
    model = fit and {
        "kind": "per-stage" if np.ndim(fit.theta) else "single",
        "center": [data.items[k] for k in fit.center],
        "theta": fit.theta,
        "log_likelihood": fit.log_likelihood,
        "proved": fit.proved,
    }
    return {
        "order": [data.items[k] for k in found.order],
        "cost": found.cost,
        "lower_bound": found.lower_bound,
        "proved": found.proved,
        "gap": found.gap,
        "unique": found.unique,
        "unranked": data.ballots and data.ballots.unranked,
        "uncompared": result.uncompared,
        "reading": str(data.reading),
        "model": model,
    }


def _verdict(result: FileConsensus) -> Iterator[str]:
    found = result.consensus
    cost = f"This order reverses {found.cost:,.15g} of {result.decided:,.15g} pairwise preferences."
    yield cost + (" Ties cost nothing." if result.data.ties.any() else "")
    if found.proved:
        yield "Proved optimal: no order reverses fewer." + _UNIQUE[found.unique]
    else:
        yield (
            f"Not proved optimal: the search stopped early. Every order reverses at least {found.lower_bound:,.15g}, "
            f"a gap of {100 * found.gap:.2g}%. A longer --time-limit may close it."
        )
    if result.uncompared:
        yield f"Compared with no other item, so their place means nothing: {listed(result.uncompared)}."


def _model(fit: MallowsFit) -> str:
    likelihood = f"log-likelihood {fit.log_likelihood:,.3f} ({'the' if fit.proved else 'not proved to be the'} maximum)"
    if np.ndim(fit.theta):
        return (
            f"Mallows model with a theta for each stage: {likelihood}.\n"
            "Its centre is a parameter of the model, not the consensus. At theta 0 an item falls anywhere among the "
            "later ones."
        )
    return f"Mallows model centred on this order: theta {fit.theta:.4g}, {likelihood}."


def show(result: FileConsensus, output_format: str) -> None:
    if output_format == "json":
        print(to_json(document(result)))
        return
    out, names, fit = console(), result.data.items, result.fit
    out.print(inert(result.data.reading), end="\n\n", soft_wrap=True)
    out.print(table(["rank", "item"], enumerate((names[k] for k in result.consensus.order), 1), right=["rank"]))
    out.print("", *map(inert, _verdict(result)), sep="\n", soft_wrap=True)
    if fit:
        out.print("", _model(fit), sep="\n", soft_wrap=True)
        if np.ndim(fit.theta):
            rows = zip(range(1, len(names) + 1), (names[k] for k in fit.center), [*map("{:.4g}".format, fit.theta), ""])
            out.print("", table(["stage", "item", "theta"], rows, right=["stage", "theta"]))
