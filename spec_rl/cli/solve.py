from pathlib import Path
from typing import Any

import click

from spec_rl.cli import shared
from spec_rl.cli.progress import progress
from spec_rl.diagnostics import SpecError
from spec_rl.output import json, saving
from spec_rl.output.files import TABLES, require_writable
from spec_rl.output.text import results
from spec_rl.pipeline.batch import Report, Request, planned_documents, run_specs
from spec_rl.pipeline.status import exit_status
from spec_rl.spec.discovery import find_specs


@click.command("solve")
@shared.paths
@shared.running
@shared.formats()
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Save the results as .json, .csv or .parquet.",
)
@click.option(
    "--curves",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Save each learner's episodes as .csv or .parquet.",
)
@click.option("--trace", is_flag=True, help="Show each update or return, with its arithmetic.")
@click.pass_context
def command(
    context: click.Context,
    /,
    paths: tuple[str, ...],
    style: str,
    output: Path | None,
    curves: Path | None,
    **options: Any,
) -> None:
    """Solve specs, and show the answers. A PATH is a file, a folder, or - for standard input."""
    if output and output.suffix.lower() not in saving.SUFFIXES:
        raise click.BadParameter(f"the name must end in {', '.join(saving.SUFFIXES)}", param_hint="--output")
    if curves and (curves.suffix.lower() not in TABLES or (output and output.resolve() == curves.resolve())):
        raise click.BadParameter("the name must be its own, and end in .csv or .parquet", param_hint="--curves")
    found, request, report = (
        find_specs(paths),
        Request("solve", **options, curves=bool(curves), summary_only=style == "text" and not (output or curves)),
        Report(),
    )
    try:
        with progress():
            for path in filter(None, (output, curves)):
                require_writable(path, planned_documents(found, request))
            report = run_specs(found, request)
            if output and report.results:
                saving.save(report, output)
            if curves and report.results:
                saving.save_curves(report, curves)
    except SpecError as failure:
        report.general += failure.diagnostics
    for block in json.render(report) if style == "json" else [results.render(report)]:
        shared.show(block)
    shared.complain(report.diagnostics if style == "text" else ())
    context.exit(exit_status(report.diagnostics))
