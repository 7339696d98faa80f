from pathlib import Path

import click

from spec_rl.cli import shared
from spec_rl.diagnostics import printable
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
    """Write a spec from a Gymnasium id, or from an .npz of arrays. No file is overwritten."""
    from spec_rl.output.imported import spec_files
    from spec_rl.sources.imports.arrays import from_npz
    from spec_rl.sources.imports.gym import from_gymnasium

    if output.suffix.lower() not in (".toml", ".json"):
        raise click.BadParameter("the name must end in .toml or .json", param_hint="--output")
    imported = from_npz(source) if source.lower().endswith(".npz") else from_gymnasium(source)
    files = spec_files(imported, output, discount)
    create(files)
    shared.show(printable(f"Wrote {' and '.join(map(str, files))}. Check its `discount`."))
