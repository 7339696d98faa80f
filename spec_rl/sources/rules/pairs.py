"""The pairs of a batch of states."""

from typing import NamedTuple

import numpy as np

from spec_rl import limits
from spec_rl.diagnostics import SpecError, error, quoted
from spec_rl.problem.arrays import Flags, Floats, Ints, offsets, owners, positions, spread
from spec_rl.sources.formula.nodes import Columns, Node, evaluate
from spec_rl.sources.rules.groups import take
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
        return self._replace(owner=self.owner[rows], columns=take(self.columns, rows))

    def values(self, node: Node) -> Floats:
        """A formula's value for each pair. A state where it has none is marked as faulty."""
        values = np.broadcast_to(evaluate(node, dict(self.columns)), len(self.owner))
        self.faulty[self.owner[np.isnan(values)]] = True
        return values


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
