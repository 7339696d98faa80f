"""The update rules. They differ only in how they value what follows a step."""

import math

from spec_rl.numerics import Plan, Step, Table, move_toward, signed


def q_learning(table: Table, plan: Plan, step: Step) -> float:
    """Watkins (1989)."""
    return move_toward(table, plan, step, table.value[step.successor], step.certain, 0)


def sarsa(table: Table, plan: Plan, step: Step) -> float:
    """Rummery and Niranjan (1994)."""
    outlook = table.held[step.next_pair] if step.next_pair >= 0 else table.value[step.successor]
    return move_toward(table, plan, step, outlook, False, 0)


def expected_sarsa(table: Table, plan: Plan, step: Step) -> float:
    """Van Seijen, van Hasselt, Whiteson and Wiering (2009)."""
    first, last = signed(table.first_pair[step.successor]), signed(table.first_pair[step.successor + 1])
    summed = 0.0
    for pair in range(first, last):
        summed += table.held[pair]
    outlook = (1 - plan.epsilon) * table.value[step.successor] + plan.epsilon * summed / max(last - first, 1)
    return move_toward(table, plan, step, outlook, step.certain, 0)


def double_q_learning(table: Table, plan: Plan, step: Step) -> float:
    """Van Hasselt (2010). The coin says which table learns."""
    pairs = len(table.q)
    mine, other = step.coin * pairs, (1 - step.coin) * pairs
    top, outlook = -math.inf, 0.0
    for pair in range(table.first_pair[step.successor], table.first_pair[step.successor + 1]):
        own, second_opinion = table.held[mine + pair], table.held[other + pair]
        outlook = second_opinion if own > top else outlook
        top = max(top, own)
    target = move_toward(table, plan, step, outlook, step.certain, step.coin)
    table.q[step.pair] = (table.copies[step.pair] + table.copies[pairs + step.pair]) / 2
    return target


def td_lambda(table: Table, plan: Plan, step: Step) -> float:
    """Sutton (1988), in its offline form: the return is built backward once the episode is over."""
    outlook = table.value[step.successor]
    if not math.isnan(step.later):
        outlook += plan.decay * (step.later - outlook)
    return move_toward(table, plan, step, outlook, False, 0)
