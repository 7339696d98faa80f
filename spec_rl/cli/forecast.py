from typing import Any

import click

from spec_rl import asking
from spec_rl.cli import answering, shared
from spec_rl.output.text.forecast import render


@click.command("forecast")
@answering.question
@shared.followed
def command(**options: Any) -> None:
    """Work out how it ends, when, and where the time goes."""
    answering.ask(asking.forecast, render, options)
