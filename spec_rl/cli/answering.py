"""What the commands that ask a question have in common."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from spec_rl.cli import shared
from spec_rl.cli.progress import progress
from spec_rl.diagnostics import SpecError
from spec_rl.output import json
from spec_rl.pipeline.status import exit_status
from spec_rl.questions.answer import Answer

A = TypeVar("A", bound=Answer)

seed = click.option(
    "--seed", type=click.IntRange(0, 2**63 - 1), default=0, metavar="N", help="The same seed gives the same answer."
)


def question(command: shared.F) -> shared.F:
    return click.argument("spec")(shared.assignments(shared.formats()(command)))


def ask(function: Callable[..., A], render: Callable[[A], str], options: dict[str, Any]) -> None:
    """`options` are the command's, named as the function's arguments are."""
    style, overrides = options.pop("style"), dict(options.pop("assignments"))
    try:
        with progress():
            answer = function(**options, overrides=overrides)
    except SpecError as failure:
        if style == "text":
            raise
        shared.show(json.envelope("results", [], failure.diagnostics))
        click.get_current_context().exit(exit_status(failure.diagnostics))
    if style == "json":
        shared.show(json.envelope("results", [answer.to_dict()], answer.diagnostics))
    else:
        shared.show(render(answer))
        shared.complain(answer.diagnostics)
