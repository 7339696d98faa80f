"""Total reward at discount 1."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from spec_rl.diagnostics import error, listing
from spec_rl.exact.advantages import advantages, raised_ceiling
from spec_rl.exact.average import gain_and_bias
from spec_rl.exact.collapse import Collapsed
from spec_rl.exact.failures import NoFiniteAnswerError
from spec_rl.exact.gauss_seidel import gauss_seidel
from spec_rl.exact.record import Record
from spec_rl.exact.solver import TINY, Answer, Solver, Tolerance, chosen, smallest
from spec_rl.numerics import MACHINE_EPSILON, Backup, Flags, Floats, Ints, greedy, magnitude, route
from spec_rl.problem import Model, Result

WAYS_OUT = 'Use a discount below 1, a `horizon` or `criterion = "average"`'
FEW_ROUNDS, MANY_ROUNDS = 8, 200


class UndiscountedSolver(Solver):
    """Once free loops are collapsed, a problem has an answer if every state can end and every other loop loses."""

    def __init__(self, model: Model, discount: float) -> None:
        self.collapsed = Collapsed(model)
        super().__init__(self.collapsed.model, discount)
        self._cost = -float(self.model.reward.max())
        self.way_out = route(self.model, self.model.terminal)
        if (trapped := (self.way_out < 0) & ~self.model.terminal).any():
            message = (
                f"At discount 1 the total has no finite value: {listing(self.model.states.take(trapped))} can never"
                f" reach an ending, and the rewards go on. {WAYS_OUT}, or add a way to a `terminal` state."
            )
            raise NoFiniteAnswerError(error("no-finite-answer", message, ("discount",)))

    def first_policy(self, hint: Ints | None = None) -> Ints:
        return self.way_out if hint is None else np.where(self._endless(hint), self.way_out, hint)

    def improve(self, choice: Ints) -> tuple[Floats, Floats, Ints]:
        values, q, better = self.switched(self.totals(choice, self.model.reward), choice)
        return values, q, self._ending(better, choice)

    def shortfall(self, backup: Backup, tolerance: Tolerance) -> float:
        """Without a cost at every step there is no cheap bound, so the change is taken to go on a thousand times."""
        if self._cost > 0 and tolerance.absolute:
            return self._bound_from_costs(backup) / tolerance.aim(0, 0)
        aim = tolerance.aim(smallest(backup), 1000 * self.bellman.rounding() * backup.size)
        return 1000 * (backup.high - backup.low) / aim

    def certify(self, values: Floats, choice: Ints | None = None) -> Answer:
        backup = self.bellman(values)
        if choice is None and (bound := self._bound_from_costs(backup)) <= 1e-5 * backup.size:
            return Answer(values, backup.q, backup.choice, bound)
        return self._refined(values, self.first_policy(backup.choice) if choice is None else choice)

    def shortcuts(self, tolerance: Tolerance, record: Record) -> Iterator[Answer]:
        shortfall = partial(self.shortfall, tolerance=tolerance)
        pessimistic = np.where(self.model.terminal, 0.0, min(float(self.model.reward.min()), 0.0) * len(self.way_out))
        values = gauss_seidel(self.bellman, pessimistic, self.model.terminal, shortfall, record)
        backup = self.bellman(values)
        yield Answer(values, backup.q, backup.choice, self._bound_from_costs(backup))
        if shortfall(backup) <= 1:
            yield self._refined(values, self.first_policy(backup.choice))

    def result(self, answer: Answer) -> Result:
        values, q, choice = self.collapsed.expand(answer.values, answer.q, answer.choice)
        return Result(values, q=q, choice=choice, error_bound=answer.bound)

    def _bound_from_costs(self, backup: Backup) -> float:
        """If every step costs at least `c`, values scaled by `1 +- change / c` satisfy the Bellman inequalities.

        Scaling `v` by `1 + k` scales `Tv - v` likewise, less `k` times a reward; and that, of at least `k c` in size,
        outweighs the change. Values with `Tv <= v` lie above the optimum, and those with `Tv >= v` below it.
        """
        change = max(backup.high, -backup.low) + 3 * self.bellman.rounding() * backup.size
        return backup.size * change / (self._cost - change) if change < self._cost else math.inf

    def _refined(self, values: Floats, choice: Ints) -> Answer:
        """Bracket the error of `values`, which is itself a total: of each step's advantage over them.

        Solve for it with the advantages moved up, and down, by their rounding. A correction that no pair can beat
        lies above the optimum; one that a policy which ends can keep up lies below it.
        """
        advantage, slack = advantages(self.model, self.model.reward, values)
        size, best = magnitude(values), Answer(values, self.bellman(values).q, choice, math.inf)
        least = 1e-6 * magnitude(chosen(advantage, choice)) + 1e-9 * MACHINE_EPSILON * size + TINY**1.25
        for ceiling, greediest, margin in self._ceilings(values, advantage + slack, least, choice):
            for policy in (choice, greediest):
                floor = self.totals(policy, advantage - slack - margin)
                gain, doubt = advantages(self.model, advantage - slack, floor)
                # A loose ceiling says little about where the optimum is, so then the answer stays near the floor.
                refined = values + (floor + np.minimum(ceiling, floor + 1000 * MACHINE_EPSILON * size)) / 2
                bound = float((values - refined + ceiling).max()) + 4 * MACHINE_EPSILON * (size + magnitude(floor))
                if (gain > doubt)[policy[policy >= 0]].all() and bound < best.bound / 10:
                    best = Answer(refined, self.bellman(refined).q, policy, bound)
                if best.bound <= 1e-12 * size:
                    break
            if best.bound <= max(1e-9 * size, TINY):
                break
        return best

    def _ceilings(
        self, values: Floats, reward: Floats, margin: float, choice: Ints
    ) -> Iterator[tuple[Floats, Ints, float]]:
        """Corrections that no pair can beat, quickest first; each with a policy and a margin to try for the floor."""
        if found := self._ceiling(reward, margin, choice, FEW_ROUNDS):
            yield *found, margin
        if (raised := raised_ceiling(self.model, values)) is not None:
            yield raised - values, choice, margin
        while margin < max(magnitude(values), TINY) * 1e-6 < math.inf:
            if found := self._ceiling(reward, margin, choice, MANY_ROUNDS):
                yield *found, margin
                return
            margin *= 1e3

    def _ceiling(self, reward: Floats, margin: float, choice: Ints, rounds: int) -> tuple[Floats, Ints] | None:
        """Values that every pair falls short of under these rewards, by policy iteration; and its last policy."""
        for _ in range(rounds):
            ceiling = self.totals(choice, reward + margin)
            gain, doubt = advantages(self.model, reward, ceiling)
            beats = ~(gain + doubt < 0)
            if not beats.any():
                return ceiling, choice
            if beats[choice[choice >= 0]].any():
                break
            greediest = greedy(self.model, np.where(beats, gain, np.nan))
            better = self._ending(np.where(greediest >= 0, greediest, choice), choice)
            if (better == choice).all():
                break
            choice = better
        return None

    def _endless(self, choice: Ints) -> Flags:
        return ~self.chain(choice).graph.reaches(self.model.terminal)

    def _ending(self, better: Ints, choice: Ints) -> Ints:
        """`better` if it ends. An improvement that stops ending has found a loop, which is refused unless it loses."""
        endless = self._endless(better)
        if not endless.any():
            return better
        chain = self.chain(better).without(~endless)
        label, reward = chain.graph.closed_classes(), chosen(self.model.reward, better) * endless
        looping = endless & (label >= 0)
        gain = np.where(looping, gain_and_bias(chain, reward)[0], -np.inf)
        loop = label == label[np.argmax(gain)]
        noise = 1e3 * MACHINE_EPSILON * magnitude(reward[loop])
        if not gain.max() >= -noise:
            return np.where(endless, choice, better)
        fault = (
            f"is better each time round, by {gain.max():.6g} a step"
            if gain.max() > noise
            else "has rewards that average 0, so its total never settles"
        )
        message = (
            f"At discount 1 the total has no finite value: the loop through {listing(self.model.states.take(loop))}"
            f" {fault}. {WAYS_OUT}, or change the loop's rewards."
        )
        raise NoFiniteAnswerError(error("no-finite-answer", message, ("discount",)))
