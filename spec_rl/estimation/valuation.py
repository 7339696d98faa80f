"""What a policy earns on a counted model, and how each logged step moved that figure."""

from collections.abc import Iterable, Iterator
from copy import copy
from functools import cached_property
from typing import NamedTuple

import numpy as np

from spec_rl.estimation.estimates import Estimate, Units
from spec_rl.numerics.chain import Chain, follow
from spec_rl.numerics.counting import Counted
from spec_rl.numerics.intervals import Spread
from spec_rl.numerics.kernels import in_blocks
from spec_rl.problem import Average, Policy, Problem
from spec_rl.problem.arrays import Floats, Ints, per_run, ratio, spread, total

NEARLY_ONE = 1 - 1e-6
"""A long-run average is the total at this discount, times what the discount lacks of 1."""


class Exposure(NamedTuple):
    """How the value from some start depends on the steps. Each array is a discounted sum over time."""

    visits: Floats
    """To each state."""
    taken: Floats
    """Of each of the log's pairs."""
    ahead: Floats
    """For each transition: the visits to its pair, times the value of where it led."""
    expected: Floats
    """For each pair: its visits, times the reward and the value that were expected to follow."""


class Valuation:
    """The policy keeps to the actions that were tried, and the unknown stands at 0. `None` is the logged policy."""

    def __init__(self, counted: Counted, policy: Policy | None, problem: Problem) -> None:
        self.counted, self.log, self.is_logged = counted, counted.transitions.log, policy is None
        per_step = isinstance(problem.optimality, Average)
        self.discount, self.scale = (NEARLY_ONE, 1 - NEARLY_ONE) if per_step else (problem.discount, 1.0)
        self.horizon, self.reward, self.paid = problem.horizon, counted.model.reward, self.log.reward
        self.policy, self.untried = counted.tried(policy or counted.logged_policy())

    @cached_property
    def chain(self) -> Chain:
        return Chain.of(follow(self.counted.model, self.policy), self.discount)

    @cached_property
    def _stages(self) -> list[Floats]:
        """The values at each decision and after the last. With no horizon, the same values twice."""
        if self.horizon is None:
            return [self.chain.totals(self._mean(self.reward, 0))] * 2
        later = [np.zeros(len(self.untried))]
        for stage in reversed(range(self.horizon)):
            later.append(self._mean(self._q(later[-1]), stage))
        return later[::-1]

    @property
    def values(self) -> Floats:
        """NaN where the policy earns for ever."""
        return self._stages[0]

    @cached_property
    def q(self) -> Floats:
        return self._q(np.nan_to_num(self._stages[1]))

    def estimate(
        self,
        units: Units,
        origin: Ints | None = None,
        weight: Floats | float = 1.0,
        steps: Ints | slice = slice(None),
        fixed_origins: bool = False,
    ) -> Estimate:
        """The mean over episodes of `weight` times the value of their `origin`, by default simply of their first state.

        The influence is that of `steps`. If the model was not counted from those, its sum is the model's error, to
        first order. With `fixed_origins`, the luck of which origins the episodes had is left out of it.
        """
        from_start, origin = origin is None, self.log.first_state if origin is None else origin
        share, size = np.broadcast_to(weight * self.scale / len(origin), len(origin)), len(self.untried)
        exposure = self._exposure(self._from_start if from_start else self._presence(total(share, origin % size, size)))
        influence = units.totals(self._influence(exposure, steps), steps)
        worth = np.where(share > 0, share * self.values[origin], 0)
        influence[: len(origin)] += 0 if fixed_origins else worth - worth.mean()
        lost, doubt = (float((exposure.visits * part).sum()) for part in (self.untried == 1, self.untried))
        return Estimate(float(worth.sum()), influence, exposure.taken / self.log.pair_counts, lost, doubt)

    def of_duration(self) -> "Valuation":
        """The same policy with a reward of 1 for every step."""
        other = copy(self)
        other.__dict__ = {name: part for name, part in vars(self).items() if name not in ("_stages", "q", "surprises")}
        other.reward, other.paid = np.ones(len(self.reward)), np.broadcast_to(1.0, len(self.paid))
        return other

    @cached_property
    def surprises(self) -> Spread:
        return self.counted.surprises(np.nan_to_num(self._stages[1]), self.discount)

    def untried_share(self) -> float:
        """The share of the policy's discounted decisions that the log never tried."""
        if not self.untried.any():
            return 0.0
        visits = sum(self._from_start) * (~self.counted.model.terminal | self.counted.unknown)
        return float((visits * self.untried).sum() / visits.sum())

    def observed(self) -> float:
        """The part of the start value that comes before a cut, if the policy's episodes were cut as the log's were."""
        log, model = self.log, self.counted.model
        cuts = np.bincount(log.last_state[log.cut], minlength=len(self.untried))
        stays = 1 - ratio(cuts, cuts + np.append(log.visits, 0), 0)
        chain = self.chain._replace(weight=self.chain.weight * spread(stays, self.chain.first))
        return float((model.start * np.nan_to_num(chain.totals(stays * self._mean(self.reward, 0)))).sum())

    def _exposure(self, presence: Iterable[Floats]) -> Exposure:
        model, transitions, pairs = self.counted.model, self.counted.transitions, self.counted.pairs
        visits, ahead = np.zeros(len(self.untried)), np.zeros(len(transitions.pair))
        taken, expected, now = np.zeros((3, len(self.log.choices.pair_action)))
        for stage, present in enumerate(presence):
            values, later = map(np.nan_to_num, self._stages[stage : stage + 2])
            now[pairs] = present[model.pair_state] * self.policy.at(stage)
            # The logged policy was itself counted, so its choice of action is part of a step's luck.
            expected[pairs] += now[pairs] * (values[model.pair_state] if self.is_logged else self._q(later))
            ahead += now[transitions.pair] * self.discount * later[transitions.successor]
            visits, taken = visits + present, taken + now
        return Exposure(visits, taken, transitions.as_counted(ahead, with_errors=True), expected)

    def _influence(self, exposure: Exposure, steps: Ints | slice) -> Floats:
        """How far each of these steps moves the value, if they alone stand for their pairs."""
        transitions = self.counted.transitions
        kind, paid = transitions.of_step[steps], self.paid[steps]
        weight = None if transitions.weight is None else transitions.weight[steps]
        share = ratio(np.ones(1), transitions.per_pair(np.bincount(kind, weight, len(transitions.pair))), 0)
        slope = (share * exposure.taken)[transitions.pair]
        intercept = share[transitions.pair] * (exposure.ahead - exposure.expected[transitions.pair])
        influence = np.empty(len(kind))

        def fill(block: slice) -> None:
            own = kind[block].astype(np.intp)
            influence[block] = (slope[own] * paid[block] + intercept[own]) * (1 if weight is None else weight[block])

        in_blocks(fill, len(kind))
        return influence

    @cached_property
    def _from_start(self) -> list[Floats]:
        return list(self._presence(self.scale * self.counted.model.start))

    def _presence(self, start: Floats) -> Iterator[Floats]:
        """The discounted chance of each state at each decision or, with no horizon, its sum over all of them."""
        if self.horizon is None:  # a loop that never ends counts once
            yield self.chain.without(self.chain.trapped()).transposed().totals(start)
            return
        model = self.counted.model
        for stage in range(self.horizon):
            yield start
            leaving = spread(start[model.pair_state] * self.policy.at(stage), model.first_outcome)
            start = self.discount * total(leaving * model.probability, model.successor, len(start))

    def _mean(self, per_pair: Floats, stage: int) -> Floats:
        return per_run(np.add, self.policy.at(stage) * per_pair, self.counted.model.first_pair)

    def _q(self, later: Floats) -> Floats:
        model = self.counted.model
        q: Floats = self.reward + self.discount * Chain(model.first_outcome, model.successor, model.probability).ahead(
            later
        )
        return q
