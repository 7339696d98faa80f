"""The real reward of each outcome, and the measures' amounts, for whatever samples a model."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from spec_rl import limits
from spec_rl.diagnostics import Key, SpecError, error
from spec_rl.numerics import on_threads
from spec_rl.problem import Outcomes
from spec_rl.problem.arrays import Floats, Ints
from spec_rl.problem.payouts import Payouts
from spec_rl.problem.questions import Samples
from spec_rl.sources.asked import Asked
from spec_rl.sources.formula.scope import Scope
from spec_rl.sources.rules.groups import Groups
from spec_rl.sources.rules.outcomes import Elimination
from spec_rl.sources.rules.program import compile_rules
from spec_rl.sources.rules.sizes import BATCH_PAIRS
from spec_rl.sources.rules.table import tabulate
from spec_rl.spec.sections import RulesSection


class BuiltPairs(NamedTuple):
    """What is needed to evaluate further formulas on a model's pairs."""

    states: Ints
    """Each state's index in the state space."""
    first_pair: Ints
    pair_action: Ints
    actions: list[Floats]
    """Each action variable's value for each action."""

    def before_draws(self, elimination: Elimination, pairs: Ints) -> tuple[Floats, Groups]:
        program = elimination.program

        def of_batch(batch: Ints) -> tuple[Floats, Groups]:
            columns = program.space.columns(self.states[np.searchsorted(self.first_pair, batch, "right") - 1])
            columns |= {one.node: values[self.pair_action[batch]] for one, values in zip(program.actions, self.actions)}
            return elimination.before_draws(columns, len(batch))

        sure, parts = zip(*on_threads(of_batch, np.array_split(pairs, len(pairs) // BATCH_PAIRS + 1)))
        return np.concatenate(sure), Groups.joined(list(parts), bool(program.draws))


@dataclass(frozen=True, eq=False)
class RealRewards:
    """Holds the rules as they were written, since those can be pickled."""

    section: RulesSection
    parameters: Mapping[str, Any]
    built: BuiltPairs

    def __call__(self, pairs: Ints) -> Payouts:
        return self.samples({}, pairs).payouts

    def samples(self, formulas: Mapping[Key, str | float], pairs: Ints) -> Samples:
        scope = Scope(self.parameters)
        program = compile_rules(self.section, scope, [], Asked(formulas))
        # Adding 0 keeps a measure apart from a variable's own column.
        zero = scope.compile(0.0, ())
        observed = [scope.make("+", (one, zero), None, "number", one.text, one.at) for one in program.measured.values()]
        draws = program.draws_for([*program.next, program.reward, *observed])
        elimination = Elimination(replace(program, observed=observed, draws=draws), "sampling")
        sure, groups = self.built.before_draws(elimination, pairs)
        try:
            table = tabulate(elimination, groups)
        except SpecError as failure:
            message = (
                "A sample needs an outcome for each reward that the draws can pay, and there are too many"
                f" (the limits are {limits.OUTCOMES:,}, and {limits.DRAW_ROWS:,} at once)."
                " Cap the draws with `max=`, round the reward, or use the algorithm `optimal`."
            )
            raise SpecError(error("too-large", message, ("rules", "reward"))) from failure.__cause__
        successor = np.searchsorted(self.built.states, table.successor)
        outcomes = Outcomes(table.first, successor, table.probability, groups.group)
        return Samples(Payouts(outcomes, sure, table.earned), table.observed)
