"""`rankagg verify`."""

import sys

import click

from rankagg.cli.options import format_option, seed_option


@click.command("verify", short_help="Check the papers' claims, and print the ledger.")
@click.argument("ids", nargs=-1, metavar="[ID]...")
@seed_option
@click.option("--thorough", is_flag=True, help="Try ten times as many cases, and larger ones.")
@click.option("--workers", type=click.IntRange(min=1), help="Processes to use.  [default: every core]")
@click.option("--junit", type=click.Path(dir_okay=False), help="Also write a JUnit XML report here.")
@format_option()
def command(
    ids: tuple[str, ...], seed: int, thorough: bool, workers: int | None, junit: str | None, output_format: str
) -> None:
    """Check every claim, or those that the IDs name, and print the ledger.

    An ID is a claim (theorem-7, lemma-3.5, figure-1/borda/gln) or a family (lemma-3, figure-1, mallows, sharp,
    property). The exit status is 1 if a verdict is not the expected one.
    """
    from rankagg.checking.verify import verify
    from rankagg.report.ledger import ledger_text
    from rankagg.report.terminal import progress, to_json

    with progress("Checking claims") as update:
        ledger = verify(ids, seed, thorough, workers, update, junit)
    click.echo(to_json(ledger.to_dict()) if output_format == "json" else ledger_text(ledger, colour=True).rstrip())
    sys.exit(not ledger.passed)
