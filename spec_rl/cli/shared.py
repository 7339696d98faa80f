"""Options and printing that several commands have in common."""

import re
import sys
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import click

from spec_rl.diagnostics import Diagnostic
from spec_rl.spec.overrides import parse_assignment

F = TypeVar("F", bound=Callable[..., Any])
PLAIN_ARROWS = str.maketrans("↑↓←→", "^v<>")


def _assignments(context: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> list[tuple[str, Any]]:
    try:
        return list(map(parse_assignment, given))
    except ValueError as failure:
        raise click.BadParameter(str(failure)) from None


paths = click.argument("paths", nargs=-1, required=True, metavar="PATH...")
strict = click.option("--strict", is_flag=True, help="Make warnings fail too.")


def formats(*others: str) -> Callable[[F], F]:
    return click.option(
        "--format", "style", type=click.Choice(["text", "json", *others]), default="text", help="How to print."
    )


assignments = click.option(
    "--set",
    "assignments",
    multiple=True,
    metavar="KEY=VALUE",
    callback=_assignments,
    help="Override a key, as in parameters.price=4.",
)
followed = click.option(
    "--policy",
    metavar="NAME",
    help="One of [policies], best, logged or spec. By default the best or, on a log, the logged.",
)


def workers(command: F) -> F:
    jobs = click.option("--jobs", type=click.IntRange(1, 1024), metavar="N", help="Run on N processes.")
    return jobs(
        click.option("--cluster", metavar="ADDRESS", help="Run on the Dask scheduler at this address.")(command)
    )


def running(command: F) -> F:
    """The options that change what is solved, and where; they are the fields of a `Request`."""
    algorithms = click.option(
        "-a",
        "--algorithm",
        "algorithms",
        multiple=True,
        metavar="NAME",
        help="Use this in place of the spec's algorithms.",
    )
    return algorithms(assignments(workers(command)))


def show(text: str, annotations: bool = False) -> None:
    if text:
        can_draw = "utf" in (sys.stdout.encoding or "").lower()
        click.echo(inert(text if can_draw else text.translate(PLAIN_ARROWS), annotations))


def complain(diagnostics: Iterable[Diagnostic]) -> None:
    for diagnostic in diagnostics:
        click.echo(inert(str(diagnostic)), err=True)


def inert(text: str, annotations: bool = False) -> str:
    """Spell out a character of whatever a CI runner would obey, with an escape that JSON reads as that character.

    Runners obey `##[`, `##vso[` and `##teamcity[` anywhere, and `::` at the start of a line, as in our `annotations`.
    """
    if "::" in text and not annotations:
        text = re.sub(r"(?m)^( *:):", r"\1\\u003a", text)
    return re.sub(r"##(?=\w*\[)", r"#\\u0023", text)
