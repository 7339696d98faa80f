import click

from spec_rl.cli import shared
from spec_rl.extension.registry import installed
from spec_rl.output.json import dumps
from spec_rl.spec.json_schema import json_schema


@click.command("schema")
def command() -> None:
    """Print a spec's JSON Schema, with the installed plugins' keys."""
    shared.show(dumps(json_schema(installed())))
    shared.complain([*installed().faults, *installed().clashes])
