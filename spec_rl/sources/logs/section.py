"""The `[log]` section."""

import glob
import os
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from spec_rl.diagnostics import Diagnostic, Key, SpecError, error, quoted
from spec_rl.problem import Log
from spec_rl.problem.questions import Quantity
from spec_rl.sources.asked import Asked
from spec_rl.sources.formula.scope import Scope
from spec_rl.sources.logs.inline import inline_log
from spec_rl.spec.sections import LogSection, is_frame


def build_log(section: LogSection, scope: Scope, folder: Path, asked: Asked, faults: list[Diagnostic]) -> Log:
    if (section.episodes is None) == (section.file is None):
        raise SpecError(error("conflicting-keys", "[log] needs either `episodes` or a `file`.", ("log",)))
    if section.file is None:
        for key in ("sheet", "columns", "one_step", "let", "where"):
            if getattr(section, key):
                faults.append(error("conflicting-keys", f"`{key}` goes with a `file`. Remove it.", ("log", key)))
        return inline_log(section, faults)
    from spec_rl.sources.logs.formulas import Formulas
    from spec_rl.sources.logs.roles import layout_of
    from spec_rl.sources.logs.table import table_log
    from spec_rl.sources.tables.sheet import Sheet
    from spec_rl.sources.tables.sheets import DataFrame, open_sheet

    formulas = Formulas(section, scope, asked.formulas, faults)
    layout, _ = layout_of(section, formulas)
    # The header is the line that has the formulas' columns too.
    mentioned = {"formulas": list(formulas.columns)}
    layout = replace(layout, kinds={**layout.kinds, "formulas": "number"}, named={**layout.named, **mentioned})
    if is_frame(section.file):
        sheets: list[Sheet] = [DataFrame(section.file)]
    else:
        named = log_files(section.file, folder)
        sheets = [open_sheet(name, folder, key, layout, section.sheet) for name, key in named.items()]
    log = table_log(sheets, section, formulas, faults)
    if log.amounts is not None:
        asked.quantities |= zip(formulas.measures, map(Quantity, np.ascontiguousarray(log.amounts.T)))
    return replace(log, amounts=None)


def log_files(given: str | list[str], folder: Path) -> dict[str, Key]:
    """Each file once, with the key that names it. A name that exists is not read as a glob."""
    files: dict[Path, tuple[str, Key]] = {}
    for index, pattern in enumerate([given] if isinstance(given, str) else given):
        key, names = ("log", "file", index), [pattern]
        if glob.has_magic(pattern) and "://" not in pattern and not glob.glob(glob.escape(pattern), root_dir=folder):
            names = sorted(glob.glob(pattern, root_dir=folder, recursive=True), key=_natural)
            if not names:
                message = f"No file matches {quoted(pattern)}. A path in a spec is relative to the spec."
                raise SpecError(error("unreadable-file", message, key))
        for name in names:
            files.setdefault(Path(os.path.normpath(folder / name)), (name, key))
    return dict(files.values())


def _natural(name: str) -> list[str]:
    """Sorts day2 before day10, since an episode may run on from one file into the next."""
    return [part.zfill(30) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]
