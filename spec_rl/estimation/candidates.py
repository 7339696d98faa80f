"""Policies to recommend from a counted model, from the one that stays closest to the log to the boldest."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from spec_rl.diagnostics import error
from spec_rl.estimation.counted import Solver
from spec_rl.exact import NoFiniteAnswerError
from spec_rl.numerics import Bellman, Counted, Graph, end_components, route
from spec_rl.problem import Policy, Problem, Result, Undiscounted
from spec_rl.problem.arrays import Flags, Floats, Ints, per_run, spread

ENOUGH_TRIALS = 10
FEWEST_TRIALS = 3
WOULD_HAVE_ENDED = 50
CLEAR_LEAD = 3
"""In standard errors."""


class Choice(NamedTuple):
    """A planner's answer on some of a counted model's pairs."""

    result: Result
    eligible: Flags
    policy: Policy
    choice: Ints


@dataclass(frozen=True)
class Candidates:
    """Each method chooses on one counted model, where a state with no data has its worst value."""

    problem: Problem
    solver: Solver
    cautious: bool

    def usual(self, counted: Counted) -> Choice:
        """Each state's commonest action."""
        return self._best(counted, counted.counts == _most(counted))

    def careful(self, counted: Counted) -> Choice:
        """An action must be well tried or clearly better, and pays for being less certain than its state's others."""
        first, eligible = counted.model.first_pair, _tried(counted, ENOUGH_TRIALS)
        values = self._best(counted, eligible, trace=False).result.values
        q = Bellman(counted.model.with_reward(self._reward(counted)), self.problem.discount)(values).q
        doubt = counted.surprises(values, self.problem.discount).errors[counted.pairs]
        to_beat = spread(per_run(np.maximum, np.where(eligible, q + doubt, -np.inf), first), first)
        eligible |= (counted.counts >= FEWEST_TRIALS) & (q - CLEAR_LEAD * doubt > to_beat)
        # Only the excess counts, or a long path of rare states with nothing to choose would add up to a veto.
        least = spread(per_run(np.minimum, np.where(eligible, doubt, np.inf), first), first)
        return self._best(counted, eligible, np.maximum(doubt - least, 0))

    def bold(self, counted: Counted) -> Choice:
        """The optimum among the actions that were tried more than once."""
        return self._best(counted, _tried(counted, 2))

    def optimum(self, counted: Counted) -> Choice:
        return self._best(counted, counted.counts > 0)

    def known_optimum(self, counted: Counted) -> Choice:
        """The optimum that keeps clear of the unknown where it can."""
        return self._best(counted, counted.avoiding_the_unknown(self.problem.discount))

    def _reward(self, counted: Counted) -> Floats:
        discount = self.problem.discount
        reward: Floats = counted.model.reward + counted.floor(discount) * counted.chance_of(counted.unknown, discount)
        return reward

    def _best(self, counted: Counted, eligible: Flags, penalty: Floats | float = 0.0, trace: bool = True) -> Choice:
        problem, model = self.problem, counted.model
        if not isinstance(problem.optimality, Undiscounted):
            return self._solved(counted, eligible, penalty, trace)
        # Caution must not close the only way to an ending.
        eligible = eligible | spread(~Graph.of(model, eligible).reaches(model.terminal), model.first_pair)
        try:
            return self._solved(counted, eligible, penalty, trace)
        except NoFiniteAnswerError:
            if not self.cautious:
                raise
        # A loop of rare pairs may gain for ever only because none of them happened to end an episode.
        way_out, looping = route(model, model.terminal, eligible), end_components(model, eligible)[1]
        eligible = eligible & ~(looping & (counted.counts < WOULD_HAVE_ENDED))
        eligible[way_out[way_out >= 0]] = True
        eligible |= spread(way_out < 0, model.first_pair)
        return self._solved(counted, eligible, penalty, trace)

    def _solved(self, counted: Counted, eligible: Flags, penalty: Floats | float, trace: bool) -> Choice:
        source = counted.model.with_reward(self._reward(counted) - penalty).select(eligible)
        asked = replace(self.problem, source=source, policy=None, trace=self.problem.trace and trace)
        result, pairs = self.solver(asked), np.append(np.flatnonzero(eligible), -1)
        assert result.choice is not None
        if lost := [one for one in result.diagnostics if one.code == "no-finite-value"]:
            raise NoFiniteAnswerError(error("no-finite-answer", lost[0].message, ("discount",)))
        choice, stages = pairs[result.choice], result.stages and result.stages.choice
        policy = Policy.choosing(counted.model, choice, None if stages is None else pairs[stages])
        return Choice(result, eligible, policy, choice)


def _most(counted: Counted) -> Ints:
    return spread(per_run(np.maximum, counted.counts, counted.model.first_pair), counted.model.first_pair)


def _tried(counted: Counted, times: int) -> Flags:
    """The pairs that were seen this often, in proportion to a part of the log, or half as often as the commonest."""
    share = counted.counts.sum() / len(counted.transitions.log.state)
    tried: Flags = counted.counts >= np.minimum(times * share, _most(counted) / 2)
    return tried
