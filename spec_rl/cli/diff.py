import click

from spec_rl.cli import shared
from spec_rl.cli.progress import progress
from spec_rl.diagnostics import SpecError
from spec_rl.output import json
from spec_rl.output.text import difference as text
from spec_rl.pipeline.configuring import Assignments
from spec_rl.pipeline.diff import diff
from spec_rl.pipeline.status import exit_status


@click.command("diff")
@click.argument("old")
@click.argument("new")
@shared.assignments
@shared.formats()
@click.pass_context
def command(context: click.Context, old: str, new: str, assignments: Assignments, style: str) -> None:
    """Show what changed, and what keeping the old policy costs.

    --set changes NEW.
    """
    try:
        with progress():
            difference = diff(old, new, assignments)
    except SpecError as failure:
        if style == "text":
            raise
        shared.show(json.envelope("diff", None, failure.diagnostics))
        context.exit(exit_status(failure.diagnostics))
    if style == "json":
        shared.show(json.envelope("diff", difference.to_dict(), difference.diagnostics))
    else:
        shared.show(text.render(difference))
        shared.complain(difference.diagnostics)
