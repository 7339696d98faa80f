from fnmatch import fnmatchcase
from pathlib import Path

import click

from spec_rl.cli import shared
from spec_rl.diagnostics import printable
from spec_rl.extension.registry import blamed_on, installed
from spec_rl.extension.source import Imported
from spec_rl.output.files import create


def _by_role(_: click.Context, __: click.Parameter, given: str | None) -> dict[str, str]:
    pairs = [[word.strip() for word in pair.split("=")] for pair in given.split(",")] if given is not None else []
    if not all(len(pair) == 2 and all(pair) for pair in pairs) or len(dict(pairs)) < len(pairs):
        raise click.BadParameter("give each role once, as in P=moves,R=rewards,start=first")
    return dict(pairs)


@click.command("import")
@click.argument("source")
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), required=True, metavar="SPEC", help="The spec to write."
)
@click.option(
    "--discount",
    type=click.FloatRange(0, 1),
    help="By default the file's own; else 1 if episodes end or have a step limit, which becomes the horizon; or 0.99.",
)
@click.option("--arrays", callback=_by_role, metavar="P=NAME,R=NAME,start=NAME", help="Which array plays each role.")
def command(source: str, output: Path, discount: float | None, arrays: dict[str, str]) -> None:
    """Write a spec from another tool's model.

    SOURCE is a Gymnasium id, an .npz or .mat of arrays, or a plugin's format. No file is overwritten.
    """
    from spec_rl.output.imported import horizon_of, spec_files
    from spec_rl.sources.builtin import Arrays

    if output.suffix.lower() not in (".toml", ".json"):
        raise click.BadParameter("the name must end in .toml or .json", param_hint="--output")
    shared.complain(installed().faults)
    importers = installed().importers
    pattern = max((one for one in importers.names if fnmatchcase(source.lower(), one.lower())), key=len)
    kind = importers.find(pattern)
    if arrays and not issubclass(kind, Arrays):
        raise click.BadParameter("only an .npz or a .mat file has arrays", param_hint="--arrays")
    with blamed_on(importers.describe(pattern, kind)):
        importer = kind()
        imported = importer.read(source, arrays) if isinstance(importer, Arrays) else importer.read(source)
        if not (isinstance(imported, Imported) and {"from", "to"} <= imported.edges.keys()):
            raise TypeError("it must return a `spec_rl.Imported` whose edges have the columns `from` and `to`")
        files = spec_files(imported, output, discount)
    create(files)
    chosen = "`horizon` and `discount`" if horizon_of(imported, discount) else "`discount`"
    shared.show(printable(f"Wrote {' and '.join(map(str, files))}. Check its {chosen}."))
