"""`[constraints]`, and the same bounds in `[expect]`."""

import re
from collections.abc import Mapping
from itertools import product

from spec_rl.diagnostics import Diagnostic, Key, SpecError, error, listing, quoted, suggestion
from spec_rl.problem.questions import Bound, Measure
from spec_rl.sources.formula.parser import Parser
from spec_rl.sources.formula.scope import Scope
from spec_rl.spec.types import BOUND


def read_bound(text: str, key: Key, scope: Scope) -> Bound:
    if not (sign := re.match(BOUND, text)):
        hint = ' For an exact figure, give two: [">= 1", "<= 1"].' * text.lstrip().startswith("=")
        message = f'A bound is written like ">= 0.95" or "<= budget", not {quoted(text)}.{hint}'
        raise SpecError(error("invalid-value", message, key))
    if text.rstrip().endswith("%"):
        raise SpecError(error("invalid-value", "Write a percentage as a share, such as 0.95.", key))
    parser = Parser(scope, text[sign.end() :], key, sign.end())
    return Bound(1 if sign[1] in ">≥" else -1, scope.constant(parser.node(parser.tree)))


def build_constraints(
    given: Mapping[str, str | list[str]],
    measures: Mapping[str, Measure],
    discount: float | None,
    scope: Scope,
    faults: list[Diagnostic],
) -> dict[str, list[Bound]]:
    constraints = {}
    for name, texts in given.items():
        key = ("constraints", name)
        listed: dict[Key, str] = (
            {key: texts} if isinstance(texts, str) else {(*key, index): text for index, text in enumerate(texts)}
        )
        try:
            _require_linear(name, measures, discount)
            constraints[name] = bounds = [read_bound(text, at, scope) for at, text in listed.items()]
            for floor, ceiling in product(bounds, bounds):
                if floor.sign > ceiling.sign and floor.limit > ceiling.limit:
                    raise SpecError(error("cannot-be-met", f"Nothing is both {floor} and {ceiling}. Correct one.", key))
        except SpecError as failure:
            faults += failure.diagnostics
    return constraints


def unknown_measure(name: str, measures: Mapping[str, object], key: Key) -> Diagnostic:
    hint = suggestion(name, measures) or (f" It has {listing(list(measures), 10)}." if measures else " Add it there.")
    return error("unknown-name", f"{quoted(name)} is not in [measures].{hint}", key)


def _require_linear(name: str, measures: Mapping[str, Measure], discount: float | None) -> None:
    """A bound must be linear in the same occupancies as the reward is."""
    key = ("constraints", name)
    if name not in measures:
        raise SpecError(unknown_measure(name, measures, key))
    parts, own = measures[name]
    if own not in (None, discount):
        message = (
            f"{quoted(name)} has a discount of its own, so it cannot be constrained. Remove that or, under a horizon,"
            " set `discount = 1` and discount the reward with `stage`."
        )
        raise SpecError(error("unsupported", message, key))
    if len(parts) > 1 and parts[1].mean.min() < 0:
        message = f"{quoted(name)} divides by something that can be negative, so it cannot be constrained."
        raise SpecError(error("unsupported", f"{message} Bound a difference instead.", key))
