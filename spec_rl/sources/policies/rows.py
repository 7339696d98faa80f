"""A policy as rows, whichever way they were written."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from spec_rl.diagnostics import SpecError, Where, error
from spec_rl.problem import Choices, Names, Policy
from spec_rl.problem.arrays import Floats, Ints

KEY = ("policy",)


class PolicyRows(NamedTuple):
    """Each of `state` and `action` is a code into the names beside it."""

    states: Names
    state: Ints
    actions: Names
    action: Ints
    probability: Floats
    place: Callable[[int, str], Where]
    stage: Ints | None = None
    """Under a horizon, the decision that each row is for, counted from 0."""


def policy_rows(rows: list[tuple[str, str, float]], place: Callable[[int, str], Where]) -> PolicyRows:
    states, actions = Names.unique(row[0] for row in rows), Names.unique(row[1] for row in rows)
    state, action = states.find_all(row[0] for row in rows), actions.find_all(row[1] for row in rows)
    return PolicyRows(states, state, actions, action, np.array([row[2] for row in rows], float), place)


def rows_of_policy(policy: Policy | None, choices: Choices) -> PolicyRows:
    """A result's, to be matched by name like any other, so that it may come from another problem."""
    if policy is None:
        raise SpecError(error("invalid-policy", "This result has no policy. Give an optimiser's.", KEY))
    stage, pair, probability = policy.listed()
    state, action = choices.pair_state[pair], choices.pair_action[pair]
    rows = PolicyRows(choices.states, state, choices.actions, action, probability, lambda *_: KEY)
    return rows if policy.stages is None else rows._replace(stage=stage)
