"""An imported model as a spec, with its edges in a table beside it."""

import json
import textwrap
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from spec_rl.extension.source import Imported

USUAL_DISCOUNT = 0.99


def spec_files(imported: Imported, path: Path, discount: float | None) -> dict[Path, bytes]:
    """Episodes that end are added up as Gymnasium adds them; a model with no ending needs some discount."""
    table = path.with_name(f"{path.stem}.edges.csv")
    chosen = next(
        one for one in (discount, imported.discount, 1 if imported.terminal else USUAL_DISCOUNT) if one is not None
    )
    model: dict[str, Any] = {"edges": table.name} | ({"terminal": imported.terminal} if imported.terminal else {})
    if imported.start is not None:
        starts = {state: float(imported.start[state]) for state in np.flatnonzero(imported.start).tolist()}
        model["start"] = (
            starts if len(set(starts.values())) > 1 else list(starts) if len(starts) > 1 else next(iter(starts))
        )
    settings = {"description": imported.description, "discount": chosen}
    if path.suffix.lower() == ".json":
        text = json.dumps({**settings, "model": model}, indent=2)
    else:
        limit = (
            [f"# horizon = {imported.step_limit}  # Gymnasium cuts episodes off here"] if imported.step_limit else []
        )
        text = "\n".join([*_pairs(settings), *limit, "", "[model]", *_pairs(model)])
    return {path: f"{text}\n".encode(errors="replace"), table: pl.DataFrame(imported.edges).write_csv().encode()}


def _pairs(table: dict[Any, Any]) -> list[str]:
    return [f"{key} = {_toml(value)}" for key, value in table.items()]


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(_pairs(value))} }}"
    text = json.dumps(value, ensure_ascii=False)
    return textwrap.fill(text, 100, subsequent_indent="  ") if isinstance(value, list) else text
