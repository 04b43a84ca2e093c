"""Options that several commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


def format_option(*others: str) -> Callable[[Command], Command]:
    """`--format text|json|...`, passed as `output_format`."""
    choices = click.Choice(["text", "json", *others], case_sensitive=False)
    return click.option("--format", "output_format", type=choices, default="text", help="How to print the result.")


seed_option = click.option("--seed", type=click.IntRange(min=0), default=0, help="The same seed gives the same result.")
top_option = click.option(
    "--top",
    type=click.IntRange(min=1),
    metavar="K",
    help="The target is the set of the first K items; 1 is the winner.",
)
