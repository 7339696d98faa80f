"""`[measures]`."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from spec_rl.diagnostics import Diagnostic, Key, error, quoted, stop_on_errors, warning
from spec_rl.problem import Log, Model
from spec_rl.problem.arrays import Floats, Ints, rows_of, spread
from spec_rl.problem.model import expected
from spec_rl.problem.payouts import Payouts
from spec_rl.problem.questions import Measure, Quantity, Samples
from spec_rl.problem.spelling import near_twins
from spec_rl.sources.asked import Asked
from spec_rl.sources.formula.mentions import mentions
from spec_rl.sources.moves import Moves, on_moves
from spec_rl.sources.parameters import Parameters
from spec_rl.spec.settings import MeasureTable

Given = Mapping[str, MeasureTable | str | float]


def formulas_of(measures: Given) -> dict[Key, str | float]:
    return {key: formula for name, given in measures.items() for key, formula in _parts(name, given).items()}


def build_measures(
    measures: Given, asked: Asked, source: Model | Log, parameters: Parameters, faults: list[Diagnostic]
) -> dict[str, Measure]:
    """This completes `asked`."""
    if left := {key: formula for key, formula in asked.formulas.items() if key not in asked.quantities}:
        if isinstance(source, Log):
            amounts = list(on_moves(left, Moves.of_log(source), parameters, faults))
            asked.quantities |= zip(left, map(Quantity, amounts))
        else:
            amounts = list(on_moves(left, Moves.of_model(source, asked.further), parameters, faults))
            means = (expected(source.probability, amount, source.first_outcome) for amount in amounts)
            asked.quantities |= zip(left, map(Quantity._make, means))
            asked.sample = partial(_samples, source, amounts)
    stop_on_errors(faults)
    for name, column in asked.further.items():
        for one, other, *_ in near_twins(sorted(set(column.tolist())) if column.dtype.kind == "O" else ()):
            message = f"`{name}` holds both {quoted(one)} and {quoted(other)}, which are two names. Spell them one way."
            faults.append(warning("similar-names", message, ("measures",)))
    for key, formula in asked.formulas.items():
        if source.terminal.any() and not asked.quantities[key].mean.any() and "state" in mentions({key: formula}):
            message = f"{quoted(key[1])} is 0 on every step. None is taken in a terminal state: test `next_state`."
            faults.append(warning("no-rewards", message, key))
    return {
        name: Measure(tuple(asked.quantities[key] for key in _parts(name, given)), getattr(given, "discount", None))
        for name, given in measures.items()
    }


def malformed(measures: Given) -> list[Diagnostic]:
    return [
        error("conflicting-keys", "A measure needs either a `formula` or a `ratio` of two.", ("measures", name))
        for name, given in measures.items()
        if isinstance(given, MeasureTable) and (given.formula is None) == (given.ratio is None)
    ]


def _parts(name: str, given: MeasureTable | str | float) -> dict[Key, str | float]:
    if not isinstance(given, MeasureTable):
        return {("measures", name): given}
    if given.formula is not None:
        return {("measures", name, "formula"): given.formula}
    return {("measures", name, "ratio", index): formula for index, formula in enumerate(given.ratio or ())}


def _samples(model: Model, amounts: list[Floats], pairs: Ints) -> Samples:
    entries, first = rows_of(model.first_outcome, pairs)
    paid = spread(model.reward[pairs], first) if model.outcome_reward is None else model.outcome_reward[entries]
    payouts = Payouts(model.outcomes.unshared.of_pairs(pairs), np.zeros(len(pairs)), paid)
    return Samples(payouts, [amount[entries] for amount in amounts])
