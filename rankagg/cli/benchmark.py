"""`rankagg benchmark`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from rankagg.benchmarking.entrants import REFERENCES
from rankagg.benchmarking.problems import FAMILIES
from rankagg.cli.options import (
    Command,
    format_option,
    out_option,
    resumable,
    scheduler_option,
    seed_option,
    workers_option,
)
from rankagg.cli.ranker_options import keyword_option, returns_option
from rankagg.cli.reading import Source, reading_options
from rankagg.model.designs import DESIGNS
from rankagg.rankers.conventions import INPUTS


def _several(flag: str, name: str, help: str, **settings: Any) -> Callable[[Command], Command]:
    """An option that may be repeated, and is None if it is not given."""
    return click.option(
        flag, name, multiple=True, callback=lambda ctx, param, values: values or None, help=help, **settings
    )


@click.command("benchmark", short_help="Measure how many comparisons a ranker needs, beside others.")
@click.argument("rankers", metavar="[RANKER]...", nargs=-1)
@out_option
@click.option("--quick", is_flag=True, help="6 items, one design and fewer trials.")
@_several("--family", "families", f"{', '.join(FAMILIES)}, data or data-fitted.  [default: all]", metavar="NAME")
@_several("--size", "sizes", "The number of items.  [default: 8 and 16]", type=int, metavar="N")
@_several(
    "--design",
    "designs",
    f"{', '.join(DESIGNS)}, with any setting after a colon.  [default: draws, erdos-renyi and chain]",
    metavar="NAME",
)
@_several(
    "--top", "top", "The target is the set of the first K.  [default: the order, and the winner]", type=int, metavar="K"
)
@_several(
    "--reference",
    "references",
    f"An algorithm to run too, or none.  [default: {', '.join(REFERENCES)}]",
    metavar="NAME",
)
@click.option("--epsilon", type=float, default=0, help="A pair may be out of order if it is won by at most 1/2 + this.")
@click.option(
    "--instances", type=int, metavar="K", help="Matrices for each random family.  [default: 6, or 4 with --quick]"
)
@click.option("--delta", type=float, default=0.05, help="The share of failures that the need allows.")
@click.option("--trials", type=int, help="Samples at each size of a curve.  [default: 800, or 200 with --quick]")
@click.option(
    "--time-limit", type=float, metavar="SECONDS", help="For each of your rankers.  [default: 300, or 20 with --quick]"
)
@click.option("--timeout", type=float, default=10, metavar="SECONDS", help="When one call counts as hung.")
@click.option("--input", type=click.Choice(INPUTS), help="What the rankers take. By default their signatures decide.")
@keyword_option
@returns_option
@seed_option
@workers_option
@scheduler_option
@format_option("markdown")
@reading_options(required=False)
def command(
    rankers: tuple[str, ...],
    out: str,
    references: tuple[str, ...] | None,
    seed: int,
    output_format: str,
    source: Source,
    **settings: Any,
) -> None:
    """Measure how many comparisons each RANKER needs, beside the reference algorithms and the lower bound.

    A ranker is MODULE:FUNCTION, FILE.py:FUNCTION or the name of a built-in algorithm. --family, --size, --design, --top
    and --reference may be repeated. Writes DIR/index.html, with CSV, JSON, LaTeX and PDF files. A later run there
    reuses the built-in algorithms' results. A ranker that fails costs only its own rows, and the exit status is
    still 0.
    """
    from rankagg.benchmarking.run import benchmark
    from rankagg.report import benchmark as report
    from rankagg.report.terminal import inert, progress, to_json

    data = None if source.file is None else source.read()
    if data is not None:
        click.echo(inert(data.reading), err=True)
    beside = [name for name in references or REFERENCES if name.lower() != "none"]
    with resumable("The built-in algorithms' finished points"), progress("Benchmarking") as update:
        result = benchmark(rankers, out, data=data, references=beside, rng=seed, progress=update, **settings)
    if output_format == "json":
        click.echo(to_json(result.to_dict()))
    elif output_format == "markdown":
        click.echo(report.markdown(result))
    else:
        report.print_summary(result, str(Path(out, "index.html")))


# The rankers are the arguments here, so the FILE of the reading options becomes an option.
_DATA = click.Option(["--data", "file"], metavar="FILE", help="Also use the win rates and sampling of this file.")
command.params = [_DATA if param.name == "file" else param for param in command.params]
