"""Monte Carlo: values as mean returns."""

import math
from typing import ClassVar

from spec_rl import Algorithm, Confidence, Controller, Problem, Result, Sampler, Supports, hookimpl
from spec_rl.numerics import Plan, Rule, Step, Table, move_toward
from spec_rl_montecarlo.evaluation import evaluate


class FirstVisitMC(Sampler):
    """Mean return after a state's first visit in each episode."""

    name = "first-visit-mc"
    supports = Supports(task="evaluate", reads="log", undiscounted=True, cut_episodes=True)
    every_visit: ClassVar[bool] = False

    confidence: Confidence = 0.95

    def solve(self, problem: Problem) -> Result:
        return evaluate(problem, self.every_visit, self.confidence)


class EveryVisitMC(FirstVisitMC):
    """Mean return after every visit to a state."""

    name = "every-visit-mc"
    every_visit = True


def whole_return(table: Table, plan: Plan, step: Step) -> float:
    """The rewards to the episode's end. Only a cut episode borrows the rest from the table."""
    outlook = step.later
    if math.isnan(outlook):
        outlook = table.held[step.next_pair] if step.next_pair >= 0 else table.value[step.successor]
    return move_toward(table, plan, step, outlook, False, 0)


class MCControl(Controller):
    """Learns the Q-values of its own exploring policy from whole returns, at every visit."""

    name = "mc-control"
    rule = Rule(whole_return, "return({next})", on_policy=True, looks_ahead=True, waits=True)


@hookimpl
def spec_rl_algorithms() -> list[type[Algorithm]]:
    return [FirstVisitMC, EveryVisitMC, MCControl]
