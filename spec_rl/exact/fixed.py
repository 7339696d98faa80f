"""A model under one policy, in which any quantity can be added up as the reward is."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from spec_rl.exact.evaluation import chain_of
from spec_rl.exact.failures import NoFiniteAnswerError
from spec_rl.exact.planning import evaluate, optimize
from spec_rl.exact.staged import unrolled_policy
from spec_rl.numerics import Flags, Floats, Graph, Ints, Rows, follow, offsets, spread
from spec_rl.problem import Model, Outcomes, Policy, Problem
from spec_rl.problem.questions import Quantity


class Totals(NamedTuple):
    """Under the average criterion these are gains. NaN stands where there is no finite one."""

    start: float
    error: float
    """Proven, for `start`."""
    by_state: Floats
    """A row for each decision or, with no horizon, one row."""
    values: Floats
    """The same; but under the average criterion, the relative values."""
    bound: float = math.nan
    """Proven, for all of `by_state`."""


class FixedPolicy:
    def __init__(self, problem: Problem, policy: Policy | None) -> None:
        """A state with one action needs no policy."""
        self.problem, self.policy = problem, _completed(problem.model, policy)

    @cached_property
    def unrolled(self) -> Policy:
        """The policy, on the unrolled model."""
        return unrolled_policy(self.problem.model, self.policy) if self.problem.model.staged else self.policy

    @cached_property
    def pairs(self) -> Ints:
        """Those that are taken."""
        return np.flatnonzero(self.unrolled.taken).astype(np.int32)

    @cached_property
    def narrowed(self) -> tuple[Model, Policy]:
        """The unrolled model with only the pairs that are taken, and the policy on that."""
        model, outcomes = self.problem.model.unrolled, None
        if len(self.pairs) == len(model.reward):
            return model, self.unrolled
        if model.outcomes.row is None:  # a compiled copy
            first, successor, probability = chain_of(Rows.of(model), self.pairs)
            outcomes = Outcomes(first.view(np.int32), successor.view(np.int32), probability)
        first_pair = offsets(np.bincount(model.pair_state[self.pairs], minlength=len(model.states)))
        return model.with_pairs(self.pairs, first_pair, outcomes), self.unrolled.only(self.pairs)

    @cached_property
    def unknown(self) -> Flags:
        """By decision and state: from where it may have to act with nothing to go by."""
        whole, horizon = self.problem.model, self.problem.horizon
        unknown = np.zeros((1, len(whole.states)), bool) if whole.gaps is None else whole.gaps.unknown(horizon or 1)
        silent = self.narrowed[0].terminal & ~whole.unrolled.terminal
        if not silent.any() or self.unrolled.stages is not None:
            return unknown
        distance = Graph.of(self.narrowed[0]).reversed().distances(silent)
        if whole.staged:
            return whole.staged.by_stage(distance >= 0, False)
        left = np.arange(horizon, 0, -1)[:, None] if horizon else np.full((1, 1), np.inf)
        steps = distance // (1 if self.narrowed[0].outcomes.row is None else 2)  # a shared row is a node too
        either: Flags = unknown | ((distance >= 0) & (steps < left))
        return either

    def totals(self, quantity: Quantity | None = None, discount: float | None = None) -> Totals:
        """Of the reward, by default. A `discount` of its own asks for a total under any criterion."""
        model, policy = (self.problem.model, self.policy) if self.problem.model.staged else self.narrowed
        if quantity is not None:
            model = (quantity if model.staged else quantity.of_pairs(self.pairs)).paid_by(model)
        own: dict[str, Any] = {} if discount is None else {"discount": discount, "criterion": "total"}
        try:
            if self.problem.horizon is None:
                result = optimize(replace(self.problem, source=follow(model, policy), policy=None, trace=False, **own))
            else:
                result = evaluate(replace(self.problem, source=model, policy=policy, trace=False, **own))
        except NoFiniteAnswerError:
            nothing = np.full((1, len(model.states)), np.nan)
            return Totals(math.nan, math.nan, nothing, nothing)
        values = np.where(self.unknown, np.nan, result.stages.values if result.stages else result.values)
        by_state = values
        if result.gain is not None:
            by_state = np.where(self.unknown, np.nan, result.gain if result.gains is None else result.gains)
        starts = slice(None) if model.start.all() else np.flatnonzero(model.start)
        errors = result.error_bound or 0 if result.error_bounds is None else result.error_bounds[starts]
        start, error = (float((model.start[starts] * one).sum()) for one in (by_state[0, starts], errors))
        return Totals(start, error, by_state, values, result.error_bound or 0)


def _completed(model: Model, policy: Policy | None) -> Policy:
    if policy is None:
        return Policy.uniform(model)
    forced = np.diff(model.first_pair) == 1
    if not forced.any():
        return policy
    probability = np.maximum(policy.probability, spread(forced, model.first_pair))
    stages = None if policy.stages is None else np.where(forced, model.first_pair[:-1], policy.stages)
    return Policy(probability, stages, policy.mix)
