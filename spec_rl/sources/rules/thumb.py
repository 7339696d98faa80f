"""Rules of thumb: policies that have a formula for each decision."""

import numpy as np

from spec_rl.diagnostics import Diagnostic, Key, error
from spec_rl.problem import Model
from spec_rl.problem.arrays import Flags, Floats, per_run, ratio, spread
from spec_rl.sources.formula.nodes import Columns, Node, evaluate
from spec_rl.sources.rules.explanation import situation, undefined
from spec_rl.sources.rules.program import Program
from spec_rl.sources.rules.variables import matches


def chances_of(
    formulas: list[Node], program: Program, model: Model, states: Columns, actions: Columns
) -> tuple[Floats, Flags]:
    """The chance that it takes each pair, and the states where it takes none although it should."""
    taken = np.ones(len(model.reward))
    for action, values, formula in zip(program.actions, actions.values(), formulas):
        wanted = spread(np.broadcast_to(evaluate(formula, dict(states)), len(model.states)), model.first_pair)
        offered = values[model.pair_action]
        taken *= action.points.share(wanted, offered) if action.points else matches(wanted, offered, values)
    # Of two points of a real action, `allowed` may have left only one.
    available = per_run(np.add, taken, model.first_pair)
    return ratio(taken, spread(available, model.first_pair), 0), (available == 0) & ~model.terminal


def why_stuck(formulas: list[Node], program: Program, state: Columns, key: Key) -> Diagnostic:
    """Why it takes no pair in a state."""
    if fault := next(filter(None, (undefined(program, formula, state) for formula in formulas)), None):
        return fault
    picked = {action.node: evaluate(formula, dict(state)) for action, formula in zip(program.actions, formulas)}
    message = (
        f"At {situation(program, state)} the policy picks {situation(program, picked)}, which is not available there."
        " Limit it with min, max or clip."
    )
    return error("unknown-action", message, key)
