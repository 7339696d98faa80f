"""What may have changed by folding a draw's tail into its last outcome, or by leaving out its rarest outcomes.

Those outcomes are never listed. Interval arithmetic shows which formulas can tell them apart, and by how much.
"""

from collections.abc import Iterator
from functools import partial, reduce
from itertools import pairwise, product

import numpy as np

from spec_rl.problem.arrays import Flags, Floats, batches, offsets
from spec_rl.problem.model import total_doubt
from spec_rl.sources.formula.nodes import Columns, Node, evaluate
from spec_rl.sources.rules.distributions import DEEP_TAIL, LEFT_OUT, TAIL, Distributions
from spec_rl.sources.rules.draws import Draw
from spec_rl.sources.rules.groups import Groups, take
from spec_rl.sources.rules.outcomes import BATCH_ROWS, Elimination
from spec_rl.sources.rules.ranges import Range, range_of
from spec_rl.sources.rules.variables import alike

DEPTHS = (TAIL, 1e-15, LEFT_OUT, 1e-28, 1e-40, DEEP_TAIL, 1e-90, 1e-135, 1e-200, 5e-324)
"""The tail is cut into stretches at these chances, so that a large reward far out counts for as little as it should."""
BATCH_GROUPS = 1 << 15


def folding_errors(elimination: Elimination, groups: Groups) -> tuple[Floats | None, Floats | None]:
    """For each group: how far its mean reward may be out, and the probability that may belong to other successors."""
    draws = elimination.program.draws
    if not (elimination.program.proves and (shortened := [draw for draw in draws if draw.family.extent])):
        return None, None
    reward, misplaced = np.zeros((2, groups.size))
    with np.errstate(all="ignore"):
        for begin in range(0, groups.size, BATCH_GROUPS):
            batch = slice(begin, begin + BATCH_GROUPS)
            known = take(groups.columns, batch)
            for draw, chance, least, cut in _cuts(Ranges(draws, known, DEPTHS[-1]), shortened):
                whole = Ranges(draws, known, DEPTHS[-1]).varying(draw, least, cut)
                if cut is True:  # what is left out is within the rounding of the other probabilities
                    misplaced[batch] += chance * whole.moves(*elimination.program.next)
                terms = {term: factor for term, factor in elimination.drawn_terms.items() if whole.moves(term).any()}
                for shallow, deep in pairwise(DEPTHS[DEPTHS.index(chance) :] if terms else ()):
                    stretch = Ranges(draws, known, deep).varying(draw, least, cut)
                    # Any of the draws may be the one that goes this far.
                    weight = chance if shallow == chance else shallow * len(shortened)
                    for term, factor in terms.items():
                        reward[batch] += weight * abs(factor) * stretch.change(term)
    return total_doubt(reward), total_doubt(misplaced)


class Ranges:
    """The formulas' ranges while no draw goes further out than the chance `depth`."""

    def __init__(self, draws: list[Draw], known: Columns, depth: float) -> None:
        self._draws, self._depth = {one.node: one for one in draws}, depth
        self._ranges = {node: Range(values, values) for node, values in known.items()}
        self._moved: dict[Node, Flags] = dict.fromkeys(known, np.array(False))

    def varying(self, draw: Draw, least: Floats | float, where: Flags | bool) -> "Ranges":
        """Let a draw take any of its values from `least` up, and follow what that moves."""
        low, high = (np.fmax(end, least) for end in self[draw.node])
        self._ranges[draw.node], self._moved[draw.node] = Range(low, high), (high > low) & where
        return self

    def __getitem__(self, node: Node) -> Range:
        if node not in self._ranges:
            if node in self._draws:
                self._ranges[node] = self._extent(self._draws[node])
            elif all(len(self[part].ends) == 1 for part in node.arguments):
                value = evaluate(node, {part: self[part].low for part in node.arguments})
                self._ranges[node] = Range(value, value)
            else:
                self._ranges[node] = range_of(node, [self[part] for part in node.arguments])
        return self._ranges[node]

    def moves(self, *nodes: Node) -> Flags:
        """Where any of these may depend on which value the varying draw takes."""
        for node in nodes:
            if node not in self._moved:
                moved = self.moves(*(self._draws[node].keys if node in self._draws else node.arguments))
                self._moved[node] = moved & np.not_equal(*self[node]) if moved.any() else moved
        return reduce(np.logical_or, (self._moved[node] for node in nodes), np.array(False))

    def change(self, node: Node) -> Floats:
        """The most by which the varying draw can change a formula."""
        low, high = self[node]
        return np.where(self.moves(node), np.nan_to_num(high - low), 0)

    def corners(self, draw: Draw) -> Iterator[tuple[Floats, ...]]:
        return product(*(self[argument].ends for argument in draw.arguments))

    def _extent(self, draw: Draw) -> Range:
        family = draw.family
        if draw.values is not None:
            return Range.around(draw.values)
        ends_at = partial(family.extent, self._depth) if family.extent else family.support
        corners = self.corners(draw) if family.arguments else [draw.arguments]  # of a list, only the length counts
        extent = Range.around(
            family.value(np.asarray(end, float), *corner) for corner in corners for end in ends_at(*corner)
        )
        return Range(*map(np.minimum, extent, self[draw.cap])) if draw.cap else extent


def _cuts(ranges: Ranges, draws: list[Draw]) -> Iterator[tuple[Draw, float, Floats | float, Flags | bool]]:
    """Each way in which a draw is cut short: its chance, the least value that is affected, and in which groups."""
    for draw in draws:
        family, left_out = draw.family, np.array(False)
        assert family.extent
        if family.at_least:
            yield draw, draw.tail, _last_outcome(ranges, draw), True
        for corner in ranges.corners(draw):
            (low, high), (least, most) = family.listed(draw.tail, *corner), family.extent(DEPTHS[-1], *corner)
            left_out = left_out | (low > least) | ((high < most) & (family.at_least is None))
        if left_out.any():
            yield draw, min(LEFT_OUT, draw.tail), -np.inf, left_out


def _last_outcome(ranges: Ranges, draw: Draw) -> Floats:
    """The earliest at which the tail may have been folded."""
    # A tail grows with every argument but a chance of success.
    named = zip(draw.family.arguments or (), draw.arguments)
    shortest = [ranges[node].high if name == "p" else ranges[node].low for name, node in named]
    given = np.broadcast_arrays(*shortest, np.atleast_1d(np.inf if draw.cap is None else ranges[draw.cap].low))
    kind, example = alike(given, len(given[0]))
    *arguments, cap = (column[example] for column in given)
    laws, last = Distributions(draw.family, arguments, cap, draw.tail), np.empty(len(example))
    for begin, end in batches(offsets(laws.sizes.astype(np.int64)), BATCH_ROWS):
        first, value, _ = laws.outcomes(np.arange(begin, end))
        last[begin:end] = value[first[1:] - 1]
    return np.where(np.isnan(last), -np.inf, last)[kind]
