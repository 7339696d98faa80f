"""The answer so far, and the loops that read a model's rows against it."""

import math
from typing import NamedTuple

import numpy as np

from spec_rl.exact.advantages import Block
from spec_rl.numerics import MACHINE_EPSILON, Flags, Floats, Graph, Ints, Kernel, Rows, read_only, signed


class Table(NamedTuple):
    """A model, and for each state that is solved its value, a bound on that value's error, and its pair."""

    rows: Rows
    discount: float
    leak: float
    """1 less the discount, to its own last digit."""
    values: Floats
    errors: Floats
    choice: Ints
    place: Ints
    """Where each state stands in the order of the components."""
    member: Ints
    """1 more than a state's number in the block that is being cut out, and otherwise 0."""


class Exits(NamedTuple):
    """The most that the states which a block leads to may be off."""

    error: float
    share: float
    """As a share of the value, for those that are not 0; infinite unless all the rewards and exits have one sign."""
    error_at_zero: float

    def inherited(self, sizes: Floats) -> Floats | float:
        """What that does to the block's own values. Totals of one sign change by no larger a share than their terms."""
        return np.minimum(self.error, self.share * sizes + self.error_at_zero) if 0 < self.share < 1 else self.error


def solve_acyclic(table: Table, states: Ints) -> bool:
    """Solve states that lead only to themselves and to earlier ones. False if one of them has no finite value."""
    return _solve_in_order.sized(_work(table, states))(table, states)


def cut_out(table: Table, states: Ints) -> tuple[Block, Exits]:
    """These states as a block, in which a pair that may stay put is repeated until it moves."""
    pairs, outcomes, longest = _enrol.sized(3 * len(states))(table, states)
    first_pair, first_outcome, successor = (
        np.empty(length, np.uint32) for length in (len(states) + 1, pairs + 1, outcomes)
    )
    rows, leak = Rows(first_pair, first_outcome, successor, np.empty(outcomes), np.empty(pairs)), np.empty(pairs)
    rounding = (2 * longest + 8) * MACHINE_EPSILON
    exits = Exits(*_copy.sized(_work(table, states))(table, states, rows, leak, rounding))
    rows = rows._replace(
        successor=rows.successor[: rows.first_outcome[-1]], probability=rows.probability[: rows.first_outcome[-1]]
    )
    return Block(Rows(*map(read_only, rows)), leak, rounding), exits


def graph_of(table: Table, states: Ints) -> tuple[Graph, Flags]:
    """The edges among these states, and the states that have an exit."""
    outcomes = _enrol.sized(3 * len(states))(table, states)[1]
    graph, exits = Graph(np.empty(len(states) + 1, np.int32), np.empty(outcomes, np.int32)), np.zeros(len(states), bool)
    _link.sized(outcomes)(table, states, graph, exits)
    return graph._replace(neighbour=graph.neighbour[: graph.first[-1]]), exits


def _work(table: Table, states: Ints) -> int:
    return (2 * len(table.rows.successor) + 5 * len(table.rows.reward)) * len(states) // len(table.values)


@Kernel
def _solve_in_order(table: Table, states: Ints) -> bool:
    rows, discount, values, errors = table.rows, table.discount, table.values, table.errors
    for state in states:
        best, best_error, highest, choice, waits = -math.inf, 0.0, -math.inf, -1, -1
        for pair in range(rows.first_pair[state], rows.first_pair[state + 1]):
            first, last = rows.first_outcome[pair], rows.first_outcome[pair + 1]
            ahead, size, error, moving, stays = 0.0, 0.0, 0.0, 0.0, False
            for outcome in range(first, last):
                target, chance = rows.successor[outcome], rows.probability[outcome]
                if target == state:
                    stays = True
                else:
                    ahead, size = ahead + chance * values[target], size + chance * abs(values[target])
                    error, moving = error + chance * errors[target], moving + chance
            value, size = rows.reward[pair] + discount * ahead, abs(rows.reward[pair]) + discount * size
            error = discount * error + (2 * (signed(last) - signed(first)) + 3) * MACHINE_EPSILON * size
            if stays:
                moving = table.leak + discount * moving
                if moving == 0:
                    if value > 0:
                        return False
                    waits = signed(pair) if value == 0 else waits
                    continue
                value, error = value / moving, error / moving
            highest = max(highest, value + error)
            if value > best:
                best, best_error, choice = value, error, signed(pair)
        if best < 0 and (waits >= 0 or rows.first_pair[state] == rows.first_pair[state + 1]):
            best, best_error, choice = 0.0, 0.0, waits
        if not abs(best) < math.inf:
            return False
        values[state], errors[state], table.choice[state] = best, max(best_error, highest - best), choice
    return True


@Kernel
def _enrol(table: Table, states: Ints) -> tuple[int, int, int]:
    """Number the states, and count their pairs, their outcomes and the longest row."""
    rows, pairs, outcomes, longest = table.rows, 0, 0, 0
    for place in range(len(states)):
        state = states[place]
        table.member[state] = place + 1
        for pair in range(rows.first_pair[state], rows.first_pair[state + 1]):
            length = signed(rows.first_outcome[pair + 1]) - signed(rows.first_outcome[pair])
            pairs, outcomes, longest = pairs + 1, outcomes + length, max(longest, length)
    return pairs, outcomes, longest


@Kernel
def _link(table: Table, states: Ints, graph: Graph, exits: Flags) -> None:
    rows, edges = table.rows, 0
    for place in range(len(states)):
        graph.first[place], state = edges, states[place]
        for outcome in range(
            rows.first_outcome[rows.first_pair[state]], rows.first_outcome[rows.first_pair[state + 1]]
        ):
            member = signed(table.member[rows.successor[outcome]])
            graph.neighbour[edges], exits[place] = member - 1, exits[place] or member == 0
            edges += member > 0
    graph.first[len(states)] = edges
    for state in states:
        table.member[state] = 0


@Kernel
def _copy(table: Table, states: Ints, into: Rows, leak: Floats, rounding: float) -> tuple[float, float, float]:
    rows, discount = table.rows, table.discount
    pairs = outcomes = into.first_pair[0] = into.first_outcome[0] = 0
    least = most = error = share = error_at_zero = 0.0
    for place in range(len(states)):
        state = states[place]
        for pair in range(rows.first_pair[state], rows.first_pair[state + 1]):
            reward, leaking, onward, stays, begin = rows.reward[pair], table.leak, 0.0, False, outcomes
            least, most = min(least, reward), max(most, reward)
            for outcome in range(rows.first_outcome[pair], rows.first_outcome[pair + 1]):
                target, weight = rows.successor[outcome], discount * rows.probability[outcome]
                if target == state:
                    stays = True
                elif table.member[target]:
                    into.successor[outcomes], into.probability[outcomes] = table.member[target] - 1, weight
                    onward, outcomes = onward + weight, outcomes + 1
                else:
                    value = table.values[target]
                    doubt = table.errors[target] + rounding * abs(value)
                    reward, leaking = reward + weight * value, leaking + weight
                    least, most, error = min(least, value), max(most, value), max(error, doubt)
                    if value == 0:
                        error_at_zero = max(error_at_zero, doubt)
                    else:
                        share = max(share, doubt / abs(value))
            if stays and leaking + onward > 0:
                for outcome in range(begin, outcomes):
                    into.probability[outcome] /= leaking + onward
                reward, leaking = reward / (leaking + onward), leaking / (leaking + onward)
            elif stays and reward == 0:  # waiting for ever is worth as much as ending
                leaking = 1.0
            elif stays:
                into.successor[outcomes], into.probability[outcomes] = place, 1.0
                outcomes += 1
            into.reward[pairs], leak[pairs] = reward, leaking
            pairs += 1
            into.first_outcome[pairs] = outcomes
        into.first_pair[place + 1] = pairs
    for state in states:
        table.member[state] = 0
    return error, math.inf if least < 0 < most else share, error_at_zero
