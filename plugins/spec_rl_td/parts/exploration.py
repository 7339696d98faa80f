"""Ways to choose an action (Sutton and Barto, 2018, chapter 2). Each can also give the mean Q-value of its choice."""

import math
from typing import NamedTuple

from spec_rl.numerics import Floats, signed
from spec_rl_td.parts.rates import Constant, Tabulated
from spec_rl_td.parts.table import QTable


class EpsilonGreedy(NamedTuple):
    """With chance ε any action, and otherwise a best one."""

    epsilon: Constant | Tabulated

    def choose(self, table: QTable, state: int, random: float) -> int:
        return table.epsilon_greedy(state, self.epsilon.use(state), random)

    def expected(self, table: QTable, state: int) -> float:
        epsilon, best = self.epsilon.upcoming(state), table.max[state]
        mean: float = (1 - epsilon) * best + epsilon * table.mean(state)
        return mean


class Softmax(NamedTuple):
    """π(a | s) ∝ exp(Q(s, a) / τ)"""

    temperature: Constant | Tabulated
    relative: bool
    """Whether that is a share of the gap between a state's best and worst, so that it suits rewards of any size."""

    def choose(self, table: QTable, state: int, random: float) -> int:
        (top, tau), whole = self.scaled(table, state, self.temperature.use(state)), 0.0
        first, last = signed(table.first_pair[state]), signed(table.first_pair[state + 1])
        for pair in range(first, last):
            whole += _preference(table.q[pair] - top, tau)
        left = random * whole
        for pair in range(first, last):
            left -= _preference(table.q[pair] - top, tau)
            if left < 0:
                return pair
        return table.epsilon_greedy(state, 0.0, random)  # only rounding is left

    def expected(self, table: QTable, state: int) -> float:
        (top, tau), whole, weighted = self.scaled(table, state, self.temperature.upcoming(state)), 0.0, 0.0
        for pair in range(table.first_pair[state], table.first_pair[state + 1]):
            weight = _preference(table.q[pair] - top, tau)
            whole, weighted = whole + weight, weighted + weight * table.q[pair]
        return weighted / whole if whole else 0.0

    def scaled(self, table: QTable, state: int, temperature: float) -> tuple[float, float]:
        """The state's best Q-value, found afresh since another episode may just have moved it; and τ."""
        top, bottom = -math.inf, math.inf
        for pair in range(table.first_pair[state], table.first_pair[state + 1]):
            top, bottom = max(top, table.q[pair]), min(bottom, table.q[pair])
        return top, temperature * (top - bottom) if self.relative else temperature


def _preference(behind: float, tau: float) -> float:
    """At a temperature of 0, only the best count."""
    return 1.0 if behind >= 0 else math.exp(behind / tau) if tau > 0 else 0.0


class UpperConfidence(NamedTuple):
    """A = argmax_a [Q(s, a) + c √(ln N(s) / N(s, a))], with the untried actions first."""

    bonus: float
    tries: Floats
    """N(s, a). N(s) is their sum and the visit in hand."""

    def choose(self, table: QTable, state: int, random: float) -> int:
        pair = self.best(table, state, random)
        self.tries[pair] += 1
        return pair

    def expected(self, table: QTable, state: int) -> float:
        acts = table.first_pair[state + 1] > table.first_pair[state]
        value: float = table.q[self.best(table, state, 0.0)] if acts else 0.0
        return value

    def best(self, table: QTable, state: int, random: float) -> int:
        first, last, visits = signed(table.first_pair[state]), signed(table.first_pair[state + 1]), 1.0
        for pair in range(first, last):
            visits += self.tries[pair]
        log_visits, top, chosen, ties = math.log(visits), -math.inf, first, 0
        for pair in range(first, last):
            tries = self.tries[pair]
            bound = table.q[pair] + self.bonus * math.sqrt(log_visits / tries) if tries else math.inf
            if bound > top:
                top, chosen, ties = bound, pair, 1
            elif bound == top:  # each tie is as likely, and what is left of the random number serves the next
                ties += 1
                chosen, random = pair if random * ties < 1 else chosen, random * ties % 1
        return chosen


Explorer = EpsilonGreedy | Softmax | UpperConfidence
