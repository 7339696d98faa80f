"""Which states to build, in batches of what size, and the model that they make."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from spec_rl import limits
from spec_rl.diagnostics import Diagnostic, SpecError, error, quoted
from spec_rl.numerics import Graph, report_progress
from spec_rl.problem import Model, Names, Outcomes, Policy
from spec_rl.problem.arrays import Flags, Ints, distinct, offsets, per_run, spread
from spec_rl.problem.model import evenly
from spec_rl.problem.names import sole_action
from spec_rl.sources.formula.nodes import Columns, evaluate
from spec_rl.sources.formula.scope import Scope
from spec_rl.sources.rules.expansion import Expansion, expand
from spec_rl.sources.rules.explanation import explain, out_of_range, situation, undefined
from spec_rl.sources.rules.outcomes import Elimination
from spec_rl.sources.rules.program import Program, compile_rules
from spec_rl.sources.rules.variables import alike, matches, named
from spec_rl.spec.sections import RulesSection

SAMPLE = 12
BATCH_ROWS = 1 << 21
MOST_STATES_IN_A_BATCH = 1 << 15
STATES_PER_WAVE = 2_000
"""One wave of a search takes about as long as building this many states at once."""


def build_rules(section: RulesSection, scope: Scope, faults: list[Diagnostic]) -> tuple[Model, Policy | None]:
    program = compile_rules(section, scope, faults)
    elimination, start = Elimination(program), _start(program, scope)
    if start is None and program.space.size > limits.STATES:
        fault = (
            f"There are {program.space.size:,} states, and the limit is {limits.STATES:,};"
            " a `start` builds only those it reaches"
        )
        raise SpecError(program.space.too_large(fault))
    index = np.arange(program.space.size) if start is None else _search(elimination, start)
    model, faulty, actions = _assemble(elimination, index)
    distance = np.zeros(len(index), int) if start is None else Graph.of(model).distances(index == start)
    if (faulty := faulty & (distance >= 0)).any():
        raise SpecError(explain(elimination, index[np.flatnonzero(faulty)[np.argmin(distance[faulty])]]))
    if (distance < 0).any():
        model, index = model.among(distance >= 0), index[distance >= 0]
    if model.terminal.all():
        raise SpecError(
            error("dead-end", "Every state is terminal, so there is nothing to solve.", ("rules", "terminal"))
        )

    states = program.space.columns(index)
    model = replace(
        model,
        states=named(states, program.labels),
        start=evenly(~model.terminal if start is None else index == start),
        default_start=start is None,
    )
    acting = {node: values[~model.terminal] for node, values in states.items()}
    for node in filter(None, [program.final_value, *(program.policy or ())]):
        if fault_found := undefined(program, node, acting):
            raise SpecError(fault_found)
    if program.final_value is not None:
        model = replace(model, final_value=np.where(model.terminal, 0, evaluate(program.final_value, dict(states))))
    return model, None if program.policy is None else _policy(program, model, states, actions)


def _start(program: Program, scope: Scope) -> int | None:
    if program.start is None:
        return None
    values = [np.array(scope.constant(node)) for node in program.start]
    for variable, node, value in zip(program.space.variables, program.start, values):
        if variable.position(value) < 0:
            raise SpecError(out_of_range(program, "start", variable, node, {}))
    return int(program.space.index(values))


def _search(elimination: Elimination, start: int) -> Ints:
    """The states that the start reaches; or all of them, once sorting them out afterwards looks quicker."""
    space = elimination.program.space
    seen, frontier, outcomes, may_give_up = {start}, np.array([start]), 0, space.size <= limits.STATES
    fault = f"The ranges allow {space.size:,} states, too many to build, and the start reaches too many to search"
    refusal = space.too_large(fault)
    for wave in range(limits.SEARCH_DEPTH):
        if may_give_up and (
            len(seen) > min(space.size / 8, limits.SEARCHED_STATES / 2)
            or outcomes > limits.SEARCHED_OUTCOMES / 8
            or wave > min(space.size / STATES_PER_WAVE, 2_000)
        ):
            may_give_up = False
            if not _too_large(elimination, space.size, _sample(elimination, np.arange(space.size))):
                return np.arange(space.size)
        found: list[int] = []
        for part in _expansions(elimination, frontier):
            outcomes += len(part.successor)
            new = set(distinct(part.successor, space.size)[0].tolist()) - seen
            seen |= new
            found += new
            if not may_give_up and (len(seen) > limits.SEARCHED_STATES or outcomes > limits.SEARCHED_OUTCOMES):
                raise SpecError(refusal)
        if not found:
            return np.array(sorted(seen))
        frontier = np.array(sorted(found))
    raise SpecError(refusal)


def _sample(elimination: Elimination, index: Ints) -> Expansion:
    """A few states, spread by the golden ratio so that they follow no variable's period."""
    return expand(elimination, index[(np.arange(SAMPLE) * 0.6180339887 % 1 * len(index)).astype(int)])


def _too_large(elimination: Elimination, states: int, sample: Expansion) -> Diagnostic | None:
    """Blames the variable with the most values: a state's, an action's or a draw's."""
    pairs, outcomes = (len(rows) * states / len(sample.pairs) for rows in (sample.reward, sample.successor))
    if pairs <= limits.PAIRS and outcomes <= limits.OUTCOMES:
        return None
    program = elimination.program
    sizes = {variable.node: float(variable.size) for variable in program.space.variables}
    sizes |= {variable.node: len(np.unique(values)) for variable, values in zip(program.actions, sample.action)}
    sizes |= {draw.node: (outcomes / pairs) ** (1 / len(program.draws)) for draw in program.draws}
    widest = max(sizes, key=sizes.__getitem__)
    message = (
        f"The model would have about {pairs:,.0f} pairs and {outcomes:,.0f} outcomes;"
        f" the limits are {limits.PAIRS:,} and"
        f" {limits.OUTCOMES:,}."
        f" The widest variable is {quoted(widest.value)}, with about {sizes[widest]:,.0f} values: narrow it."
    )
    return error("too-large", message, widest.at)


def _expansions(elimination: Elimination, index: Ints) -> Iterator[Expansion]:
    """Estimate the size before building anything large, then build in batches that fit the estimate."""
    size, pairs, outcomes = len(index), 0, 0
    if len(index) > 4 * SAMPLE:
        sample = _sample(elimination, index)
        if fault := _too_large(elimination, len(index), sample):
            raise SpecError(fault)
        size = int(np.clip(BATCH_ROWS * SAMPLE // max(sample.peak, 1), 1, MOST_STATES_IN_A_BATCH))
    for begin in range(0, len(index), size):
        report_progress(f"building, {begin:,} of {len(index):,} states")
        part = expand(elimination, index[begin : begin + size])
        pairs, outcomes = pairs + len(part.reward), outcomes + len(part.successor)
        if pairs > limits.PAIRS or outcomes > limits.OUTCOMES:
            raise SpecError(
                elimination.program.space.too_large(
                    f"The model has over {limits.PAIRS:,} pairs or {limits.OUTCOMES:,} outcomes"
                )
            )
        yield part


def _assemble(elimination: Elimination, index: Ints) -> tuple[Model, Flags, Columns]:
    """The model, as yet with no state names or start; its faulty states; and each action's variables."""
    program, parts = elimination.program, list(_expansions(elimination, index))
    paid = None
    if any(part.outcome_reward is not None for part in parts):
        paid = np.concatenate(
            [np.repeat(p.reward, p.outcomes) if p.outcome_reward is None else p.outcome_reward for p in parts]
        )
    chosen = [np.concatenate(columns) for columns in zip(*(part.action for part in parts))]
    fields = ("pairs", "faulty", "reward", "outcomes", "successor", "probability")
    pairs, faulty, reward, outcomes, successor, probability = (
        np.concatenate([getattr(part, name) for part in parts]) for name in fields
    )
    del parts
    pair_action, example = alike(chosen, len(reward))
    actions = {variable.node: values[example] for variable, values in zip(program.actions, chosen)}
    model = Model(
        states=Names(index),
        actions=named(actions, program.labels) if actions else sole_action(),
        first_pair=offsets(pairs),
        pair_action=pair_action,
        reward=reward,
        outcomes=Outcomes(
            offsets(outcomes),
            successor if len(index) == program.space.size else np.searchsorted(index, successor),
            probability,
        ),
        outcome_reward=paid,
        start=np.zeros(len(index)),
        goals=np.zeros(len(index), bool),
    )
    return model, faulty, actions


def _policy(program: Program, model: Model, states: Columns, actions: Columns) -> Policy:
    wanted = {
        node: np.broadcast_to(evaluate(formula, dict(states)), len(model.states))
        for node, formula in zip(actions, program.policy or ())
    }
    taken = np.ones(len(model.reward), bool)
    for node, values in wanted.items():
        taken &= matches(spread(values, model.first_pair), actions[node][model.pair_action], actions[node])
    if (stuck := ~per_run(np.logical_or, taken, model.first_pair) & ~model.terminal).any():
        where, what = (
            situation(program, {node: values[np.argmax(stuck)] for node, values in one.items()})
            for one in (states, wanted)
        )
        message = f"At {where} the policy picks {what}, which is not available there. Limit it with min, max or clip."
        raise SpecError(error("unknown-action", message, ("rules", "policy")))
    return Policy(taken)
