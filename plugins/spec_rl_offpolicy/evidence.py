"""What a log says about a policy that did not make it."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from spec_rl import Problem
from spec_rl.estimation import Estimate, Units, Valuation
from spec_rl.numerics import Array, Batch, Floats, Ints, count, map_batches, per_run, ratio, spread, total

OFTEN = 30
"""After this many visits to a state, an action that was never taken there is not just bad luck."""


class Evidence:
    def __init__(self, problem: Problem, count_propensities: bool) -> None:
        assert problem.policy is not None
        self.problem, self.log, self.discount, self.policy = problem, problem.log, problem.discount, problem.policy
        as_logged = count(self.log)
        self.counted = as_logged if count_propensities else count(self.log, unconfounded=True)
        self.target, self.logged = Valuation(self.counted, self.policy, problem), Valuation(as_logged, None, problem)
        given = None if count_propensities else self.log.propensity
        self.propensity = self.logged.policy.probability[self.log.pair] if given is None else given
        self.ratio = self.policy.probability[self.log.pair] / self.propensity
        """How much likelier the policy was to take each step's action."""

    def per_step(self, function: Callable[[Batch], Array]) -> Array:
        return np.concatenate(map_batches(self.log, function))

    @cached_property
    def weight(self) -> Floats:
        """The product of the ratios so far in each step's episode."""

        def product(batch: Batch) -> Floats:
            ratio = self.ratio[batch.steps]
            return batch.accumulate_forward(ratio * (batch.time() == 0), ratio)

        return self.per_step(product)

    @cached_property
    def final_weight(self) -> Floats:
        first = self.log.first_step
        return np.where(np.diff(first) > 0, self.weight[first[1:] - 1], 1.0)

    @cached_property
    def time(self) -> Ints:
        return self.per_step(Batch.time)

    def rewards(self, model: Valuation) -> Floats:
        """Each step's reward. The last step of a cut episode also earns the counted value of where it was cut."""
        log, transitions, reward = self.log, model.counted.transitions, self.log.reward.copy()
        last = log.first_step[1:][log.cut & (np.diff(log.first_step) > 0)] - 1
        ahead = transitions.as_counted(np.nan_to_num(model.values)[transitions.successor])
        reward[last] += self.discount * ahead[transitions.of_step[last]]
        return reward

    def per_episode(self, returns: Floats, model: Valuation) -> Floats:
        """The return from each episode's first step, or the counted value if it has none."""
        first = self.log.first_step
        stepless = np.nan_to_num(model.values)[self.log.last_state]
        return np.where(np.diff(first) > 0, np.append(returns, 0)[first[:-1]], stepless)

    def estimate(
        self, value: float, influence: Floats, model: Valuation, weight: Floats | float, final_weight: Floats | float
    ) -> Estimate:
        """A mean of weighted returns, with the error of the counted values that complete the cut ones."""
        log = self.log
        part = weight * self.discount**self.time / len(log.last_state)
        pairs = len(log.pair_counts)
        leverage = ratio(total(part**2, log.pair, pairs), total(part, log.pair, pairs), 0)
        if not log.cut.any():
            return Estimate(value, influence, leverage)
        rest = log.cut * final_weight * self.discount ** np.diff(log.first_step)
        completion = model.estimate(Units.episodes(log), log.last_state, rest, fixed_origins=True)
        return Estimate(value, influence + np.nan_to_num(completion.influence), leverage + completion.leverage)

    def gaps(self) -> Floats:
        """Each state's share of the policy that the log never tried, beyond what the logging policy left to chance."""
        first, counts = self.counted.model.first_pair, self.counted.counts
        unlucky = np.maximum(1 - per_run(np.add, total(self.propensity, self.log.pair, len(counts)) / counts, first), 0)
        for_sure = (unlucky < 1e-6) | (per_run(np.add, counts, first) >= OFTEN)
        beyond = np.maximum(self.target.untried - unlucky - 1e-9, 0)
        return np.where(self.counted.unknown, 1, self.target.untried * for_sure * (beyond > 0))

    def of_episode(self, figure: Array) -> Array:
        """An episode's figure at each of its steps."""
        return spread(figure, self.log.first_step)
