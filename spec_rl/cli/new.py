from pathlib import Path

import click

from spec_rl.cli import shared
from spec_rl.diagnostics import printable
from spec_rl.output.files import create
from spec_rl.output.starters import KINDS, starter


@click.command("new")
@click.argument("kind", type=click.Choice(KINDS))
@click.argument("path", type=click.Path(path_type=Path))
def command(kind: str, path: Path) -> None:
    """Write a commented starter spec, or a plugin's package. No file is overwritten."""
    try:
        files, next_step = starter(kind, path)
    except ValueError as failure:
        raise click.BadParameter(str(failure), param_hint="PATH") from None
    create(files)
    shared.show("\n".join(map(printable, [*(f"Wrote {file}" for file in files), f"Next: {next_step}"])))
