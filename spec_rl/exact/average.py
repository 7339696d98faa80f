"""Long-run reward per step."""

from contextlib import suppress
from functools import cached_property

import numpy as np

from spec_rl.exact.advantages import Block, advantage_of, advantages
from spec_rl.exact.collapse import Collapsed
from spec_rl.exact.componentwise import Hint, solve_componentwise
from spec_rl.exact.discounted import DiscountedSolver
from spec_rl.exact.evaluation import Evaluator
from spec_rl.exact.long_run import LongRun
from spec_rl.exact.methods import improved
from spec_rl.exact.precise import solve_precisely
from spec_rl.exact.record import Record
from spec_rl.exact.solver import Solver
from spec_rl.exact.tolerance import SMALL_STATES, Answer, Tolerance
from spec_rl.numerics import (
    MACHINE_EPSILON,
    Backup,
    Floats,
    Ints,
    Kernel,
    Rows,
    end_components,
    greedy,
    in_parallel,
    magnitude,
    per_run,
    spread,
)
from spec_rl.numerics.afterstates import with_afterstates
from spec_rl.numerics.elimination import TooWideError
from spec_rl.problem import Model, Policy
from spec_rl.problem.arrays import chosen

WINDOW, PACE = 6, 0.97
NOISE = 16 * MACHINE_EPSILON


class AverageSolver(Solver):
    """For any values `h`, the best gain from every state lies between the least and the greatest of `Th - h`.

    From `Th <= h + c` follows `T^n h <= h + n c`, since `T` is monotone and carries a constant along; and `T^n h / n`
    tends to the gain. The lower end is alike (Odoni, 1969). The same holds within each end component alone.
    """

    def __init__(self, model: Model, discount: float, tolerance: Tolerance, record: Record) -> None:
        super().__init__(model, discount, tolerance, record)
        self._evaluator, self._popularity = Evaluator(), per_run(np.maximum, model.reward, model.first_pair)
        self._latest: LongRun | None = None
        self._reward, self._gain = model.reward, np.empty(0)
        """What `improve` works with, and the gains that it last found."""

    def fastest(self) -> Answer:
        """Value iteration, for as long as it keeps a good pace; then policy iteration."""
        size = len(self.model.states)
        if size <= SMALL_STATES:
            return self.certify(*improved(self, self.first_policy()))
        values, spans = np.zeros(size), [np.inf] * WINDOW
        while len(spans) == WINDOW or spans[-1] < spans[-1 - WINDOW] * PACE**WINDOW:
            backup = self.bellman(values)
            self.record.add("backup")
            spans.append(backup.high - backup.low)
            if self.shortfall(backup) <= 1 and self.tolerance.met(answer := self.certify(values)):
                return answer
            values = self.next_values(values, backup)
        if self.bellman.shared:
            return self._by_afterstates()
        with suppress(TooWideError):
            self._evaluator.only_narrow = self.model.has_choices
            if not self.model.has_choices or len(self._long_run(backup.choice).anchors) == 1:
                return self.certify(*improved(self, backup.choice))
        # A nearly undiscounted policy saves dear rounds. The best of several classes would spread one step in each.
        loose = Tolerance(magnitude(self.model.reward) or 1)
        patient = DiscountedSolver(self.model, 1 - 0.01 / size, loose, self.record).fastest()
        self._evaluator.only_narrow, self._popularity, self._reward = False, patient.values, self.model.reward
        return self.certify(*improved(self, patient.choice))

    def _by_afterstates(self) -> Answer:
        """There every step takes two, so gains are halved."""
        states, pairs = slice(len(self.model.states)), slice(len(self.model.reward))
        tolerance = self.tolerance._replace(absolute=self.tolerance.absolute and self.tolerance.absolute / 2)
        half = AverageSolver(with_afterstates(self.model), 1, tolerance, self.record).fastest()
        assert half.gains is not None
        eligible = None if half.eligible is None else half.eligible[pairs]
        return Answer(
            half.values[states],
            half.q[pairs],
            half.choice[states],
            2 * half.bound,
            gains=2 * half.gains[states],
            eligible=eligible,
        )

    def improve(self, choice: Ints) -> tuple[Floats, Ints]:
        """Howard's rule for several chains: head for a higher gain first, and only then for a higher value."""
        gain, values = self._long_run(choice).gain_and_bias(chosen(self._reward, choice))
        reward, self._gain = self._reward, gain
        if np.ptp(gain):
            rise, noise = self._rises(gain)
            if (rise > noise).any():
                better = greedy(self.model, np.where(rise > noise, rise, np.nan))
                return values, np.where(better >= 0, better, choice)
            reward = np.where(rise < -noise, -np.inf, reward)
        better, work = choice.copy(), len(self.model.successor) + 3 * len(reward)
        in_parallel(_switch, self.model.first_pair, work, self._block.paying(reward), values, better)
        return values, better

    def shortfall(self, backup: Backup) -> float:
        # The whole bracket, since a terminal state pins the gain to 0, which may be at either end of it.
        aim = self.tolerance.aim(abs(backup.high + backup.low) / 2, 2 * self.bellman.rounding() * backup.size)
        return (backup.high - backup.low) / aim

    def next_values(self, values: Floats, backup: Backup) -> Floats:
        """Half a step, so that a periodic chain settles too."""
        halfway: Floats = (values + backup.values) / 2
        return halfway if self.model.terminal.any() else halfway - halfway[0]

    def certify(self, values: Floats, choice: Ints | None = None) -> Answer:
        if choice is None:
            backup = self.bellman(values)
            gain = 0.0 if self.model.terminal.any() else (backup.high + backup.low) / 2
            bound = max(backup.high - gain, gain - backup.low) + 3 * self.bellman.rounding() * backup.size
            return Answer(
                values - values[0], backup.q - gain - values[0], backup.choice, bound, gains=np.full(len(values), gain)
            )
        advantage, slack = advantages(self._block, values)
        answer = self._bracketed(values, choice, self._gain, advantage - slack, advantage + slack)
        if not self.tolerance.met(answer):
            answer = min(answer, self._refined(values, choice, advantage, slack), key=lambda one: one.bound)
        if not (self.tolerance.met(answer) or self._evaluator.planar or self._evaluator.careful):
            self._evaluator.careful, self._latest = True, None
            return min(answer, self.certify(*improved(self, choice)), key=lambda one: one.bound)
        if not self.tolerance.met(answer) and (precise := solve_precisely(self._block, choice, average=True)):
            gains, choice, errors = precise
            values = self._long_run(choice).gain_and_bias(chosen(self.model.reward, choice))[1]
            return min(answer, self._answer(values, choice, gains, errors), key=lambda one: one.bound)
        return answer

    def _refined(self, values: Floats, choice: Ints, advantage: Floats, slack: Floats) -> Answer:
        """Large values are too coarse to prove a small gain. Their advantages make a problem with the same gain and
        tiny values, in which a state's slack counts only as often as it is visited."""
        self._reward = advantage + slack
        above, choice = improved(self, choice)
        self._reward, long_run = self.model.reward, self._long_run(choice)
        gains, middle = long_run.gain_and_bias(chosen(advantage, choice))
        below = long_run.gain_and_bias(chosen(advantage - slack, choice))[1]
        low, high = (
            advantages(self._block.paying(advantage - slack), below),
            advantages(self._block.paying(advantage + slack), above),
        )
        return self._bracketed(values + middle, choice, gains, low[0] - low[1], high[0] + high[1])

    def _bracketed(self, values: Floats, choice: Ints, gains: Floats, low: Floats, high: Floats) -> Answer:
        """`low` and `high` are limits on each pair's advantage, over any values."""
        if not np.ptp(gains):
            bound = max(high.max() - gains[0], gains[0] - chosen(low, choice).min(), 0)
            return self._answer(values, choice, gains, np.full(len(gains), bound))
        taken = Policy.choosing(self.model, choice).probability > 0
        floor = -_most_gain(self.model.select(taken), -low[taken])
        return self._answer(values, choice, gains, np.maximum(_most_gain(self.model, high) - gains, gains - floor))

    def _answer(self, values: Floats, choice: Ints, gains: Floats, errors: Floats) -> Answer:
        values, bound, eligible = values - values[0], float(errors.max()), None
        if np.ptp(gains):
            rise, noise = self._rises(gains)
            eligible = rise >= -noise
        q = self.bellman(values).q - spread(gains, self.model.first_pair)
        return Answer(values, q, choice, bound if bound >= 0 else np.inf, errors, gains, eligible)

    def _rises(self, gain: Floats) -> tuple[Floats, Floats]:
        """How much each pair raises the gain, and how much of that may be rounding."""
        rise, slack = advantages(self._block.paying(np.zeros(len(self._reward))), gain)
        return rise, slack + 4 * NOISE * magnitude(gain) * self._moving

    def _long_run(self, choice: Ints) -> LongRun:
        if self._latest is None or not np.array_equal(choice, self._latest.choice):
            self._latest = None  # its factors may be large
            self._latest = LongRun(self._block.rows, choice, self._evaluator, self._popularity)
            self._popularity = self._latest.popularity
        return self._latest

    @cached_property
    def _block(self) -> Block:
        return Block(Rows.of(self.model), np.zeros(len(self.model.reward)), self.bellman.rounding())

    @cached_property
    def _moving(self) -> Floats:
        model = self.model
        moves = model.successor != spread(model.pair_state, model.first_outcome)
        return per_run(np.add, model.probability * moves, model.first_outcome)


@Kernel
def _switch(begin: int, end: int, block: Block, values: Floats, choice: Ints) -> None:
    """A state leaves its pair only for one that is better by more than rounding."""
    for state in range(max(begin, 0), end):
        if block.rows.first_pair[state + 1] > block.rows.first_pair[state] + 1:
            gain, slack = advantage_of(block, state, choice[state], values)
            to_beat = gain + slack + NOISE * abs(values[state])
            for pair in range(block.rows.first_pair[state], block.rows.first_pair[state + 1]):
                gain, slack = advantage_of(block, state, pair, values)
                if gain - slack > to_beat:
                    to_beat, choice[state] = gain - slack, pair


def _most_gain(model: Model, rate: Floats) -> Floats:
    """A ceiling on each state's gain, if no end component earns more than its pairs' highest `rate`.

    Choosing in which one to end up is a problem of total reward.
    """
    label, inside = end_components(model, np.ones(len(rate), bool))
    top = np.full(len(label) + 1, -np.inf)
    np.maximum.at(top, label[model.pair_state[inside]], rate[inside])
    collapsed = Collapsed(model.with_reward(np.zeros(len(rate))), label, inside, top[label])
    best = solve_componentwise(collapsed.model, 1, Tolerance(None, 0.1), Record(trace=False), Hint(regular=True))
    ceiling: Floats = (best.values + best.errors)[collapsed.group]
    return ceiling
