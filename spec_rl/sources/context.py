"""What a source is given while it is built."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from spec_rl import limits
from spec_rl.diagnostics import Diagnostic, InText, Place, SpecError, Where, warning
from spec_rl.problem import Policy
from spec_rl.sources.asked import Asked
from spec_rl.sources.formula.scope import Scope
from spec_rl.spec.files import local_file


@dataclass
class BuildContext:
    """The methods are the public `Context`. The fields are for the built-in sections."""

    section: str
    folder: Path
    scope: Scope
    horizon: int | None
    endless: bool
    """Whether there is neither a horizon nor a discount."""
    asked: Asked
    faults: list[Diagnostic] = field(default_factory=list)
    policy: Policy | None = None
    """One that the section itself states."""

    def path(self, name: str, at: str | Where = ()) -> Path:
        return local_file(name, self.folder, self._where(at), limits.TABLE_BYTES)

    def number(self, formula: str | float, at: str | Where = ()) -> float:
        where, faults = self._where(at), list[Diagnostic]()
        value = self.scope.number(formula, (), faults)
        if faults:
            raise SpecError(replace(faults[0], at=where))
        return value

    def warn(self, code: str, message: str, at: str | Where = ()) -> None:
        self.faults.append(warning(code, message, self._where(at)))

    def _where(self, at: str | Where) -> Where:
        return (self.section, at) if isinstance(at, str) else at or (self.section,)


def in_section(section: str, fault: Diagnostic) -> Diagnostic:
    """Point a fault at the section that the spec has. The builders know only `[model]` and `[log]`."""
    match fault.at:
        case () | Place(None):
            return replace(fault, at=(section,))
        case Place(file, line, column):
            return replace(fault, at=Place(str(file), line, column))  # a plugin may well give a `Path`
        case InText(("model" | "log", *rest), offset):
            return replace(fault, at=InText((section, *rest), offset))
        case ("model" | "log", *rest):
            return replace(fault, at=(section, *rest))
    return fault
