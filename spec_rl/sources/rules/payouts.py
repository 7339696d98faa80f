"""The real reward of each outcome, for whatever samples a model."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from spec_rl import limits
from spec_rl.diagnostics import SpecError, error
from spec_rl.problem import Outcomes
from spec_rl.problem.arrays import Floats, Ints
from spec_rl.problem.payouts import Payouts
from spec_rl.sources.formula.scope import Scope
from spec_rl.sources.rules.groups import Groups
from spec_rl.sources.rules.outcomes import Elimination
from spec_rl.sources.rules.program import compile_rules
from spec_rl.sources.rules.sizes import BATCH_PAIRS
from spec_rl.sources.rules.table import tabulate
from spec_rl.spec.sections import RulesSection


@dataclass(frozen=True, eq=False)
class RealRewards:
    """Holds the rules as they were written, since those can be pickled."""

    section: RulesSection
    parameters: Mapping[str, Any]
    index: Ints
    """Each state's index in the state space."""
    first_pair: Ints
    pair_action: Ints
    actions: list[Floats]
    """Each action variable's value for each action."""

    def __call__(self, pairs: Ints) -> Payouts:
        program = compile_rules(self.section, Scope(self.parameters), [])
        elimination, rewards, parts = Elimination(program, "sampling"), [], []
        for batch in np.array_split(pairs, len(pairs) // BATCH_PAIRS + 1):
            columns = program.space.columns(self.index[np.searchsorted(self.first_pair, batch, "right") - 1])
            columns |= {one.node: values[self.pair_action[batch]] for one, values in zip(program.actions, self.actions)}
            sure, groups = elimination.before_draws(columns, len(batch))
            rewards.append(sure)
            parts.append(groups)
        groups = Groups.joined(parts)
        try:
            table = tabulate(elimination, groups)
        except SpecError as failure:
            message = (
                "A sample needs an outcome for each reward that the draws can pay, and there are too many"
                f" (the limits are {limits.OUTCOMES:,}, and {limits.DRAW_ROWS:,} at once)."
                " Cap the draws with `max=`, round the reward, or use the algorithm `optimal`."
            )
            raise SpecError(error("too-large", message, ("rules", "reward"))) from failure.__cause__
        outcomes = Outcomes(table.first, np.searchsorted(self.index, table.successor), table.probability, groups.group)
        return Payouts(outcomes, np.concatenate(rewards), table.earned)
