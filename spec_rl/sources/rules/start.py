"""The states in which `start` begins, with their probabilities."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from spec_rl.diagnostics import Key, SpecError
from spec_rl.problem.arrays import Floats, Ints, total
from spec_rl.sources.formula.scope import Scope
from spec_rl.sources.rules.distributions import LEFT_OUT
from spec_rl.sources.rules.explanation import outcome_fault
from spec_rl.sources.rules.outcomes import Elimination
from spec_rl.sources.rules.program import Program, Start


class FirstStates(NamedTuple):
    states: Ints
    """Indices in the state space, in order."""
    probability: Floats

    def over(self, index: Ints) -> Floats:
        """A probability for each of some states, which are in order and include these."""
        return total(self.probability, np.searchsorted(index, self.states), len(index))


def first_states(program: Program, scope: Scope) -> FirstStates | None:
    if not program.start:
        return None
    states, chances = zip(*(_entry(program, start, scope) for start in program.start))
    index, same = np.unique(np.concatenate(states), return_inverse=True)
    return FirstStates(index, total(np.concatenate(chances), same, len(index)) / len(program.start))


def _entry(program: Program, start: Start, scope: Scope) -> tuple[Ints, Floats]:
    """A start is a move from nowhere, which pays nothing."""
    for node in start.values:
        if not node.reads:
            scope.constant(node)
    move = replace(program, next=start.values, draws=start.draws, reward=scope.compile(0.0, start.key))
    if any(draw.family.at_least for draw in start.draws):
        with suppress(SpecError):  # a tail this deep is lost in rounding, but the ranges need not hold it
            return _outcomes(replace(move, draws=[draw.down_to(LEFT_OUT) for draw in start.draws]), start.key)
    return _outcomes(move, start.key)


def _outcomes(move: Program, key: Key) -> tuple[Ints, Floats]:
    _, successor, rows, *_ = Elimination(move, "explaining").draw({}, 1)
    if (successor < 0).any():
        likeliest = np.argmax(rows.probability * (successor < 0))
        case = {node: np.asarray(values[likeliest]) for node, values in rows.witness.items()}
        raise SpecError(outcome_fault(move, key, case))
    return successor, rows.probability
