from typing import Any

import click

from spec_rl.cli import shared
from spec_rl.cli.findings import run_and_report
from spec_rl.pipeline.batch import Request


@click.command("check")
@shared.paths
@shared.running
@shared.formats("github", "junit")
@shared.strict
def command(paths: tuple[str, ...], style: str, strict: bool, **options: Any) -> None:
    """Validate and solve specs, and test each one's [expect]."""
    run_and_report(paths, Request("check", **options), style, strict)
