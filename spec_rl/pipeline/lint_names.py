"""Warnings for names that probably make more states or actions than were meant."""

import re
from collections.abc import Iterator

from spec_rl.diagnostics import Diagnostic, listing, quoted, warning
from spec_rl.problem import Log, Model, Names
from spec_rl.problem.spelling import near_twins

MANY_VALUES = 1_000
FEW_VISITS = 30
# A short decimal comma is left out, as 3,4 is more often a cell of a grid. So are versions and addresses: 10.0.0.1.
MEASUREMENT = re.compile(r"(?<![\w.])\d+(\.\d+|,\d{3,})(e-?\d+)?(?![\w.])")


def lint_names(source: Model | Log, section: str) -> Iterator[Diagnostic]:
    states, actions = _written(source.states), _written(source.actions)
    # An edge with no action is named after its destination, which need not be said twice.
    twins = {tuple(group): "actions" for names in actions.values() for group in near_twins(names)}
    twins |= {tuple(group): "states" for names in states.values() for group in near_twins(names)}
    for kind in ("states", "actions"):
        if groups := [group for group, its_kind in twins.items() if its_kind == kind]:
            shown = "; ".join(map(listing, groups[:5])) + (f"; and {len(groups) - 5:,} more" if groups[5:] else "")
            message = (
                f"These are separate {kind}, since letter case and punctuation count: {shown}."
                f" If they are one, spell it one way{', or take `lower(column)` in `let`' * isinstance(source, Log)}."
            )
            yield warning("similar-names", message, (section,))
    if isinstance(source, Log) and len(source.state) < FEW_VISITS * len(source.states):
        yield from _measurements(source, states, section)


def _measurements(log: Log, states: dict[str, list[str]], section: str) -> Iterator[Diagnostic]:
    for variable, names in states.items():
        measured = [name for name in names[:MANY_VALUES] if MEASUREMENT.search(name)]
        if len(names) >= MANY_VALUES and len(measured) > MANY_VALUES / 2:
            title = variable or (log.columns or {}).get("state", "state")
            message = (
                f"{quoted(title)} looks like a measurement: each of its {len(names):,} values, such as"
                f" {quoted(measured[0])}, makes states of its own, so few are seen often. Group them into ranges."
            )
            yield warning("many-states", message, (section,))


def _written(names: Names) -> dict[str, list[str]]:
    """The different labels, or each variable's different values, where they are text."""
    if not names.variables:
        return {"": names.text} if names.labels.dtype.kind in "OU" else {}
    return {
        title: list(dict.fromkeys(one.tolist())) for title, one in names.variables.items() if one.dtype.kind in "OU"
    }
