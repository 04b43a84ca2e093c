"""`rankagg plan`."""

from typing import TYPE_CHECKING, Any

import click

from rankagg.cli.options import format_option, seed_option
from rankagg.cli.reading import Source, cluster_option, reading_options, ties_option

if TYPE_CHECKING:
    from rankagg.planning.plan import Plan

NAMES = ("bradley-terry", "rank-centrality", "least-squares", "borda", "btl-ml", "svm", "copeland")
_FOR_FILE = ("margin", "budget", "ties", "prior", "cluster")
_FOR_MODEL = ("mu", "algorithm", "beats")


@click.command("plan")
@click.option("--weights", metavar="W,W,...", help="Bradley-Terry weights, such as 1,2,3. Items count from 0.")
@click.option("--matrix", metavar="FILE", help="A square matrix of win probabilities.")
@click.option(
    "--beats",
    type=click.Choice(["row", "column"], case_sensitive=False),
    help="Whose win an entry of --matrix is.  [default: column, the paper's P; row if the items are named]",
)
@click.option("--mu", metavar="W,W,...", help="How often each pair i < j is drawn, in row order.  [default: uniform]")
@click.option("--algorithm", type=click.Choice(NAMES, case_sensitive=False), help="The one to choose the pairs for.")
@click.option("--target", type=click.Choice(["order", "winner"], case_sensitive=False), help="[default: order]")
@click.option("--top", type=click.IntRange(min=1), metavar="K", help="The target is the set of the first K items.")
@click.option("--delta", default=0.05, help="The chance of missing the target that you accept.")
@click.option("--margin", default=0.02, help="With FILE: a swap within this gap in log-strength is no error.")
@click.option("--budget", type=click.IntRange(min=1), metavar="N", help="With FILE: spend just N more comparisons.")
@click.option("--prior", default=0.0, metavar="GAMES", help="With FILE: as for rank.")
@ties_option
@cluster_option
@click.option("--trials", type=click.IntRange(min=1), help="Of each simulation.  [default: by delta and size]")
@seed_option
@format_option()
@click.option("--rows", type=click.IntRange(min=0), default=20, help="Pairs to list; 0 for all.")
@reading_options(required=False)
@click.pass_context
def command(context: click.Context, /, source: Source, output_format: str, rows: int, **given: Any) -> None:
    """How many comparisons do I need, and on which pairs?

    With --weights or --matrix (up to 500 items): the paper's bound, the sharper bound and the simulated need of each
    algorithm, and the sampling that needs least. With a FILE of comparisons (up to 1,000 items): which pairs to compare
    next, by the Bradley-Terry fit so far. Every algorithm is simulated up to 150 items, but the SVM up to 40.
    """
    if sum(value is not None for value in (source.file, given["weights"], given["matrix"])) != 1:
        raise click.UsageError("Give one of --weights, --matrix and FILE, or try --example.")
    if given["target"] and given["top"]:
        raise click.UsageError("Give --target or --top, not both.")
    unused = {*_FOR_MODEL} if source.file else {*_FOR_FILE, *source.options}
    if given["weights"] is not None:
        unused.add("beats")
    for name in sorted(unused - ({"sheet"} if given["matrix"] else set())):
        if context.get_parameter_source(name) is click.core.ParameterSource.COMMANDLINE:
            kind = "FILE" if source.file else "--matrix" if given["matrix"] else "--weights"
            raise click.UsageError(f"--{name} does not apply to {kind}.")

    from rankagg.planning.next_pairs import plan_next
    from rankagg.report.plan import show_next, show_plan
    from rankagg.report.terminal import console, inert, progress, to_json

    top = 1 if given["target"] == "winner" else given["top"]
    with progress("Planning") as update:
        shared = {"top": top, "delta": given["delta"], "trials": given["trials"], "rng": given["seed"]}
        if source.file:
            data, options = source.read(cluster=given["cluster"]), {name: given[name] for name in _FOR_FILE[:-1]}
            following = plan_next(data, progress=update, **shared, **options)
        else:
            found, reading = _plan_model(source, given, shared | {"progress": update})
    if output_format == "json":
        click.echo(to_json(following.to_dict() if source.file else found.to_dict() | {"reading": reading}))
    elif source.file:
        show_next(console(), following, rows)
    else:
        if reading:
            console().print(inert(reading) + "\n")
        show_plan(console(), found, rows)


def _plan_model(source: Source, given: dict[str, Any], shared: dict[str, Any]) -> tuple["Plan", str | None]:
    from rankagg.cli.plan_inputs import from_matrix, from_weights
    from rankagg.planning.plan import plan
    from rankagg.report.plan import matrix_reading

    if given["matrix"] is None:
        return plan(from_weights(given["weights"], given["mu"]), algorithm=given["algorithm"], **shared), None
    d, labels, row_wins = from_matrix(given["matrix"], given["mu"], given["beats"], source.options["sheet"])
    found = plan(d, algorithm=given["algorithm"], items=labels, **shared)
    return found, matrix_reading(d.P, labels, row_wins=row_wins)
