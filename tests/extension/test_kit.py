"""The conformance kit must catch plugins that are broken on purpose."""

from dataclasses import replace

import numpy as np
import pytest

import spec_rl
from spec_rl.testing import checks_for
from spec_rl_montecarlo import FirstVisitMC
from spec_rl_planning import Optimal
from spec_rl_td import QLearning


class PlainMonteCarlo(spec_rl.Sampler):
    name = "plain"
    supports = spec_rl.Supports(task="evaluate", reads="log", undiscounted=True)
    last_visit: bool = False

    def solve(self, problem):
        log, returns = problem.log, [[] for _ in problem.log.states]
        for low, high in zip(log.first_step, log.first_step[1:]):
            total, found = 0.0, {}
            for step in range(high - 1, low - 1, -1):
                total = log.reward[step] + problem.discount * total
                if not (self.last_visit and log.state[step] in found):
                    found[log.state[step]] = total
            for state, value in found.items():
                returns[state].append(value)
        return spec_rl.Result(np.where(log.terminal, 0, [np.mean(found or np.nan) for found in returns]))


class IgnoredDiscount(Optimal):
    def solve(self, problem):
        return super().solve(replace(problem, discount=0.9) if problem.discount < 1 else problem)


class IgnoredSeed(QLearning):
    def solve(self, problem):
        return QLearning(episodes=500).solve(problem)


class NoSeed(QLearning):
    def solve(self, problem):
        return QLearning(episodes=500, seed=int(np.random.default_rng().integers(2**60))).solve(problem)


class FalseBound(Optimal):
    def solve(self, problem):
        result = super().solve(problem)
        return replace(result, values=result.values * (1 + 1e-8))


class EarningTerminal(Optimal):
    def solve(self, problem):
        model = problem.model
        arrives = np.add.reduceat(model.probability * model.terminal[model.successor], model.first_outcome[:-1])
        return super().solve(replace(problem, source=model.with_reward(model.reward + problem.discount * arrives)))


class Scribbler(Optimal):
    def solve(self, problem):
        problem.model.reward.flags.writeable = True
        problem.model.reward[0] += 1
        return super().solve(problem)


class ZeroForUnknown(FirstVisitMC):
    def solve(self, problem):
        result = super().solve(problem)
        return replace(result, values=np.nan_to_num(result.values))


class ShiftedIntervals(FirstVisitMC):
    def solve(self, problem):
        result = super().solve(problem)
        return replace(result, intervals=result.intervals + 1000)


class NarrowIntervals(FirstVisitMC):
    def solve(self, problem):
        result = super().solve(problem)
        return replace(result, intervals=result.values[:, None] + (result.intervals - result.values[:, None]) / 20)


class NoFinalValue(Optimal):
    def solve(self, problem):
        return super().solve(replace(problem, source=replace(problem.model, final_value=None)))


class ReversedStages(Optimal):
    def solve(self, problem):
        result = super().solve(problem)
        return replace(result, stages=result.stages and result.stages._replace(values=result.stages.values[::-1]))


class WrongQ(Optimal):
    def solve(self, problem):
        result = super().solve(problem)
        return replace(result, q=np.where(np.isin(np.arange(len(result.q)), result.choice), result.q, result.q - 0.01))


@pytest.mark.parametrize(
    ("algorithm", "check"),
    [
        (PlainMonteCarlo(last_visit=True, episodes=5000), "right_on_known_problems"),
        (IgnoredDiscount, "right_on_known_problems"),
        (IgnoredDiscount, "right_on_generated_problems"),
        (IgnoredSeed, "reproducible_by_seed"),
        (NoSeed, "reproducible_by_seed"),
        (FalseBound, "error_bound_holds"),
        (EarningTerminal, "terminal_states_earn_nothing"),
        (ShiftedIntervals, "intervals_hold"),
        (NarrowIntervals, "intervals_hold"),
        (WrongQ, "right_on_known_problems"),
        (NoFinalValue, "right_on_known_problems"),
        (ReversedStages, "right_on_known_problems"),
        (Scribbler, "leaves_the_problem_unchanged"),
        (ZeroForUnknown, "unknown_stays_unknown"),
    ],
)
def test_a_broken_plugin_fails(algorithm, check):
    with pytest.raises(AssertionError):
        checks_for(algorithm)[check]()


def test_the_same_monte_carlo_passes_once_it_takes_first_visits():
    for check in checks_for(PlainMonteCarlo(episodes=10_000)).values():
        check()
    assert spec_rl.solve({"discount": 1, "log": {"episodes": ["X+5 -> X+2"]}}, PlainMonteCarlo()).values == [7]


def test_a_noisy_learner_is_told_of_the_tolerance():
    with pytest.raises(AssertionError, match="tolerance="):
        checks_for(QLearning(episodes=3))["right_on_known_problems"]()
