from typing import Any

import click

from spec_rl import asking
from spec_rl.cli import answering, shared
from spec_rl.output.text.explain import render


@click.command("explain", context_settings={"ignore_unknown_options": True})  # a state may be -1
@answering.question
@click.argument("state")
@click.option("--stage", type=int, metavar="N", help="Under a horizon: which decision, counted from 0.")
@shared.followed
def command(**options: Any) -> None:
    """Show why an action is best in a STATE, such as stock=3."""
    answering.ask(asking.explain, render, options)
