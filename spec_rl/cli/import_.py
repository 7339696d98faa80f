from fnmatch import fnmatchcase
from pathlib import Path

import click

from spec_rl.cli import shared
from spec_rl.diagnostics import printable
from spec_rl.extension.registry import blamed_on, installed
from spec_rl.extension.source import Imported
from spec_rl.output.files import create


@click.command("import")
@click.argument("source")
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), required=True, metavar="SPEC", help="The spec to write."
)
@click.option(
    "--discount", type=click.FloatRange(0, 1), help="By default the file's own; else 1 if episodes end, or 0.99."
)
def command(source: str, output: Path, discount: float | None) -> None:
    """Write a spec from a Gymnasium id, an .npz of arrays, or a plugin's format. No file is overwritten."""
    from spec_rl.output.imported import spec_files

    if output.suffix.lower() not in (".toml", ".json"):
        raise click.BadParameter("the name must end in .toml or .json", param_hint="--output")
    shared.complain(installed().faults)
    importers = installed().importers
    pattern = max((one for one in importers.names if fnmatchcase(source.lower(), one.lower())), key=len)
    kind = importers.find(pattern)
    with blamed_on(importers.describe(pattern, kind)):
        imported = kind().read(source)
        if not (isinstance(imported, Imported) and {"from", "to"} <= imported.edges.keys()):
            raise TypeError("it must return a `spec_rl.Imported` whose edges have the columns `from` and `to`")
        files = spec_files(imported, output, discount)
    create(files)
    shared.show(printable(f"Wrote {' and '.join(map(str, files))}. Check its `discount`."))
