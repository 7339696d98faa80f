"""What `validate` and `check` print, beside their diagnostics."""

from spec_rl.diagnostics import has_errors, plural, printable
from spec_rl.pipeline.batch import Report

SPECS_LISTED = 50


def render(report: Report, mode: str) -> str:
    fine = (
        [spec for spec in report.specs if not has_errors(spec.diagnostics)] if len(report.specs) <= SPECS_LISTED else []
    )
    lines = [
        f"{spec.file}: "
        + (
            f"{spec.size}"
            if mode == "validate"
            else f"{plural(spec.tested, 'figure')} as expected"
            if spec.tested
            else "no expectations"
        )
        for spec in fine
    ]
    return "\n".join([*map(printable, lines), summary(report, mode)])


def summary(report: Report, mode: str) -> str:
    found = report.diagnostics
    errors = sum(diagnostic.severity == "error" for diagnostic in found)
    parts = [plural(len(report.specs), "spec")]
    parts += [f"{plural(sum(spec.tested for spec in report.specs), 'figure')} tested"] if mode == "check" else []
    parts += [f"{plural(report.skipped, 'other file')} skipped"] if report.skipped else []
    return f"{', '.join(parts)}: {plural(errors, 'error')}, {plural(len(found) - errors, 'warning')}."
