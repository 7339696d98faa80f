"""What an update rule works with."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spec_rl import limits
from spec_rl.numerics.kernels import signed, unsigned
from spec_rl.numerics.sampling import ONE
from spec_rl.problem import Choices, TraceLine
from spec_rl.problem.arrays import Floats, Ints

SCRAMBLE = 2654435761


class Table(NamedTuple):
    """What a learner knows."""

    first_pair: Ints
    q: Floats
    """One entry for each pair."""
    copies: Floats
    """The rule's tables, one after another. With one table this is `q`; with more, `q` is their mean."""
    seen: Floats
    """How often each entry of each table was updated."""
    held: Floats
    """What to bootstrap from: `copies` itself, or a snapshot that holds still during a pass."""
    value: Floats
    """Each state's highest Q-value, as of its last `refresh`."""
    offered: Ints
    """Two lists for each state, interleaved along its pairs: all of them, and those that have that value."""
    offers: Ints
    """The lengths of those two lists."""
    notes: Floats
    """The traced updates, one to a row."""
    noted: Ints

    @classmethod
    def filled(cls, choices: Choices, initial: float, tables: int, trace: bool) -> "Table":
        pairs, counts = len(choices.pair_action), np.diff(choices.first_pair)
        q = np.full(pairs, float(initial))
        copies = np.tile(q, tables) if tables > 1 else q
        return cls(
            first_pair=unsigned(choices.first_pair),
            q=q,
            copies=copies,
            seen=np.zeros(pairs * tables),
            held=copies,
            value=np.where(counts > 0, float(initial), 0.0),
            offered=np.repeat(np.arange(pairs, dtype=np.uint32), 2),
            offers=np.repeat(counts.astype(np.uint32), 2),
            notes=np.zeros((limits.TRACE_LINES if trace else 1, 7)),
            noted=np.array([0 if trace else 1]),
        )

    def updates(self) -> Ints:
        """How often each pair was updated."""
        times: Ints = self.seen.reshape(-1, len(self.q)).sum(axis=0).astype(np.int64)
        return times


class Plan(NamedTuple):
    """The numbers that steer learning."""

    discount: float
    rate: float
    """A fixed learning rate, or 0 for `memory / (memory + n - 1)` on an entry's n-th update."""
    memory: float
    epsilon: float
    decay: float
    """The lambda of a lambda-return."""


class Step(NamedTuple):
    """One transition to learn from."""

    pair: int
    reward: float
    successor: int
    next_pair: int
    """The pair taken next, for an on-policy rule; -1 if there is none."""
    later: float
    """For a rule that waits for the episode's end: what it returned for the next step, or NaN on the last."""
    certain: bool
    """Whether the model gives this pair a single outcome, so that the reward and the successor hold no noise."""
    weight: float
    coin: int
    """0 or 1, at random."""


@dataclass(frozen=True, eq=False)
class Rule:
    """An update, in plain Python that Numba can compile, and what it needs from the loop."""

    update: Callable[[Table, Plan, Step], float]
    """Changes the table, and returns its target."""
    outlook: str
    """For the trace: how the rule values what follows a step, such as `"{best} Q({next}, .)"`."""
    on_policy: bool = False
    """It learns the values of the policy that explores."""
    looks_ahead: bool = False
    """It needs `next_pair`."""
    waits: bool = False
    """It runs when an episode is over, from the last step back, with `value` as it was during the episode."""
    tables: int = 1


def move_toward(table: Table, plan: Plan, step: Step, outlook: float, exact: bool, copy: int) -> float:
    """Move one table's entry toward the reward plus the discounted `outlook`, and return that target.

    An `exact` target holds no noise, so the schedule adopts it whole.
    """
    entry = step.pair + copy * len(table.q)
    old, before, target = table.copies[entry], table.seen[entry], step.reward + plan.discount * outlook
    fresh = plan.memory * step.weight
    rate = plan.rate if plan.rate > 0 else 1.0 if exact else fresh / (fresh + before)
    table.copies[entry] = old + rate * (target - old)
    table.seen[entry] = before + step.weight
    if table.noted[0] < len(table.notes):
        row, notes = table.noted[0], table.notes
        notes[row, 0], notes[row, 1], notes[row, 2] = float(step.pair), float(step.successor), rate
        notes[row, 3], notes[row, 4], notes[row, 5], notes[row, 6] = old, step.reward, outlook, table.copies[entry]
        table.noted[0] += 1
    return target


def refresh(table: Table, state: int) -> None:
    """Bring a state's `value` and best pairs up to date."""
    first, last = table.first_pair[state], table.first_pair[signed(state) + 1]
    top, slot = -math.inf, signed(first)
    for pair in range(first, last):
        top = max(top, table.q[pair])
    for pair in range(first, last):
        table.offered[2 * slot + 1] = pair
        slot += table.q[pair] == top
    table.value[state], table.offers[2 * state + 1] = top, slot - signed(first)


def choose(table: Table, state: int, explore: int, random: int) -> int:
    """An epsilon-greedy pair, with ties broken at random; `explore` is epsilon times `ONE`.

    Both cases are one lookup, since a branch would mispredict. Scrambling makes a second random number of the first.
    """
    greedy = random >= explore
    position = (signed(random) * SCRAMBLE & (ONE - 1)) * signed(table.offers[2 * state + greedy]) >> 32
    return signed(table.offered[2 * (signed(table.first_pair[state]) + max(position, 0)) + greedy])


def trace_lines(table: Table, choices: Choices, rule: Rule, discount: float) -> list[TraceLine]:
    entry = "Q({state}, {action})" if choices.has_choices else "V({state})"
    template = (
        f"{entry} <- {entry} + rate * (reward + discount * {rule.outlook} - {entry})"
        " = {old} + {rate} * ({reward} + {discount} * {outlook:term} - {old:term}) = {new}"
    )
    lines = []
    for pair, successor, rate, *amounts in table.notes[: table.noted[0]].tolist():
        names = {
            "state": choices.states[choices.pair_state[int(pair)]],
            "action": choices.action_of(int(pair)),
            "next": choices.states[int(successor)],
        }
        figures = dict(zip(("old", "reward", "outlook", "new"), amounts))
        lines.append(TraceLine(template, {**names, "rate": rate, "discount": discount}, figures))
    return lines
