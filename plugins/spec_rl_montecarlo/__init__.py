"""Monte Carlo: values as mean returns."""

from typing import ClassVar

from spec_rl import Algorithm, Confidence, Problem, Result, Sampler, Supports, hookimpl


class FirstVisitMC(Sampler):
    """Mean return after a state's first visit in each episode."""

    name = "first-visit-mc"
    supports = Supports(task="evaluate", reads="log", undiscounted=True, horizon=True, cut_episodes=True)
    every_visit: ClassVar[bool] = False

    confidence: Confidence = 0.95

    def solve(self, problem: Problem) -> Result:
        from spec_rl_montecarlo.evaluation import evaluate  # here, since every run loads every plugin

        return evaluate(problem, self.every_visit, self.confidence)


class EveryVisitMC(FirstVisitMC):
    """Mean return after every visit to a state."""

    name = "every-visit-mc"
    every_visit = True


@hookimpl
def spec_rl_algorithms() -> list[type[Algorithm]]:
    return [FirstVisitMC, EveryVisitMC]
