from pathlib import Path
from typing import Any

import click

from spec_rl.cli import shared
from spec_rl.cli.progress import progress
from spec_rl.diagnostics import missing_extra, printable
from spec_rl.output.files import require_writable, write_whole
from spec_rl.pipeline.batch import Request, planned_documents, run_specs
from spec_rl.pipeline.status import exit_status
from spec_rl.spec.discovery import find_specs


@click.command("report")
@shared.paths
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), required=True, metavar="FILE", help="The page to write."
)
@shared.running
@click.pass_context
def command(context: click.Context, /, paths: tuple[str, ...], output: Path, **options: Any) -> None:
    """Solve specs, and write one self-contained HTML page with the pictures."""
    try:
        from spec_rl.output.report.page import render
    except ImportError:
        raise missing_extra("A report needs", "report") from None
    found, request = find_specs(paths), Request("solve", **options)
    require_writable(output, planned_documents(found, request))
    with progress():
        report = run_specs(found, request)
        if report.results:
            page = render(report).encode(errors="replace")
            write_whole(output, lambda file: file.write(page))
    shared.complain(report.diagnostics)
    shared.show(printable(f"Wrote {output}.") if report.results else "")
    context.exit(exit_status(report.diagnostics))
