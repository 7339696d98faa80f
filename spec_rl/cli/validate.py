import click

from spec_rl.cli import shared
from spec_rl.cli.findings import run_and_report
from spec_rl.pipeline.batch import Request


@click.command("validate")
@shared.paths
@shared.formats("github")
@shared.strict
def command(paths: tuple[str, ...], style: str, strict: bool) -> None:
    """Find every fault of every spec, without solving."""
    run_and_report(paths, Request("validate"), style, strict)
