"""Small models in exact fractions, solved by trying every policy. Nothing here is shared with a planner."""

import math
from fractions import Fraction
from itertools import product
from unittest.mock import patch

from hypothesis import strategies as st

import spec_rl
from spec_rl.exact import average, discounted, evaluation
from spec_rl.exact.componentwise import cyclic
from support import model

END = "end"
# Each way to solve, with what makes `optimal` treat a small model as it would a large one of some shape.
LARGE = {(module, "SMALL_STATES"): 0 for module in (average, discounted, evaluation, cyclic)}
WAYS = {
    "optimal": {},
    "value-iteration": {},
    "policy-iteration": {},
    "narrow": LARGE | {(discounted, "TINY_STATES"): 0},
    "planar": LARGE | {(evaluation, "ALLOWANCE"): 0, (cyclic, "PATIENCE"): dict.fromkeys((False, True), (1000, 4000))},
}


def solve(spec, way, **options):
    patches = [patch.object(module, name, value) for (module, name), value in WAYS[way].items()]
    for one in patches:
        one.start()
    try:
        return spec_rl.solve(spec, "optimal" if WAYS[way] else way, **options)
    finally:
        patch.stopall()


@st.composite
def tables(draw, rewards, rare=False, ending=True):
    """For each state, a list of actions; for each action, a list of (successor, chance, reward)."""
    states = [f"s{index}" for index in range(draw(st.integers(1, 4)))]
    targets = st.sampled_from([*states, *([END] if ending else [])])
    weights = st.sampled_from([1, 2, 3, *([Fraction(1, 10**12), Fraction(1, 10**6)] if rare else [])])

    def action():
        outcomes = draw(st.lists(st.tuples(targets, weights, rewards), min_size=1, max_size=3))
        return [(to, Fraction(weight) / sum(one[1] for one in outcomes), paid) for to, weight, paid in outcomes]

    return {state: [action() for _ in range(draw(st.integers(1, 2)))] for state in states}


def spec_of(table, **settings):
    edges = [
        (state, f"a{index}", to, float(chance), float(reward))
        for state, actions in table.items()
        for index, outcomes in enumerate(actions)
        for to, chance, reward in outcomes
    ]
    return model(*edges, terminal=[END] if any(edge[2] == END for edge in edges) else [], **settings)


def policies(table):
    return [dict(zip(table, actions)) for actions in product(*table.values())]


def chosen(table, result):
    """A state that is given no action gets its first."""
    return {state: table[state][int((result["policy"].get(state) or "a0")[1:])] for state in table}


def mean_rewards(policy):
    return {state: sum(chance * reward for _, chance, reward in outcomes) for state, outcomes in policy.items()}


def discounted_values(policy, discount):
    """By Gauss-Jordan elimination."""
    states, rewards = list(policy), mean_rewards(policy)
    rows = [
        [(state == other) - discount * sum(p for to, p, _ in policy[state] if to == other) for other in states]
        + [rewards[state]]
        for state in states
    ]
    for index in range(len(rows)):
        pivot = [entry / rows[index][index] for entry in rows[index]]
        rows = [
            pivot if at == index else [a - row[index] * b for a, b in zip(row, pivot)] for at, row in enumerate(rows)
        ]
    return {state: row[-1] for state, row in zip(states, rows)}


IMPATIENCE = Fraction(1, 10**200)
"""So small that the discounted values are the limits at discount 1, to over a hundred digits."""


def gains(policy):
    return {state: value * IMPATIENCE for state, value in discounted_values(policy, 1 - IMPATIENCE).items()}


def reached(policy, state):
    found = [state]
    for one in found:
        found += {to for to, _, _ in policy.get(one, ())} - set(found)
    return set(found)


def totals(policy):
    """Infinite where the policy may loop for ever with a gain, or else with a loss; `None` if its rewards cancel."""
    values, rewards, rate = discounted_values(policy, 1 - IMPATIENCE), mean_rewards(policy), gains(policy)
    looping = {one for one in policy if rewards[one] and all(one in reached(policy, to) for to in reached(policy, one))}

    def total(state):
        rates = [rate[one] for one in reached(policy, state) & looping]
        if not rates:
            return values[state]
        return math.inf if max(rates) > 1e-100 else -math.inf if min(rates) < -1e-100 else None

    return {state: total(state) for state in policy}
