"""What each action is worth, if it is taken once and the policy is followed from then on."""

import math
from collections.abc import Callable
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from spec_rl.exact.fixed import Totals
from spec_rl.numerics import Bellman, Floats, Ints, distinct, ratio, total
from spec_rl.problem import Average
from spec_rl.problem.arrays import offsets, owners, per_run, positions, rows_of, spread
from spec_rl.problem.findings.questions import Constrained
from spec_rl.problem.questions import Quantity
from spec_rl.questions.subject import Subject


class Worth(NamedTuple):
    """With an entry for each pair of a `Lookahead`."""

    value: Floats
    regret: Floats
    totals: dict[str, Floats]
    """Of each measure."""
    steps: dict[str, Floats]
    """The same, of this step alone."""


class Lookahead:
    """For each of some states at each of some stages. Such a decision owns a run of `pairs`, of the unrolled model."""

    def __init__(self, subject: Subject, stages: Ints, states: Ints) -> None:
        whole = subject.problem.model
        self.subject, self.stages, self.model, self.staged, self.bound = (
            subject,
            stages,
            whole.unrolled,
            whole.staged,
            0.0,
        )
        self.own = np.tile(states, len(stages))
        """Each decision's state in the unrolled model, or -1."""
        if self.staged:
            self.own = self.staged.by_stage(np.arange(len(self.model.states)), -1)[np.ix_(stages, states)].ravel()
        with_none = np.append(self.model.first_pair, self.model.first_pair[-1])
        self.pairs, self.first = rows_of(with_none, np.where(self.own < 0, len(self.model.states), self.own))
        constrained = subject.best and subject.best.finding(Constrained)
        self.prices = constrained.weights if constrained and constrained.binds else {}

    @cached_property
    def probability(self) -> Floats:
        """That the policy takes each pair."""
        return self._stage_by_stage(self.subject.fixed.unrolled.at)

    def worth(self, own_q: Floats | None = None) -> Worth:
        """`own_q` stands in for the exact values, as a learner's do."""
        subject, sign = self.subject, -1 if self.subject.spec.objective == "minimize" else 1
        q, gain = self._ahead(None, None) if own_q is None else (own_q[self.pairs], None)
        worth, totals, steps = sign * q, {}, {}
        for name, (parts, discount) in subject.questions.measures.items():
            relative, figures = zip(*(self._ahead(part, discount) for part in parts))
            worth = worth + sum(price * one for price, one in zip(self.prices.get(name, ()), relative))
            totals[name], steps[name] = _divided(*figures), _divided(*(part.mean[self.pairs] for part in parts))
        if gain is not None and isinstance(subject.spec.optimality, Average) and not self.prices:
            # No head start makes up for a lower gain.
            worth = np.where(
                sign * gain >= self._best(sign * gain) - 4 * self.bound - 1e-12 * np.abs(gain), worth, -np.inf
            )
        with np.errstate(invalid="ignore"):
            regret = self._best(worth) - worth
        regret[regret <= 2 * self.bound + (1e-9 if self.prices else 1e-13) * np.abs(q)] = 0
        return Worth(q, regret, totals, steps)

    def ranked(self, worth: Worth) -> Ints:
        """The rows of each decision: the least regret first, and then the likeliest."""
        return np.lexsort((-self.probability, np.nan_to_num(worth.regret, nan=np.inf), owners(self.first)))

    def likeliest(self, pairs: Ints, most: int) -> tuple[Ints, Floats]:
        """For each pair, a row of its likeliest successors, padded with -1; and one of their chances."""
        used, again = distinct(pairs, len(self.model.reward))
        outcomes, size = self.model.outcomes.of_pairs(used), len(self.subject.problem.model.states)
        rows, successor = (
            len(outcomes.first) - 1,
            self.staged.state[outcomes.successor] if self.staged else outcomes.successor,
        )
        keys, same = distinct(owners(outcomes.first) * np.int64(size) + successor, rows * size)
        chance, (row, state) = total(outcomes.probability, same, len(keys)), np.divmod(keys, size)
        order, rank = np.lexsort((-chance, row)), positions(offsets(np.bincount(row, minlength=rows)))
        states, chances, top = np.full((rows, most), -1), np.zeros((rows, most)), rank < most
        states[row[top], rank[top]], chances[row[top], rank[top]] = state[order[top]], chance[order[top]]
        return states[outcomes.rows(again)], chances[outcomes.rows(again)]

    def _best(self, figures: Floats) -> Floats:
        return spread(per_run(np.fmax, figures, self.first), self.first)

    def _stage_by_stage(self, figures_at: Callable[[int], Floats]) -> Floats:
        """`figures_at` gives one for every pair. An unrolled model has all its stages at once."""
        if self.staged:
            return figures_at(0)[self.pairs]
        runs = pairwise(self.first[:: len(self.own) // len(self.stages)])
        return np.concatenate(
            [figures_at(stage)[self.pairs[low:high]] for stage, (low, high) in zip(self.stages, runs)]
        )

    def _ahead(self, quantity: Quantity | None, own_discount: float | None) -> tuple[Floats, Floats]:
        """Each pair's Q-value; and its headline figure, which is the same unless that is a gain."""
        subject, totals = self.subject, self.subject.fixed.totals(quantity, own_discount)
        discount = subject.spec.discount if own_discount is None else own_discount
        model = self.model if quantity is None else quantity.paid_by(self.model)
        bellman = Bellman(model, discount)
        if quantity is None:
            self.bound = totals.bound

        def backed_up(stage: int) -> Floats:
            later = self._later(totals, model.final_value, stage)
            q, known = bellman(later).q, None
            if subject.counted and subject.policy and subject.spec.horizon is None and not averaged:
                known = subject.counted.identified(subject.policy, discount, later, q)[1]
            return q if known is None else known

        averaged = isinstance(subject.spec.optimality, Average) and own_discount is None
        q = self._stage_by_stage(backed_up)
        if not averaged:
            return q, q
        gain = Bellman(model.with_reward(np.zeros(len(model.reward))), 1)(totals.by_state[0]).q[self.pairs]
        return q - spread(totals.by_state[0, self.own], self.first), gain

    def _later(self, totals: Totals, final: Floats | None, stage: int) -> Floats:
        """What each state of the unrolled model is worth when it is reached."""
        horizon, last = self.subject.spec.horizon, np.zeros(len(self.model.states)) if final is None else final
        if staged := self.staged:
            values = totals.values[np.minimum(staged.stage, staged.horizon - 1), staged.state]
            return np.where(staged.stage == horizon, last, np.where(self.model.terminal, 0, values))
        if stage + 1 == horizon:
            return last
        values = totals.values[min(stage + 1, len(totals.values) - 1)]
        return np.where(self.subject.counted.unknown, math.nan, values) if self.subject.counted and horizon else values


def _divided(above: Floats, below: Floats | None = None) -> Floats:
    return above if below is None else ratio(above, below)
