from functools import partial
from typing import Any

import click

from spec_rl import asking
from spec_rl.cli import answering, shared
from spec_rl.output.text.simulate import render


@click.command("simulate")
@answering.question
@shared.followed
@click.option("--episodes", type=int, metavar="N", help="How many to play; 10,000 by default.")
@click.option("--steps", type=int, metavar="N", help="Add up only this many steps of each.")
@answering.seed
@click.option("-o", "--output", metavar="FILE", help="Save the steps as a log, in .csv or .parquet.")
def command(**options: Any) -> None:
    """Play episodes, and show the spread of their totals."""
    answering.ask(asking.simulate, partial(render, saved_as=options["output"]), options)
