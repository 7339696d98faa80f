"""A batch of states, expanded into its pairs and their outcomes."""

from typing import NamedTuple

import numpy as np

from spec_rl import limits
from spec_rl.diagnostics import SpecError, error, quoted
from spec_rl.problem.arrays import Flags, Floats, Ints, offsets, owners, per_run, positions, rows_of, spread
from spec_rl.problem.model import expected
from spec_rl.sources.formula.nodes import Columns, Node, evaluate
from spec_rl.sources.rules.outcomes import Elimination
from spec_rl.sources.rules.program import Program
from spec_rl.sources.rules.variables import Variable


class Pairs(NamedTuple):
    owner: Ints
    """Each pair's state, counted within the batch."""
    columns: Columns
    """The state's and the action's variables."""
    terminal: Flags
    faulty: Flags

    def take(self, rows: Ints) -> "Pairs":
        return self._replace(
            owner=self.owner[rows], columns={node: values[rows] for node, values in self.columns.items()}
        )

    def values(self, node: Node) -> Floats:
        """A formula's value for each pair. A state where it has none is marked as faulty."""
        values = np.broadcast_to(evaluate(node, dict(self.columns)), len(self.owner))
        self.faulty[self.owner[np.isnan(values)]] = True
        return values


class Expansion(NamedTuple):
    """A faulty state has no pairs. It is an error only if it can be reached."""

    pairs: Ints
    """How many each state has."""
    faulty: Flags
    action: list[Floats]
    """Each action variable's value for each pair."""
    reward: Floats
    outcomes: Ints
    """How many each pair has."""
    successor: Ints
    probability: Floats
    outcome_reward: Floats | None
    peak: int
    """The most rows that were held at once."""


def pairs_of(program: Program, index: Ints) -> Pairs:
    pairs = Pairs(np.arange(len(index)), program.space.columns(index), *np.zeros((2, len(index)), bool))
    if program.terminal is not None:
        pairs.terminal[:] = pairs.values(program.terminal) != 0
        pairs = pairs.take(np.flatnonzero(~pairs.terminal))
    for variable in program.actions:
        pairs = _with_each(pairs, variable)
    if program.allowed is not None:
        pairs = pairs.take(np.flatnonzero(pairs.values(program.allowed) != 0))
    pairs.faulty[~pairs.terminal & (np.bincount(pairs.owner, minlength=len(index)) == 0)] = True
    return pairs


def _with_each(pairs: Pairs, variable: Variable) -> Pairs:
    if variable.ends is None:
        low, sizes = (
            np.zeros(len(pairs.owner)),
            np.full(len(pairs.owner), 0 if variable.values is None else len(variable.values)),
        )
    else:
        low, high = np.ceil(pairs.values(variable.ends[0])), np.floor(pairs.values(variable.ends[1]))
        sizes = np.nan_to_num(np.clip(high / 2 - low / 2, -0.5, 1e18) * 2 + 1)
    if sizes.sum() > limits.DRAW_ROWS:
        message = (
            f"The action {quoted(variable.node.value)} takes up to {sizes.max():,.0f} values, which makes too"
            " many pairs. Narrow it."
        )
        raise SpecError(error("too-large", message, variable.node.at))
    first = offsets(sizes.astype(np.int64))
    pairs, position = pairs.take(owners(first)), positions(first)
    pairs.columns[variable.node] = (
        spread(low, first) + position if variable.values is None else variable.values[position]
    )
    return pairs


def expand(elimination: Elimination, index: Ints) -> Expansion:
    program = elimination.program
    pairs = pairs_of(program, index)
    group, sure, first, successor, rows, peak = elimination.outcomes(pairs.columns, len(pairs.owner))
    reward = sure + expected(rows.probability, rows.earned, first)[group]
    pairs.faulty[pairs.owner[np.isnan(reward) | (per_run(np.minimum, successor, first) < 0)[group]]] = True

    kept = np.flatnonzero(~pairs.faulty[pairs.owner])
    outcomes = np.diff(first)[group[kept]]
    if outcomes.sum() > limits.OUTCOMES:
        raise SpecError(program.space.too_large(f"The model has over {limits.OUTCOMES:,} outcomes"))
    picked, spans = rows_of(first, group[kept])
    return Expansion(
        pairs=np.bincount(pairs.owner[kept], minlength=len(index)),
        faulty=pairs.faulty,
        action=[pairs.columns[variable.node][kept] for variable in program.actions],
        reward=reward[kept],
        outcomes=outcomes,
        successor=(successor.astype(np.int32) if program.space.size < 2**31 else successor.astype(np.int64))[picked],
        probability=rows.probability[picked],
        outcome_reward=spread(sure[kept], spans) + rows.earned[picked] if rows.earned.any() else None,
        peak=max(peak, len(picked) // 4),
    )
