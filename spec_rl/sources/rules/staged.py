"""Rules that read `stage`. It is built as one more variable of the state, and then folded out of sight."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from spec_rl import limits
from spec_rl.diagnostics import Diagnostic, SpecError
from spec_rl.extension.source import texts_in
from spec_rl.problem import Model, Names, Policy
from spec_rl.problem.arrays import Floats, Ints, distinct, group_rows, offsets, total
from spec_rl.problem.model import Staged, evenly
from spec_rl.sources.asked import Asked
from spec_rl.sources.formula.nodes import Columns, Node, evaluate
from spec_rl.sources.formula.scope import Scope
from spec_rl.sources.rules.building import answer, build_program
from spec_rl.sources.rules.explanation import undefined
from spec_rl.sources.rules.program import Program, compile_rules, is_rule_of_thumb
from spec_rl.sources.rules.start import first_states
from spec_rl.spec.sections import RulesSection

STAGE = "stage"


def reads_stage(section: RulesSection, scope: Scope, asked: Asked) -> bool:
    """A spec's own `stage` keeps its meaning."""
    if any(STAGE in names for names in (section.state, section.action, section.random, section.let, scope.parameters)):
        return False
    listed = [name for given in section.state.values() if isinstance(given, list) for name in given]
    questions = [*asked.formulas.values(), *filter(is_rule_of_thumb, asked.policies.values())]
    texts = [
        text
        for text in texts_in([section.model_dump(exclude={"state"}, serialize_as_any=True), questions])
        if text not in listed
    ]
    return any(re.search(rf"(?<![\w'\"]){STAGE}(?![\w'\"])", text) for text in texts)


def build_staged(
    section: RulesSection, scope: Scope, horizon: int, asked: Asked, faults: list[Diagnostic]
) -> tuple[Model, Policy | None]:
    clock = {"state": {STAGE: f"0..{horizon}", **section.state}, "next": {STAGE: f"{STAGE} + 1", **section.next}}
    section = section.model_copy(update=clock | {"start": _at_first(section.start)})
    program = compile_rules(section, scope, faults, asked)
    over = scope.compile(f"{STAGE} >= {horizon}", ("horizon",))
    if program.terminal is not None:
        over = scope.make("or", (over, program.terminal), None, "number", over.text, over.at)
    timed, made = replace(program, terminal=over, final_value=None), None
    if program.start and program.space.size <= limits.SEARCHED_STATES:
        with suppress(SpecError):  # the rules need only cover what the start reaches
            made = build_program(replace(timed, start=[]), section, scope, None, False)
    made = made or build_program(timed, section, scope, None, False)
    unrolled, first = made.model, first_states(program, scope)
    opening = (unrolled.states.variables[STAGE] == 0) & ~unrolled.terminal
    unrolled = replace(
        unrolled,
        start=first.over(made.rewards.built.states) if first else evenly(opening),
        default_start=first is None,
        final_value=_final_value(program, scope, unrolled, horizon),
    )
    answer(asked, made._replace(model=unrolled), None)
    model = _folded(unrolled, horizon)
    asked.built_policies = {name: _folded_policy(model, policy) for name, policy in asked.built_policies.items()}
    return model, made.policy and _folded_policy(model, made.policy)


def _at_first(start: Any) -> Any:
    return list(map(_at_first, start)) if isinstance(start, list) else start and {STAGE: 0.0, **start}


def _final_value(program: Program, scope: Scope, unrolled: Model, horizon: int) -> Floats | None:
    if program.final_value is None:
        return None
    states = np.flatnonzero(unrolled.states.variables[STAGE] == horizon)

    def columns() -> Columns:
        shown = unrolled.states.take(states).variables
        return {scope.variables[name]: scope.values(values.tolist()) for name, values in shown.items()}

    def on_each(node: Node) -> Floats:
        return np.broadcast_to(evaluate(node, columns()), len(states))

    if program.terminal is not None:
        states = states[~(np.abs(on_each(program.terminal)) > 0)]
    if len(states) and (fault := undefined(program, program.final_value, columns())):
        raise SpecError(fault)
    return total(on_each(program.final_value), states, len(unrolled.states)) if len(states) else None


def _folded(unrolled: Model, horizon: int) -> Model:
    """Each state once, with every action that it ever has, as that first is."""
    variables = dict(unrolled.states.variables)
    stage = variables.pop(STAGE)
    codes = (np.unique(column, return_inverse=True) for column in variables.values())
    group = group_rows(*((code, len(values)) for values, code in codes))[0]
    example, state = distinct(_firsts(group)[group], len(group))
    keys, pair = distinct(
        state[unrolled.pair_state] * np.int64(len(unrolled.actions)) + unrolled.pair_action,
        len(example) * len(unrolled.actions),
    )
    first_pair = offsets(np.bincount(keys // len(unrolled.actions), minlength=len(example)))
    doubts: dict[str, Any] = {
        name: np.full(len(keys), found.max())
        for name in ("reward_error", "misplaced")
        if (found := getattr(unrolled, name)) is not None
    }
    return replace(
        unrolled.with_pairs(_firsts(pair), first_pair),
        states=Names({name: column[example] for name, column in variables.items()}),
        start=total(unrolled.start, state, len(example)),
        goals=np.zeros(len(example), bool),
        final_value=None if unrolled.final_value is None else total(unrolled.final_value, state, len(example)),
        lazy_payouts=None,
        clips=(),
        staged=Staged(unrolled, horizon, stage, state, pair),
        **doubts,
    )


def _firsts(group: Ints) -> Ints:
    first = np.empty(group.max() + 1, np.int64)
    first[group[::-1]] = np.arange(len(group))[::-1]
    return first


def _folded_policy(model: Model, policy: Policy) -> Policy:
    assert model.staged is not None
    unrolled, horizon, stage, _, pair = model.staged
    return Policy.by_stage(model, horizon, stage[unrolled.pair_state], pair, policy.probability)
