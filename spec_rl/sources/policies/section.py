"""A policy in any of its forms, matched to the states and actions of a source."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from spec_rl import limits
from spec_rl.diagnostics import (
    Diagnostic,
    Place,
    SpecError,
    error,
    listing,
    quoted,
    stop_on_errors,
    suggestion,
    warning,
)
from spec_rl.numerics import Graph
from spec_rl.problem import Choices, Log, Model, Policy
from spec_rl.problem.arrays import Flags, Ints, ratio, spread, total
from spec_rl.problem.probabilities import SUM_TOLERANCE
from spec_rl.sources.faults import report_rows, twin_hint
from spec_rl.sources.formula.scope import Scope
from spec_rl.sources.policies.columns import find_saved
from spec_rl.sources.policies.rows import KEY, PolicyRows, policy_rows
from spec_rl.spec.files import local_file


def build_policy(
    given: Any,
    source: Model | Log,
    horizon: int | None,
    scope: Scope,
    folder: Path,
    faults: list[Diagnostic],
    only_if_reached: bool = False,
) -> Policy:
    """With `only_if_reached`, it may leave out a model's states that it never leads to."""
    if isinstance(source, Log) and source.action is None:
        message = 'A `policy` needs a log with actions. Name their column, as in `columns = { action = "..." }`.'
        raise SpecError(error("missing-column", message, KEY))
    if given == "uniform":
        return Policy.uniform(source if isinstance(source, Model) else source.choices)
    if isinstance(given, PolicyRows):
        decisions = given
    elif isinstance(given, dict):
        shares = {
            state: decision if isinstance(decision, dict) else {decision: 1.0} for state, decision in given.items()
        }
        rows = [
            (state, action, scope.number(share, (*KEY, state, action), faults))
            for state in shares
            for action, share in shares[state].items()
        ]
        decisions = policy_rows(
            rows,
            lambda row, _: (
                (*KEY, rows[row][0], rows[row][1]) if isinstance(given[rows[row][0]], dict) else (*KEY, rows[row][0])
            ),
        )
    elif given.lower().endswith(".json"):
        decisions = _saved(local_file(given, folder, KEY, limits.TABLE_BYTES))
    else:
        from spec_rl.sources.policies.table import read_policy_table

        decisions = read_policy_table(given, source, folder, faults)
    stop_on_errors(faults)
    return _resolved(decisions, source, horizon, only_if_reached, faults)


def _saved(path: Path) -> PolicyRows:
    """The policy of a result that `solve` wrote as JSON."""
    try:
        saved = json.loads(path.read_bytes())
        (result,) = saved.get("results", [saved])
        stages: list[Mapping[str, Any]] = result.get("stages") or [result]
        decided = [
            (number, (state, str(action), float(share)))
            for number, stage in enumerate(stages)
            for state, usual in stage["policy"].items()
            if usual is not None
            for action, share in (stage.get("mix") or {}).get(state, {usual: 1}).items()
        ]
    except (ValueError, LookupError, AttributeError, TypeError, RecursionError):
        message = "This is not one saved result with a policy. Save it with `spec-rl solve -a NAME --output FILE.json`."
        raise SpecError(error("invalid-policy", message, Place(str(path)))) from None
    decisions = policy_rows([row for _, row in decided], lambda *_: Place(str(path)))
    return (
        decisions._replace(stage=np.array([stage for stage, _ in decided], int)) if result.get("stages") else decisions
    )


def _resolved(
    rows: PolicyRows, source: Model | Log, horizon: int | None, only_if_reached: bool, faults: list[Diagnostic]
) -> Policy:
    choices = source if isinstance(source, Model) else source.choices
    size, stages = len(choices.states), 1 if rows.stage is None else int(rows.stage.max(initial=0)) + 1
    if rows.stage is not None and stages != horizon:
        message = (
            f"This policy is for a horizon of {stages:,} decisions. Set `horizon = {stages}`, or keep one stage's rows."
        )
        raise SpecError(error("invalid-policy", message, KEY))
    state = find_saved(choices.states, rows.states)[rows.state]
    action = find_saved(choices.actions, rows.actions)[rows.action]
    pair = choices.find_pairs(state, action)
    used = (state >= 0) & ~source.terminal[state]
    _check_names(
        rows, choices, state, action, used & (pair < 0) & (rows.probability != 0), isinstance(source, Log), faults
    )

    cell = state.astype(np.int64) + (0 if rows.stage is None else rows.stage * size)
    sums = total(rows.probability[used], cell[used], stages * size)

    def wrong_sum(row: int) -> Diagnostic:
        name = rows.states[rows.state[row]]
        message = (
            f"The policy's probabilities in {quoted(name)} must be from 0 to 1 and sum to 1;"
            f" they sum to {sums[cell[row]]:.10g}.{twin_hint(name, rows.states)}"
        )
        if sums[cell[row]] >= 2:
            message += " If the file holds several results, keep one."
        return error("probability-sum", message, rows.place(row, "probability"))

    wrong = (rows.probability < 0) | (np.abs(sums[cell] - 1) > SUM_TOLERANCE)
    report_rows(faults, used & wrong, wrong_sum, once_per=state)
    counts = np.diff(choices.first_pair)
    silent = sums.reshape(stages, size) == 0
    taken = used & (pair >= 0)
    missing = (silent & ~_excused(source, rows.stage is not None, stages)).any(axis=0) & (counts > 1)
    if missing.any() and only_if_reached and isinstance(source, Model) and not source.staged:
        allowed = total(rows.probability[taken], pair[taken], len(source.reward)) + spread(
            counts == 1, source.first_pair
        )
        missing &= Graph.of(source, allowed > 0).distances(source.start > 0) >= 0
    if missing.any():
        message = (
            f"The policy does not say what to do in {listing(choices.states.take(missing))}. Add an action for each."
            + " A formula goes in `rules.policy` or [policies]."
            * bool(choices.actions.variables and isinstance(source, Model))
        )
        faults.append(error("invalid-policy", message, KEY))
    stop_on_errors(faults)

    unlisted = silent & (counts == 1)
    if rows.stage is not None:
        when, where = np.nonzero(unlisted)
        weight = np.append(rows.probability[taken], np.ones(len(when)))
        listed = np.append(rows.stage[taken], when), np.append(pair[taken], choices.first_pair[where])
        return Policy.by_stage(choices, stages, *listed, weight)
    probability = total(ratio(rows.probability[taken], sums[state[taken]], 0), pair[taken], len(choices.pair_action))
    return Policy(probability + spread(unlisted[0], choices.first_pair))


def _excused(source: Model | Log, by_stage: bool, stages: int) -> Flags:
    """Where no decision can be asked for."""
    if isinstance(source, Model) and source.staged and by_stage:
        return ~source.staged.by_stage(~source.staged.model.terminal, False)
    return source.gaps.unknown(stages) if isinstance(source, Model) and source.gaps else np.zeros(1, bool)


def _check_names(
    rows: PolicyRows,
    choices: Choices,
    state: Ints,
    action: Ints,
    unavailable: Flags,
    is_log: bool,
    faults: list[Diagnostic],
) -> None:
    """A log may simply never have shown a state or an action, so there an unknown one is only a warning."""
    report = warning if is_log else error

    def unknown_state(row: int) -> Diagnostic:
        name = rows.states[rows.state[row]]
        hint = suggestion(name, choices.states) or " Correct the name, or remove it."
        return report(
            "unknown-state",
            f"The policy names {quoted(name)}, which is not a state here.{hint}",
            rows.place(row, "state"),
        )

    def unknown_action(row: int) -> Diagnostic:
        name, offered = (
            rows.actions[rows.action[row]],
            [choices.action_of(pair) for pair in choices.pairs_of(state[row])],
        )
        where = "anywhere in the log" if is_log else f"in {quoted(choices.states[state[row]])}"
        hint = suggestion(name, offered) or f" Choose from {listing(offered)}."
        return report("unknown-action", f"There is no action {quoted(name)} {where}.{hint}", rows.place(row, "action"))

    report_rows(faults, state < 0, unknown_state, once_per=rows.state)
    report_rows(
        faults,
        unavailable & (action < 0) if is_log else unavailable,
        unknown_action,
        once_per=rows.action if is_log else None,
    )
