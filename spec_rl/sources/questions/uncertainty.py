"""`[uncertainty]`."""

import ast
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from spec_rl.diagnostics import Diagnostic, Key, SpecError, error, quoted, suggestion
from spec_rl.problem.arrays import Floats
from spec_rl.sources.formula.parser import Parser
from spec_rl.sources.formula.scope import Scope
from spec_rl.sources.parameters import Parameters, name_of
from spec_rl.sources.rules.continuous import LAWS
from spec_rl.spec.document import dotted, leaves


class Uncertain(NamedTuple):
    law: str
    arguments: list[float]

    def quantile(self, share: Floats) -> Floats:
        return np.broadcast_to(LAWS[self.law].quantile(share, *map(np.array, self.arguments)), share.shape)


def build_uncertainty(
    given: Mapping[str, Any], parameters: Parameters, faults: list[Diagnostic]
) -> dict[Key, Uncertain]:
    """By the path of a number in `[parameters]`."""
    found, paths = {}, {name_of(path): path for path in parameters.numbers()}
    for key, text in leaves(given, ("uncertainty",)):
        try:
            if (name := name_of(key[1:])) not in paths:
                hint = suggestion(name, paths) or " Add it there."
                if inner := next((other for other in paths if other.startswith(f"{name}.")), None):
                    hint = f" Give each entry its own draw, as in `{inner}`."
                raise SpecError(error("unknown-name", f"{quoted(name)} is not a number in [parameters].{hint}", key))
            found[paths[name]] = _uncertain(text, key, Scope(parameters))
        except SpecError as failure:
            faults += failure.diagnostics
    return found


def _uncertain(text: Any, key: Key, scope: Scope) -> Uncertain:
    parser = Parser(scope, str(text), key)
    call = parser.tree
    name = call.func.id if isinstance(call, ast.Call) and isinstance(call.func, ast.Name) else ""
    if not isinstance(call, ast.Call) or name not in LAWS:
        hint = " `uniform` draws whole numbers: use `between(low, high)`." * (name == "uniform") or suggestion(
            name, LAWS
        )
        parser.refuse(call, f"`{dotted(key[1:])}` needs a continuous draw: one of {', '.join(LAWS)}.{hint}")
    law = LAWS[name]
    passed = dict(zip(law.arguments, call.args)) | {str(keyword.arg): keyword.value for keyword in call.keywords}
    if len(passed) != len(call.args) + len(call.keywords) or passed.keys() != set(law.arguments):
        parser.refuse(call, f"Write this as {name}({', '.join(law.arguments)}), with no `step`, `points` or `max`.")
    arguments = [scope.constant(parser.node(passed[one])) for one in law.arguments]
    with np.errstate(all="ignore"):
        if not law.valid(*map(np.array, arguments)):
            parser.refuse(call, f"`{name}` needs {law.needs}, and gets {', '.join(f'{one:g}' for one in arguments)}.")
    return Uncertain(name, arguments)
