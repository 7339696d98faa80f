"""Playing episodes under a policy, and adding up each one's reward and measures."""

import math
from collections.abc import Iterator
from itertools import chain

import numpy as np

from spec_rl import limits
from spec_rl.diagnostics import Diagnostic, SpecError, error, listing, warning
from spec_rl.exact.fixed import Totals
from spec_rl.numerics import MOST_UNKNOWN, Floats, Ints, offsets
from spec_rl.numerics.sampling import World, paid
from spec_rl.numerics.simulation import Menu, Steps, walk
from spec_rl.problem import Average
from spec_rl.problem.questions import Quantity
from spec_rl.questions.columns import Columns, titled
from spec_rl.questions.subject import Subject

AVERAGED_STEPS = 1_000
LONGEST = 10_000
FADED = 1e-3
"""By default a discounted episode is cut where only this share of its weight is left."""


def default_steps(subject: Subject) -> int:
    """The most that an episode takes, unless that is stated."""
    spec = subject.spec
    if spec.horizon or isinstance(spec.optimality, Average):
        return spec.horizon or AVERAGED_STEPS
    slowest = max([spec.discount, *(one.discount or 0 for one in spec.questions.measures.values())])
    return LONGEST if slowest == 1 else int(np.clip(math.log(FADED) / math.log(slowest or FADED), 1, LONGEST))


class Player:
    """Row 0 of its totals is the reward's, and the others are the measures' parts'."""

    def __init__(self, subject: Subject, steps: int | None) -> None:
        self.subject, problem, measures = subject, subject.problem, subject.questions.measures.values()
        self.model, policy = subject.fixed.narrowed
        self.samples = subject.samples(subject.fixed.pairs)
        self.quantities: list[tuple[Quantity | None, float | None]] = [(None, None)]
        self.quantities += [(part, one.discount) for one in measures for part in one.parts]
        self.discounts = [problem.discount if own is None else own for _, own in self.quantities]
        self.averaged = [isinstance(problem.optimality, Average) and own is None for _, own in self.quantities]
        self.longest = min(steps or default_steps(subject), problem.horizon or limits.EPISODE_STEPS)
        self.is_whole = steps is None or self.longest == problem.horizon
        """Whether it is the spec's own total that is asked for, and not that of some steps."""
        self.completes = steps is None and problem.horizon is None and not self.averaged[0]
        self.stops = self.model.terminal | (self.model.goals & self.completes)
        self.menu, self._totals = Menu.of(self.model, policy), dict[int, Totals]()
        self.cut, self._weight_left, self._stopped_in = 0, 0.0, np.zeros(len(self.stops), np.int64)

    def exact(self, row: int) -> float:
        return self._exact(row).start if self.is_whole else math.nan

    def play(self, episodes: int, seed: int, keep: bool) -> tuple[Floats, list[Steps]]:
        totals, kept, start = np.zeros((len(self.quantities), episodes)), [], self.model.start
        begun = np.random.default_rng(seed).binomial(episodes, min(start[~self.model.terminal].sum(), 1))
        if not (begun := episodes if not start[self.model.terminal].any() else begun):
            return totals, []
        world, done = World.of(self.model, False, self.samples.payouts)._replace(stops=self.stops), 0
        powers = [discount ** np.arange(self.longest + 1.0) for discount in self.discounts]
        most = limits.SAVED_STEPS if keep else limits.PLAYED_STEPS
        for block in walk(world, self.menu, begun, 0, self.longest, seed, most):
            last = np.flatnonzero(block.closes)
            first = np.append(0, last[last < len(block.pair) - 1] + 1)
            amounts = [paid(world, block.pair, block.outcome), *(one[block.outcome] for one in self.samples.amounts)]
            state, length = self.samples.payouts.outcomes.successor[block.outcome[last]], block.time[last] + 1
            for row, amount in enumerate(amounts):
                weighted = amount if self.discounts[row] == 1 else amount * powers[row][block.time]
                totals[row, done : done + len(first)] += np.add.reduceat(weighted, first)
                totals[row, done : done + len(last)] += powers[row][length] * self._rest(row, state, length)
            self._note_ends(state, powers[0][length])
            done += len(last)
            kept += [block] * keep
        totals[self.averaged] /= self.longest
        return totals, kept

    def doubts(self, episodes: int) -> Iterator[Diagnostic]:
        counted, policy = self.subject.counted, self.subject.policy
        if counted and policy:
            untried = counted.tried(policy)[1]
            reached = (self._stopped_in > 0) & (untried == 1)
            if self._stopped_in[reached].sum() > MOST_UNKNOWN * episodes or self.subject.untried_share() > MOST_UNKNOWN:
                where = listing(counted.model.states.take(reached if reached.any() else untried > 0))
                message = f"Too many episodes come to a decision that the log never shows, in {where}. Record more."
                raise SpecError(error("unknown-values", message, ("log",)))
        if self.completes and self._weight_left > 0.01 * episodes:
            message = (
                f"{self.cut:,} episodes were cut after {self.longest:,} steps, with the mean of their rest added, so"
                " the spread is understated. Give `--steps` to see the total of that many."
            )
            yield warning("never-ends", message, ("discount",))

    def as_columns(self, blocks: list[Steps]) -> Columns:
        whole, (outcomes, sure, extra) = self.subject.problem.model, self.samples.payouts
        pair, outcome, time, closes = map(np.concatenate, zip(*blocks or [Steps._make(np.zeros((4, 0), int))]))
        own, successor = self.model.pair_state[pair], outcomes.successor[outcome]
        state, later = (whole.staged.state[one] if whole.staged else one for one in (own, successor))
        ended = self.model.terminal[successor] & ((time + 1 < self.longest) | whole.terminal[later])
        if counted := self.subject.counted:
            ended &= ~counted.unknown[successor]
        policy, closes = self.subject.fixed.narrowed[1], closes > 0
        columns: Columns = {
            "episode": offsets(closes)[:-1] + 1,
            "step": time,
            "state": (whole.states, state),
            "action": (whole.actions, self.model.pair_action[pair]),
            "propensity": policy.probability[pair] if policy.stages is None else policy.chances(time, own, pair),
            "reward": sure[pair] + extra[outcome],
            "next_state": (whole.states, later),
            "terminated": ended,
            "truncated": closes & ~ended,
        }
        if self.model.final_value is not None:  # so that the log's totals are the same
            last = closes & (time + 1 == self.subject.spec.horizon)
            columns["reward"] = (
                sure[pair] + extra[outcome] + last * self.discounts[0] * self.model.final_value[successor]
            )
        titles = chain.from_iterable(titled(self.subject.questions.measures, columns).values())
        return columns | {title: amount[outcome] for title, amount in zip(titles, self.samples.amounts)}

    def _exact(self, row: int) -> Totals:
        if row not in self._totals:
            self._totals[row] = self.subject.fixed.totals(*self.quantities[row])
        return self._totals[row]

    def _rest(self, row: int, state: Ints, length: Ints) -> Floats | float:
        """What is still to come where episodes stopped."""
        if self.completes and not self.model.terminal[state].all():
            rest: Floats = np.where(self.model.terminal[state], 0, self._exact(row).values[0, state])
            return rest
        final = self.model.final_value
        return 0.0 if row or final is None else final[state] * (length == self.subject.spec.horizon)

    def _note_ends(self, state: Ints, weight: Floats) -> None:
        np.add.at(self._stopped_in, state, 1)
        cut = ~self.stops[state] & (self.longest != self.subject.spec.horizon)
        self.cut, self._weight_left = self.cut + int(cut.sum()), self._weight_left + float(weight[cut].sum())
