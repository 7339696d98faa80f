"""The arrays in a NumPy or a MATLAB file, by name."""

import math
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from spec_rl import limits
from spec_rl.diagnostics import Place, SpecError, error
from spec_rl.problem.arrays import Array
from spec_rl.spec.files import local_file


def load_npz(name: str) -> dict[str, Array]:
    path = local_file(name, Path(), Place(name), limits.TABLE_BYTES)
    try:
        with zipfile.ZipFile(path) as archive:
            _require_size(name, sum(member.file_size for member in archive.infolist()))
        with np.load(path, allow_pickle=False) as saved:
            return {key: np.asarray(saved[key]) for key in saved.files}
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as failure:
        refuse(name, f"This is not an .npz of plain, dense arrays ({failure}). Save them with `numpy.savez`.")


def load_mat(name: str) -> dict[str, Array]:
    from scipy.io import loadmat, whosmat

    path = str(local_file(name, Path(), Place(name), limits.TABLE_BYTES))
    try:
        with warnings.catch_warnings(action="ignore"):
            _require_size(name, sum(8 * math.prod(shape) for _, shape, _ in whosmat(path)))
            saved = loadmat(path, simplify_cells=True)
    except (SpecError, MemoryError):
        raise
    except NotImplementedError:
        refuse(name, "This file is in MATLAB's format 7.3. Save it with `save -v7`.")
    except Exception as failure:  # SciPy has no one error for a damaged file
        refuse(name, f"This is not a MATLAB file ({failure}). Save it with `save -v7`.")
    return dict(_numeric(saved, "", name))


def refuse(name: str, message: str) -> NoReturn:
    raise SpecError(error("invalid-import", message, Place(name)))


def _numeric(variables: Mapping[str, Any], prefix: str, name: str) -> Iterator[tuple[str, Array]]:
    """A struct's fields are named as in `mdp.P`. A cell array of matrices is stacked on a last axis."""
    for key, value in variables.items():
        if isinstance(value, dict):
            yield from _numeric(value, f"{prefix}{key}.", name)
            continue
        is_cell = isinstance(value, np.ndarray) and value.dtype == object
        cells = value.flat if is_cell else [value]
        parts: list[Any] = [np.array(cell) if isinstance(cell, int | float) else cell for cell in cells]
        numeric = all(hasattr(part, "dtype") and part.dtype.kind in "biuf" for part in parts)
        if numeric and len({part.shape for part in parts}) == 1:
            _require_size(name, 8 * len(parts) * math.prod(parts[0].shape))
            dense = [part.toarray() if hasattr(part, "toarray") else part for part in parts]
            yield prefix + key, np.stack(dense, axis=-1) if is_cell else dense[0]


def _require_size(name: str, size: int) -> None:
    if size > limits.UNZIPPED_BYTES:
        message = f"The arrays are over {limits.UNZIPPED_BYTES // 2**30} GiB. Use `Model.from_pairs`."
        raise SpecError(error("too-large", message, Place(name)))
