"""Policy iteration within a block."""

import math
from typing import NamedTuple

import numpy as np

from spec_rl.exact.advantages import Block
from spec_rl.exact.evaluation import Evaluator, System, chain_of, endless
from spec_rl.exact.record import Record
from spec_rl.numerics import MACHINE_EPSILON, Floats, Graph, Ints, Kernel, Rows, look_ahead, magnitude, per_run, signed
from spec_rl.numerics.choosing import descend
from spec_rl.problem.arrays import first_largest

NOISE = 2.0**-44
"""A lead of this share of a value may be mere rounding."""
FEW_ROUNDS, SPARE_ROUNDS = 6, 40
MORE_PASSES, FEW_SWITCHES = 4, 5_000


class IrregularError(Exception):
    """The model seems to have a trap, or a loop that does not lose."""


class Evaluated(NamedTuple):
    choice: Ints
    system: System
    values: Floats


class Iteration:
    """It passes only through policies that end. In a `regular` model every other policy is known to lose."""

    def __init__(self, block: Block, evaluator: Evaluator, regular: bool, record: Record) -> None:
        self.block, self.evaluator, self.regular, self.record = block, evaluator, regular, record
        self.has_choices = len(block.leak) >= len(block.rows.first_pair)

    def way_out(self) -> Ints:
        """A policy that ends."""
        rows, leak = self.block.rows, self.block.leak
        graph = Graph(rows.first_outcome[rows.first_pair], rows.successor)
        distance = graph.reversed().distances(per_run(np.maximum, leak, rows.first_pair) > 0)
        if (distance < 0).any():
            raise IrregularError
        return np.where(distance == 0, first_largest(leak, rows.first_pair), descend(rows, distance)).astype(np.int32)

    def greedy(self, values: Floats) -> Ints:
        choice = self.block.rows.first_pair[:-1].astype(np.int32)
        if self.has_choices:
            self._improve(self.block.rows, values, choice, np.zeros(len(values)))
        return choice

    def optimum(self, choice: Ints) -> Evaluated | None:
        """From any policy. `None` if no policy was found whose values 64-bit numbers can hold."""
        reward = self.block.rows.reward
        current = self._evaluated(choice, reward)
        if current is None:
            way_out = self.way_out()
            current = self._evaluated(self._patched(choice, way_out), reward) or self._evaluated(way_out, reward)
        return current and self.improved(current, reward)

    def improved(
        self, current: Evaluated, reward: Floats, lead: Floats | None = None, most: float = math.inf
    ) -> Evaluated:
        """Until no pair has the `lead`, by default that of rounding; or a value passes `most`, or a policy recurs."""
        rows, rounds = self.block.paying(reward).rows, SPARE_ROUNDS + (len(current.choice) if most == math.inf else 0)
        met: set[int] = set()
        while self.has_choices and len(met) < rounds and current.values.max() <= most:
            better = current.choice.copy()
            if not self._improve(
                rows, current.values, better, _noise(current, reward) if lead is None else lead, len(met) > FEW_ROUNDS
            ):
                break
            following = self._evaluated(better, reward)
            if following is None and not self.regular:
                raise IrregularError
            following = following or self._evaluated(self._patched(better, current.choice), reward)
            if following is None or (mark := hash(following.choice.tobytes())) in met:
                break
            current = following
            met.add(mark)
        return current

    def _improve(self, rows: Rows, values: Floats, choice: Ints, lead: Floats, creeping: bool = False) -> bool:
        """A pass costs far less than an evaluation, so more are made while they find much. Where the edge of a
        decision is `creeping` along a chain, they go both ways."""
        run, values = _improve.sized(2 * len(rows.successor) + 6 * len(rows.reward)), values.copy()
        first = switches = run(rows, values, choice, lead, False)
        for again in range(MORE_PASSES if first else 0):
            if (creeping and again < 2) or switches * FEW_SWITCHES > len(values):
                switches = run(rows, values, choice, lead, creeping and again % 2 == 0)
        return first > 0

    def _evaluated(self, choice: Ints, reward: Floats) -> Evaluated | None:
        system = self.evaluator(chain_of(self.block.rows, choice), self.block.leak.take(choice))
        if system is None:
            return None
        self.record.add("round")
        values = system.totals(reward.take(choice))
        return Evaluated(choice, system, values) if np.isfinite(values).all() else None

    def _patched(self, choice: Ints, otherwise: Ints) -> Ints:
        return np.where(endless(chain_of(self.block.rows, choice), self.block.leak[choice]), otherwise, choice)


def _noise(current: Evaluated, reward: Floats) -> Floats:
    noise: Floats = NOISE * (np.abs(current.values) + np.abs(reward.take(current.choice)))
    return noise if current.system.rounding < 1 else noise + 8 * MACHINE_EPSILON * magnitude(current.values)


@Kernel
def _improve(rows: Rows, values: Floats, choice: Ints, lead: Floats, backward: bool) -> int:
    """Each state sees what those before it have gained, so that a gain travels far in one round."""
    switches = 0
    for place in range(len(values)):
        state = max(len(values) - 1 - place, 0) if backward else place
        held, best, top = choice[state], choice[state], -1e308
        for pair in range(rows.first_pair[state], rows.first_pair[state + 1]):
            value = look_ahead(rows, pair, 1.0, values)
            if signed(pair) == held:
                kept = value
            if value > top:
                best, top = signed(pair), value
        switches += top > kept + lead[state]
        choice[state], values[state] = (best, top) if top > kept + lead[state] else (held + 0, kept)
    return switches
