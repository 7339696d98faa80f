"""The model that the rules make."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from spec_rl import limits
from spec_rl.diagnostics import Diagnostic, SpecError, error
from spec_rl.numerics import Graph, magnitude
from spec_rl.problem import Model, Names, Outcomes, Policy
from spec_rl.problem.arrays import Flags, Floats, Ints, distinct, spread
from spec_rl.problem.gaps import Gaps
from spec_rl.problem.model import evenly, total_doubt
from spec_rl.problem.names import sole_action
from spec_rl.problem.payouts import LazyPayouts
from spec_rl.sources.asked import Asked
from spec_rl.sources.formula.nodes import Columns, evaluate
from spec_rl.sources.formula.scope import Scope
from spec_rl.sources.rules.clips import clips_of
from spec_rl.sources.rules.distributions import DEEP_TAIL
from spec_rl.sources.rules.expansion import expand
from spec_rl.sources.rules.explanation import explain, undefined
from spec_rl.sources.rules.groups import take
from spec_rl.sources.rules.means import mean_rewards, measured
from spec_rl.sources.rules.outcomes import Elimination
from spec_rl.sources.rules.payouts import BuiltPairs, RealRewards
from spec_rl.sources.rules.program import Program, compile_rules
from spec_rl.sources.rules.search import search
from spec_rl.sources.rules.start import first_states
from spec_rl.sources.rules.thumb import chances_of, why_stuck
from spec_rl.sources.rules.variables import alike, named
from spec_rl.spec.sections import RulesSection

WORTH_SHARING = 4
"""Rows are shared where that stores this many times fewer outcomes. Plain rows are quicker to read."""


class Made(NamedTuple):
    model: Model
    policy: Policy | None
    program: Program
    rewards: RealRewards
    actions: Columns


def build_rules(
    section: RulesSection, scope: Scope, horizon: int | None, endless: bool, asked: Asked, faults: list[Diagnostic]
) -> tuple[Model, Policy | None]:
    made = build_program(compile_rules(section, scope, faults, asked), section, scope, horizon, endless)
    answer(asked, made, horizon)
    return made.model, made.policy


def answer(asked: Asked, made: Made, horizon: int | None) -> None:
    """Add the measures, and the policies that are formulas. One of those need only cover the states that it reaches."""
    model, _, program, rewards, actions = made
    asked.quantities = {key: measured(program, node, rewards.built) for key, node in program.measured.items()}
    asked.sample = partial(rewards.samples, asked.formulas) if asked.formulas else None
    for name, formulas in program.named.items():
        states = program.space.columns(rewards.built.states)
        taken, stuck = chances_of(formulas, program, model, states, actions)
        if stuck.any():
            distance = _steps(Graph.of(model, taken > 0), model.start > 0)
            if len(reached := np.flatnonzero(stuck & (distance >= 0) & (distance < (horizon or np.inf)))):
                nearest = reached[np.argmin(distance[reached], keepdims=True)]
                raise SpecError(why_stuck(formulas, program, take(states, nearest), ("policies", name)))
        asked.built_policies[name] = Policy(taken)


def build_program(program: Program, section: RulesSection, scope: Scope, horizon: int | None, endless: bool) -> Made:
    """A folded tail is a small error, unless it hides states, or time is `endless` so that it is sure to happen."""
    made = _built(program, section, scope, horizon)
    model = made.model
    folded = [draw for draw in program.draws if draw.family.at_least]
    hiding = model.misplaced is not None and len(model.states) < program.space.size
    # Rewards that merely cancel leave a doubt of a few roundings, which no deeper tail would lessen.
    paying = model.reward_error is not None and model.reward_error.max() > 1e-13 * magnitude(model.reward)
    if (paying or model.misplaced is not None) and folded and (endless or hiding or any(draw.cap for draw in folded)):
        deeper = replace(program, draws=[draw.down_to(DEEP_TAIL) for draw in program.draws])
        with suppress(SpecError):  # the rules need not cover so rare an outcome
            return _built(deeper, section, scope, horizon)
    return made


def _built(program: Program, section: RulesSection, scope: Scope, horizon: int | None) -> Made:
    elimination, start = Elimination(program), first_states(program, scope)
    if start is None and program.space.size > limits.STATES:
        fault = (
            f"There are {program.space.size:,} states, and the limit is {limits.STATES:,};"
            " a `start` builds only those it reaches"
        )
        raise SpecError(program.space.too_large(fault))
    index = np.arange(program.space.size) if start is None else search(elimination, start.states)
    model, faulty, actions = _assemble(elimination, index)
    distance = np.zeros(len(index), int) if start is None else _steps(Graph.of(model), start.over(index) > 0)
    if not (reached := distance >= 0).all():
        model, index, faulty, distance = model.among(reached), index[reached], faulty[reached], distance[reached]

    states = program.space.columns(index)
    taken, stuck, gaps = None, np.zeros(len(index), bool), None
    if program.policy is not None:
        taken, stuck = chances_of(program.policy, program, model, states, actions)
    if (wrong := faulty | stuck).any():
        state = int(np.flatnonzero(wrong)[np.argmin(distance[wrong])])
        if faulty[state]:
            why = explain(program, index[state])
        else:
            why = why_stuck(program.policy or [], program, take(states, np.array([state])), ("rules", "policy"))
        if horizon is None or horizon > distance[state]:
            raise SpecError(why)
        gaps = Gaps(_steps(Graph.of(model).reversed(), wrong), int(distance[state]), why)
    if model.terminal.all():
        raise SpecError(
            error("dead-end", "Every state is terminal, so there is nothing to solve.", ("rules", "terminal"))
        )

    built = BuiltPairs(index, model.first_pair, model.pair_action, list(actions.values()))
    real = RealRewards(section, scope.parameters, built)
    model = replace(
        model,
        states=named(states, program.labels),
        outcomes=_as_stored(model.outcomes),
        lazy_payouts=LazyPayouts(real) if elimination.drawn_terms else None,
        start=evenly(~model.terminal) if start is None else start.over(index),
        default_start=start is None,
        final_value=_final_value(program, states, model.terminal & ~faulty),
        reward_error=total_doubt(model.reward_error),
        misplaced=total_doubt(model.misplaced),
        gaps=gaps,
        clips=clips_of(program, scope),
    )
    return Made(model, None if taken is None else Policy(taken), program, real, actions)


def _steps(graph: Graph, sources: Flags) -> Ints:
    """The fewest steps from a source to each state, or -1. Where shared rows are nodes too, a step is two edges."""
    return graph.distances(sources) // (1 if len(graph.first) - 1 == len(sources) else 2)


def _assemble(elimination: Elimination, index: Ints) -> tuple[Model, Flags, Columns]:
    """The model, as yet with no state names or start; its faulty states, which have no pairs; and its actions."""
    program, (first_pair, faulty, chosen, sure, groups, table) = elimination.program, expand(elimination, index)
    reward, reward_error, misplaced = mean_rewards(elimination, sure, groups, table.mean)
    groups.columns.clear()  # they may be as large as the model
    successor = table.successor if len(index) == program.space.size else np.searchsorted(index, table.successor)
    row = table.row[groups.group]
    own_rows = len(table.first) - 1 == len(row) and (row[1:] > row[:-1]).all()
    model = Model(
        states=Names(index),
        actions=sole_action(),
        first_pair=first_pair,
        pair_action=chosen.group,
        reward=reward,
        outcomes=Outcomes(table.first, successor, table.probability, None if own_rows else row),
        reward_error=reward_error,
        misplaced=misplaced,
        start=np.zeros(len(index)),
        goals=np.zeros(len(index), bool),
    )
    if faulty.any():
        model = model.select(spread(~faulty, first_pair))
    # Actions are numbered in the order of their values, and only those that are left count.
    rank, example = alike(chosen.columns.values(), chosen.size)
    used, pair_action = distinct(rank[model.pair_action], chosen.size)
    actions = take(chosen.columns, example[used])
    names = named(actions, program.labels) if actions else sole_action()
    return replace(model, actions=names, pair_action=pair_action), faulty, actions


def _as_stored(outcomes: Outcomes) -> Outcomes:
    """With shared rows only where that pays. A row of one outcome is no larger than a reference to it."""
    stored, count = len(outcomes.successor), outcomes.count
    pays = count >= WORTH_SHARING * stored and stored >= len(outcomes.first)
    return outcomes if pays or count > limits.OUTCOMES else outcomes.unshared


def _final_value(program: Program, states: Columns, terminal: Flags) -> Floats | None:
    if program.final_value is None:
        return None
    going_on = take(states, np.flatnonzero(~terminal))
    for node in filter(None, [program.terminal, program.final_value]):
        if fault := undefined(program, node, going_on):
            raise SpecError(fault)
    return np.where(terminal, 0, evaluate(program.final_value, dict(states)))
