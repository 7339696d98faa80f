"""What a log says about a policy that did not make it."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from spec_rl import Problem
from spec_rl.numerics import Batch, Floats, count, map_batches, per_run, spread, total
from spec_rl_offpolicy.counted import CountedPolicy

OFTEN = 30
"""After this many visits to a state, an action that was never taken there is not just bad luck."""


class Evidence:
    def __init__(self, problem: Problem, count_propensities: bool) -> None:
        assert problem.policy is not None
        self.log, self.discount, self.policy = problem.log, problem.discount, problem.policy
        self.counted = count(self.log)
        self.target = CountedPolicy(self.counted, self.policy, self.discount)
        self.logged = CountedPolicy(self.counted, self.counted.logged_policy(), self.discount)
        given = None if count_propensities else self.log.propensity
        self.propensity = self.logged.tried.probability[self.log.pair] if given is None else given
        self.ratio = self.policy.probability[self.log.pair] / self.propensity
        """How much likelier the policy was to take each step's action."""

    def per_step(self, function: Callable[[Batch], Floats]) -> Floats:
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
    def time(self) -> Floats:
        return self.per_step(Batch.time)

    def rewards(self, model: CountedPolicy) -> Floats:
        """Each step's reward. The last step of a cut episode also earns the counted value of where it was cut."""
        log, reward = self.log, self.log.reward.copy()
        cut = log.cut & (np.diff(log.first_step) > 0)
        reward[log.first_step[1:][cut] - 1] += self.discount * np.nan_to_num(model.values)[log.last_state[cut]]
        return reward

    def per_episode(self, returns: Floats, model: CountedPolicy) -> Floats:
        """The return from each episode's first step, or the counted value if it has none."""
        first = self.log.first_step
        stepless = np.nan_to_num(model.values)[self.log.last_state]
        return np.where(np.diff(first) > 0, np.append(returns, 0)[first[:-1]], stepless)

    def completion_influence(self, model: CountedPolicy, weight: Floats | float) -> Floats | float:
        """Each episode's effect on the start value through the counted values that complete cut episodes."""
        log = self.log
        if not log.cut.any():
            return 0.0
        share = log.cut * weight * self.discount ** np.diff(log.first_step) / len(log.last_state)
        return model.influence(log, total(share, np.maximum(log.last_state, 0), len(model.values)))

    def gaps(self) -> Floats:
        """Each state's share of the policy that the log never tried, where the logging policy never would have."""
        first, counts = self.counted.model.first_pair, self.counted.counts
        covered = per_run(np.add, total(self.propensity, self.log.pair, len(counts)) / counts, first)
        for_sure = (covered > 1 - 1e-6) | (per_run(np.add, counts, first) >= OFTEN) | self.counted.unknown
        share: Floats = self.target.untried * for_sure
        return share

    def of_episode(self, figure: Floats) -> Floats:
        """An episode's figure at each of its steps."""
        return spread(figure, self.log.first_step)
