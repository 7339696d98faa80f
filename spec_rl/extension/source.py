"""The interfaces that every section of a spec, and every importer, implements."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple, Protocol

from pydantic import BaseModel, ConfigDict

from spec_rl.diagnostics import Where
from spec_rl.problem import Log, Model
from spec_rl.problem.arrays import Array, Floats


class Section(BaseModel):
    """A table of a spec, whose fields are its keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, allow_inf_nan=False, defer_build=True)


class Context(Protocol):
    """What a source may ask of its spec. `at` locates a fault: one of the section's keys, or a `Place` in a file."""

    def path(self, name: str, at: str | Where = ()) -> Path:
        """A readable, plain file of acceptable size, relative to the spec. Raises `SpecError` for anything else."""

    def number(self, formula: str | float, at: str | Where = ()) -> float:
        """The value of a formula of the parameters. Raises `SpecError` if it has none."""

    def warn(self, code: str, message: str, at: str | Where = ()) -> None:
        """Report a doubt, and carry on."""


class Source(Section):
    """A section that gives a spec its model or its log."""

    name: ClassVar[str]
    builds: ClassVar[Literal["model", "log"]] = "model"
    """Declared, since the default algorithm is chosen before anything is built."""
    generates_names: ClassVar[bool] = False
    """Nobody typed the names of its states, so they are not searched for misspellings."""
    enumerates_states: ClassVar[bool] = False
    """Its states are every combination of some variables, so some endings are bound to be out of reach."""

    def build(self, context: Context) -> Model | Log:
        """Return the model or the log, or raise `SpecError`."""
        raise NotImplementedError(f"{type(self).__name__} must define `build`")

    def input_files(self) -> Iterable[str]:
        """The paths or globs that `build` reads. By default any text in the section may be one."""
        return texts_in(self.model_dump())


class Imported(NamedTuple):
    """Another tool's model, as `spec-rl import` writes it out."""

    description: str
    edges: dict[str, Array]
    """The columns of an edge table."""
    terminal: list[int | str]
    start: Floats | None = None
    discount: float | None = None
    step_limit: int | None = None


class Importer:
    """A format of `spec-rl import`. No spec can name one, so it may run the code that its argument names."""

    pattern: ClassVar[str]
    """A glob for the command's argument, such as `*.npz`. The longest that matches is used."""

    def read(self, source: str) -> Imported:
        """Return the model, or raise `SpecError`."""
        raise NotImplementedError(f"{type(self).__name__} must define `read`")


def texts_in(value: Any) -> list[str]:
    if isinstance(value, Mapping | list):
        return [text for part in (value.values() if isinstance(value, Mapping) else value) for text in texts_in(part)]
    return [value] if isinstance(value, str) else []
