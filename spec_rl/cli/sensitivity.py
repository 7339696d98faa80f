from typing import Any

import click

from spec_rl import asking
from spec_rl.cli import answering, shared
from spec_rl.output.text.sensitivity import render


@click.command("sensitivity")
@answering.question
@click.option("--draws", type=int, metavar="N", help="Joint draws from [uncertainty]; 1,000 by default.")
@click.option("--break-even", metavar="NAME=LOW..HIGH", help="Find where in this range the decision changes.")
@answering.seed
@shared.workers
def command(**options: Any) -> None:
    """Show which parameters the answer hangs on."""
    answering.ask(asking.sensitivity, render, options)
