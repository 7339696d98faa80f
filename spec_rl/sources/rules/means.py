"""The mean of a formula over the draws: the reward's, or a measure's."""

from dataclasses import replace

import numpy as np

from spec_rl.diagnostics import SpecError
from spec_rl.problem.arrays import MACHINE_EPSILON, Floats
from spec_rl.problem.model import settled, total_doubt
from spec_rl.problem.questions import Quantity
from spec_rl.sources.formula.nodes import Node
from spec_rl.sources.rules.explanation import explain
from spec_rl.sources.rules.groups import Groups
from spec_rl.sources.rules.outcomes import Elimination, Mean
from spec_rl.sources.rules.payouts import BuiltPairs
from spec_rl.sources.rules.program import Program
from spec_rl.sources.rules.table import tabulate
from spec_rl.sources.rules.tails import folding_errors


def mean_rewards(
    elimination: Elimination, sure: Floats, groups: Groups, mean: Mean
) -> tuple[Floats, Floats | None, Floats | None]:
    """Each pair's expected reward, the doubt in it, and the probability that may be misplaced."""
    reward, group, cancelled = sure, groups.group, None
    if elimination.drawn_terms:
        reward, cancelled = settled(reward + mean.value[group], np.abs(reward) + mean.gross[group], mean.terms[group])
    folded, misplaced = (None if part is None else part[group] for part in folding_errors(elimination, groups))
    if folded is not None:
        folded[folded <= MACHINE_EPSILON * np.abs(reward)] = 0
    return reward, total_doubt(cancelled, folded), misplaced


def measured(program: Program, node: Node, built: BuiltPairs) -> Quantity:
    """It is the reward of rules that lead nowhere."""
    program = replace(program, next=[], reward=node, draws=program.draws_for([node]))
    elimination, doubt = Elimination(program), None
    amount, groups = built.before_draws(elimination, np.arange(len(built.pair_action)))
    if elimination.drawn_terms:
        amount, doubt, _ = mean_rewards(elimination, amount, groups, tabulate(elimination, groups).mean)
    if not (defined := np.isfinite(amount)).all():
        raise SpecError(
            explain(program, built.states[np.searchsorted(built.first_pair, defined.argmin(), "right") - 1])
        )
    return Quantity(amount, doubt)
