from functools import partial
from pathlib import Path
from typing import Any

import click

from spec_rl import asking
from spec_rl.cli import answering
from spec_rl.output.text.export import render


@click.command("export")
@answering.question
@click.option(
    "-o", "--output", required=True, metavar="FILE", help="A .csv or .parquet table, or a new .toml or .json spec."
)
def command(**options: Any) -> None:
    """Save the built or counted model as a table of edges."""
    answering.ask(asking.export, partial(render, path=Path(options["output"])), options)
