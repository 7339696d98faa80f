"""An imported model as a spec, with its edges in a table beside it."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import tomli_w

from spec_rl.extension.source import Imported

USUAL_DISCOUNT = 0.99


def horizon_of(imported: Imported, discount: float | None) -> int | None:
    """Published scores are earned within the step limit. Asking for a discount asks for the endless problem."""
    return imported.step_limit if discount is None else None


def table_beside(spec: Path) -> Path:
    return spec.with_name(f"{spec.stem}.edges.csv")


def spec_text(spec: dict[str, Any], path: Path) -> str:
    return json.dumps(spec, indent=2) + "\n" if path.suffix.lower() == ".json" else tomli_w.dumps(spec)


def spec_files(imported: Imported, path: Path, discount: float | None) -> dict[Path, bytes]:
    """Episodes that end are added up as Gymnasium adds them; a model with no ending needs some discount."""
    table = table_beside(path)
    horizon = horizon_of(imported, discount)
    usual = 1 if imported.terminal or horizon else USUAL_DISCOUNT
    chosen = next(one for one in (discount, imported.discount, usual) if one is not None)
    model: dict[str, Any] = {"edges": table.name} | ({"terminal": imported.terminal} if imported.terminal else {})
    if imported.start is not None:
        starts = {state: float(imported.start[state]) for state in np.flatnonzero(imported.start).tolist()}
        if len(set(starts.values())) > 1:
            model["start"] = {str(state): chance for state, chance in starts.items()}
        else:
            model["start"] = list(starts) if len(starts) > 1 else next(iter(starts))
    spec = {
        "description": imported.description,
        "discount": chosen,
        **({"horizon": horizon} if horizon else {}),
        "model": model,
    }
    text = spec_text(spec, path)
    if imported.step_limit and not horizon and path.suffix.lower() != ".json":
        text = f"# horizon = {imported.step_limit}  # Gymnasium cuts episodes off here\n{text}"
    return {path: text.encode(errors="replace"), table: pl.DataFrame(imported.edges).write_csv().encode()}
