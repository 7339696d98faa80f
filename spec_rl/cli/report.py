from pathlib import Path
from typing import Any

import click

from spec_rl import limits
from spec_rl.asking import reported
from spec_rl.cli import shared
from spec_rl.cli.progress import progress
from spec_rl.diagnostics import printable
from spec_rl.pipeline.batch import Request
from spec_rl.pipeline.status import exit_status
from spec_rl.spec.discovery import find_specs


@click.command("report")
@shared.paths
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), required=True, metavar="FILE", help="The page to write."
)
@click.option("--draws", type=click.IntRange(0, limits.DRAWS), metavar="N", help="Joint draws of [uncertainty].")
@shared.running
@click.pass_context
def command(context: click.Context, /, paths: tuple[str, ...], output: Path, draws: int | None, **options: Any) -> None:
    """Write one HTML page, for a reader who has no spec."""
    with progress():
        page, diagnostics = reported(find_specs(paths), Request("report", **options), output, draws)
    shared.complain(diagnostics)
    shared.show(printable(f"Wrote {output}.") if page else "")
    context.exit(exit_status(diagnostics))
