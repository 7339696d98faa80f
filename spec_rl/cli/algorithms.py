import click

from spec_rl.cli import shared
from spec_rl.extension.registry import installed
from spec_rl.output.text import algorithms


@click.command("algorithms")
@click.argument("name", required=False)
def command(name: str | None) -> None:
    """List the installed algorithms, or one algorithm's options."""
    registry = installed()
    shared.show(algorithms.details(registry.find(name)) if name else algorithms.overview(registry.algorithms))
    shared.complain([*registry.faults, *registry.clashes])
