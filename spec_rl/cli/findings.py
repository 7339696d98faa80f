"""How `validate` and `check` report."""

import click

from spec_rl.cli import shared
from spec_rl.cli.progress import progress
from spec_rl.output import github, json
from spec_rl.output.text import summary
from spec_rl.pipeline.batch import Request, run_specs
from spec_rl.pipeline.status import exit_status
from spec_rl.spec.discovery import find_specs


def run_and_report(paths: tuple[str, ...], request: Request, style: str, strict: bool) -> None:
    with progress():
        report = run_specs(find_specs(paths), request)
    if style == "json":
        shared.show("\n".join(json.render(report)))
    elif style == "github":
        shared.show(github.render(report, request.mode), annotations=True)
    elif style == "junit":
        from spec_rl.output import junit

        shared.show(junit.render(report, strict))
    else:
        shared.complain(report.diagnostics)
        shared.show(summary.render(report, request.mode))
    click.get_current_context().exit(exit_status(report.diagnostics, strict))
