"""`[parameters]`: numbers, formulas of each other, and lists and tables of those, written out or kept in files."""

import re
from collections.abc import Collection, Iterator, Mapping
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from spec_rl import limits
from spec_rl.diagnostics import Diagnostic, Key, SpecError, error, quoted, suggestion, warning
from spec_rl.problem.spelling import plain_spelling
from spec_rl.sources.formula.lookup import Lookup, checked_shape
from spec_rl.sources.formula.parser import FUNCTIONS, too_deep
from spec_rl.sources.formula.scope import Scope
from spec_rl.spec.document import leaves
from spec_rl.spec.keys import top_level_keys


class Parameters(Mapping[str, float | Lookup]):
    """Each is worked out when it is first used, so a sweep reads a file only for what needs it."""

    def __init__(self, given: Mapping[str, Any], folder: Path) -> None:
        self._given, self._folder = given, folder
        self.known: dict[str, float | Lookup] = {}
        self.from_files: dict[str, Lookup] = {}
        """These may be given beforehand, as they are to a worker that has no files."""
        self._waiting: list[str] = []

    @classmethod
    def of(cls, spec: Mapping[str, Any], folder: Path) -> "Parameters":
        given = spec.get("parameters")
        return cls(given if isinstance(given, dict) else {}, folder)

    def __iter__(self) -> Iterator[str]:
        return iter(self._given)

    def __len__(self) -> int:
        return len(self._given)

    def __contains__(self, name: object) -> bool:
        return name in self._given

    def __getitem__(self, name: str) -> float | Lookup:
        if name not in self.known:
            given, key = self._given[name], ("parameters", name)
            if name in self._waiting:
                circle = " -> ".join([*self._waiting[self._waiting.index(name) :], name])
                raise SpecError(error("circular-definition", f"{circle}: a parameter cannot depend on itself.", key))
            if len(self._waiting) > limits.FORMULA_DEPTH // 4:
                raise SpecError(too_deep(key))
            self._waiting.append(name)
            try:
                found = self._read(given, key)
            finally:
                self._waiting.pop()
            self.known[name] = found if found.keys else float(found.values)
        return self.known[name]

    def number(self, formula: str, key: Key) -> float:
        scope = Scope(self)
        return scope.constant(scope.compile(formula, key))

    def unused(self, used: Collection[str]) -> Iterator[Diagnostic]:
        """Those that went neither into these figures nor into any since, with any faults of their own."""
        used = {*used, *self.known}
        for name in [name for name in self if name not in used]:
            if name in top_level_keys():
                message = f"{quoted(name)} is a top-level key, but TOML put it in [parameters]."
                yield error("unknown-key", f"{message} Move it above the first [table].", ("parameters", name))
                continue
            try:
                self[name]
            except SpecError as failure:
                yield from failure.diagnostics
            else:
                hint = suggestion(name, sorted(used)) or " Use it, or remove it."
                yield warning("unused-parameter", f"No formula uses {quoted(name)}.{hint}", ("parameters", name))

    def numbers(self) -> dict[Key, str | float]:
        """Each number or formula that is written out, by its path."""
        written = {name: given for name, given in self._given.items() if not self._is_file(given)}
        return {path: one for path, one in leaves(written, ()) if isinstance(one, str | int | float)}

    def files(self) -> list[str]:
        return [given["file"] for given in self._given.values() if self._is_file(given)]

    def _is_file(self, given: Any) -> bool:
        """A table by name may have an entry called `file`, whose text is then a formula."""
        if not (isinstance(given, dict) and isinstance(text := given.get("file"), str)):
            return False
        words = re.findall(r"[^\W\d]\w*", re.sub(r"\d\.?\d*[eE][-+]?\d+|'[^']*'", "", text))
        known = {*self._given, *FUNCTIONS, "if", "else", "and", "or", "not", "in"}
        return bool(re.search(r"\.[^\W\d]", text)) or not known.issuperset(words)

    def _read(self, given: Any, key: Key) -> Lookup:
        if len(key) == 2 and self._is_file(given):
            from spec_rl.sources.parameter_files import read_parameter

            if (name := str(key[1])) not in self.from_files:
                self.from_files[name] = read_parameter(given, self._folder, key)
            return self.from_files[name]
        if isinstance(given, str):
            return Lookup(np.array(self.number(given, key)), ())
        if isinstance(given, dict) and given:
            names = [plain_spelling(str(name)) for name in given]
            if len(set(names)) < len(names):
                raise SpecError(error("duplicate-key", "Two of these names look alike. Keep one.", key))
            return _stacked([self._read(entry, (*key, name)) for name, entry in given.items()], names, key)
        if isinstance(given, list) and not all(type(entry) in (int, float) for entry in given):
            return _stacked([self._read(entry, (*key, index)) for index, entry in enumerate(given)], None, key)
        return _numbers(given, key)


def _numbers(given: Any, key: Key) -> Lookup:
    values = np.asarray(given if isinstance(given, Real | list) or hasattr(given, "__array__") else None)
    if values.dtype.kind not in "iuf" or not values.size or not np.isfinite(values).all():
        message = f"{quoted(key[1])} should be a finite number or a formula, or a list or a table of those."
        raise SpecError(error("invalid-value", message, key))
    return Lookup(values.astype(float), [None] * values.ndim)


def _stacked(parts: list[Lookup], names: list[str] | None, key: Key) -> Lookup:
    """Inner tables may each lack some names, but inner lists need one length."""
    shapes = [[size if keys is None else None for size, keys in zip(part.values.shape, part.keys)] for part in parts]
    if any(shape != shapes[0] for shape in shapes):
        raise SpecError(error("invalid-value", f"The rows of {quoted(key[1])} need one length. Fill them up.", key))
    axes = [
        list(dict.fromkeys(name for one in keys for name in one)) if keys[0] else None
        for keys in zip(*(part.keys for part in parts))
    ]
    places = [{name: place for place, name in enumerate(axis or ())} for axis in axes]
    values = np.full(
        checked_shape([len(parts), *(size or len(place) for size, place in zip(shapes[0], places))], key), np.nan
    )
    for index, part in enumerate(parts):
        cells = [[index]] + [
            [place[name] for name in keys] if keys else list(range(size))
            for size, keys, place in zip(part.values.shape, part.keys, places)
        ]
        values[np.ix_(*cells)] = part.values
    return Lookup(values, [names, *axes])


def name_of(path: Key) -> str:
    """Of one of the `numbers`."""
    return ".".join(map(str, path))
