"""`rankagg rank`."""

from typing import Any

import click

from rankagg.algorithms.bradley_terry import BRADLEY_TERRY
from rankagg.cli.options import format_option, seed_option
from rankagg.cli.ranker_options import ALGORITHM_HELP
from rankagg.cli.reading import (
    Source,
    cluster_option,
    covariate_option,
    prior_value,
    reading_options,
    side_option,
    ties_option,
)
from rankagg.reading.options import SCALES


@click.command("rank", short_help="Rank the items in FILE, with the places that you can trust.")
@click.option("--method", metavar="NAME", default=BRADLEY_TERRY.name, help=f"How to score: {ALGORITHM_HELP}.")
@ties_option
@side_option
@click.option(
    "--prior",
    type=prior_value,
    default="0",
    metavar="GAMES|auto",
    help="Give each item evenly split games with an average one; or, with auto, a normal prior of estimated spread.",
)
@click.option("--bootstrap", default=0, metavar="N", help="Take the errors from N resamples, such as 1000.")
@cluster_option
@covariate_option
@click.option("--confidence", default=0.95, help="Of the score intervals, and of all rank ranges at once.")
@click.option(
    "--scale", type=click.Choice(SCALES, case_sensitive=False), default="log", help="Log-strength, or Elo points."
)
@click.option("--anchor", metavar="ITEM", help="Put this item at 0, or at 1000 Elo points, in place of the mean.")
@click.option("--time-limit", default=60.0, metavar="SECONDS", help="For --method kemeny.")
@seed_option
@format_option("csv")
@click.option("--top", type=click.IntRange(min=0), default=500, help="Rows in the table and the plot; 0 for all.")
@click.option("--plot", metavar="PATH", help="Also draw the board, as .png, .svg or .pdf.")
@reading_options()
def command(
    source: Source,
    cluster: str | None,
    covariates: tuple[str, ...],
    seed: int,
    output_format: str,
    top: int,
    plot: str | None,
    **options: Any,
) -> None:
    """Rank the items in FILE, and say which places the data supports.

    FILE holds comparisons or rankings: CSV, TSV, JSON, JSON Lines, Parquet, xlsx or PrefLib, up to 4 GB. Bradley-Terry
    takes a million items, with rank ranges up to 2,000 in a group. The other methods take 2,000, but the SVM and
    ranked pairs 500.
    """
    from rankagg.files import check_writable
    from rankagg.leaderboard.board import rank
    from rankagg.report import leaderboard
    from rankagg.report.terminal import console, inert, to_json

    if plot is not None:
        from rankagg.report.leaderboard_plot import plot_format, write_plot  # Matplotlib is slow to load

        plot_format(plot)
        check_writable(plot, [source.file])
    board = rank(source.read(cluster=cluster, covariates=covariates), rng=seed, **options)
    if plot is not None:
        write_plot(board, plot, top)
    if output_format == "text":
        leaderboard.show_leaderboard(console(), board, top)
    elif output_format == "json":
        click.echo(to_json(board.to_dict()))
    else:
        click.echo(leaderboard.to_csv(board), nl=False)
        for line in (board.reading, *leaderboard.remarks(board), *leaderboard.warnings(board)):
            click.echo(inert(line), err=True)
