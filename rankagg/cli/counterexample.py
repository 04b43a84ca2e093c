"""`rankagg counterexample`."""

import os
import sys
from tempfile import TemporaryDirectory
from typing import Any

import click

from rankagg.cli.foreign import ALGORITHM_HELP, keyword_option, prints_to_stderr, returns_option
from rankagg.cli.options import format_option, seed_option, top_option
from rankagg.model.conditions import CLASSES
from rankagg.rankers.conventions import INPUTS


@click.command(epilog=f"The algorithms are {ALGORITHM_HELP}.")
@click.argument("name", required=False)
@click.option(
    "--under",
    metavar="CLASS",
    show_default="any",
    help=f"The matrices to search: {', '.join(CLASSES)}, or FILE.py:NAME for a condition of your own.",
)
@top_option
@click.option("--vary-mu", is_flag=True, help="Search over how often each pair is compared, too.")
@click.option("--strict/--no-strict", default=True, help="With --no-strict, tied scores are a failure.")
@click.option("--ties", is_flag=True, help="Allow entries of 1/2.")
@click.option("--extremes", is_flag=True, help="Allow entries of 0 and 1.")
@click.option("--min-items", type=int, default=2)
@click.option("--max-items", type=int, show_default="8")
@click.option("--cases", type=int, show_default="50000 if built in, else 6000", help="Most to enumerate at a size.")
@click.option("--samples", type=int, default=100, help="Hypothesis's examples at each size.")
@click.option("--time-limit", type=float, default=60, metavar="SECONDS")
@click.option("--input", type=click.Choice(["predicate", *INPUTS]), help="What the function takes, if not plain.")
@keyword_option
@returns_option
@click.option("--save", metavar="FILE", help="Also write the JSON document here.")
@click.option("--replay", metavar="FILE", help="Judge a saved counterexample afresh. Exits with 1 if it now holds.")
@click.option("--expect", type=click.Choice(["found", "none"]), help="Exit with 1 on the other outcome.")
@seed_option
@format_option("latex", "pytest")
def command(
    name: str | None, save: str | None, replay: str | None, expect: str | None, output_format: str, **settings: Any
) -> None:
    """Find the smallest distribution on which NAME fails.

    NAME is an algorithm, or MODULE:FUNCTION or FILE.py:FUNCTION for a ranker or for a predicate on a matrix of
    Fractions.
    """
    from rankagg.counterexamples.search import replay_counterexample, search_counterexample
    from rankagg.files import write_whole
    from rankagg.report import counterexample as report
    from rankagg.report.terminal import progress, to_json

    with prints_to_stderr(), progress("Searching") as update, TemporaryDirectory() as scratch:
        if "hypothesis" not in sys.modules:  # or it would leave a cache in the user's folder
            os.environ.setdefault("HYPOTHESIS_STORAGE_DIRECTORY", scratch)
        under = settings.pop("under")
        if replay:
            calling = {key: settings[key] for key in ("input", "options", "returns")}
            search = replay_counterexample(replay, name, under=under, **calling)
        elif name:
            search = search_counterexample(name, under or "any", progress=update, **settings)
        else:
            raise click.UsageError("Give NAME, or --replay FILE.")
    document = to_json(search.to_dict())
    if save:
        write_whole(save, document + "\n")
    views = {"text": report.text, "latex": report.latex, "pytest": report.pytest_module}
    click.echo(views[output_format](search) if output_format in views else document)
    if replay and not expect:
        expect = "found"
    if expect == "found" and not search.witness:
        raise SystemExit(1)
    if expect == "none" and (search.witness or search.timed_out):
        raise SystemExit(1)
