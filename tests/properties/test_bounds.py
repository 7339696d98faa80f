"""Proven bounds against exact fractions, with no allowance for noise."""

import math
from fractions import Fraction

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import exactly
import spec_rl
from exactly import WAYS, policies, spec_of, tables

TENTHS = st.just(Fraction(0)) | st.integers(-9, 9).map(lambda tenths: Fraction(tenths, 10))
UNITS = st.sampled_from([-1, 0, 1])
COSTS = st.sampled_from([0, -1, Fraction(-3, 10)])
CANCELLING = st.sampled_from([10**12, -(10**12), Fraction(1, 1000)])
FINE = Fraction(1, 10**100)
every_way = pytest.mark.parametrize("way", WAYS)


def require_within_bounds(result, found, truth, earned):
    """The optimum and what the policy earns are both within each state's own bound."""
    for index, state in enumerate(result.states):
        if found.get(state) is not None and state in truth:
            bound = Fraction(result.error_bound if result.error_bounds is None else result.error_bounds[index])
            assert bound <= result.error_bound
            assert abs(Fraction(found[state]) - truth[state]) <= bound + FINE
            assert abs(Fraction(found[state]) - earned[state]) <= 2 * result.error_bound + FINE


@every_way
@given(tables(TENTHS, rare=True) | tables(CANCELLING), st.sampled_from(["0.5", "0.99", "0.9999999"]))
def test_discounted(way, table, discount):
    result = exactly.solve(spec_of(table, discount=float(discount)), way)
    each = [exactly.discounted_values(policy, Fraction(discount)) for policy in policies(table)]
    found, truth = result.to_dict(), {state: max(one[state] for one in each) for state in table}
    earned = exactly.discounted_values(exactly.chosen(table, found), Fraction(discount))
    require_within_bounds(result, found["values"], truth, earned)


@every_way
@given(tables(TENTHS) | tables(UNITS) | tables(COSTS, rare=True))
@example({"s0": [[("end", Fraction(2, 5), Fraction(-4, 10)), ("end", Fraction(3, 5), Fraction(3, 10))]]})
@example(
    {
        "s0": [[("s0", Fraction(2, 5), 0), ("s1", Fraction(3, 5), 0)]],
        "s1": [[("s0", Fraction(1, 3), Fraction(6, 10)), ("s2", Fraction(2, 3), 0)]],
        "s2": [[("s1", 1, Fraction(-3, 10))], [("end", 1, Fraction(-7, 10))]],
    }
)
def test_undiscounted_with_traps_and_loops(way, table):
    each = [exactly.totals(policy) for policy in policies(table)]
    truth = {state: max((one[state] for one in each if one[state] is not None), default=-math.inf) for state in table}
    finite = {state for state in table if abs(truth[state]) < math.inf}
    settled = {state for state in finite if all(one[state] is not None for one in each)}
    try:
        result = exactly.solve(spec_of(table, discount=1), way)
    except spec_rl.SpecError as refusal:
        assert refusal.diagnostics[0].code == "no-finite-answer"
        assert not any(truth[state] for state in settled)
        return
    found = result.to_dict()
    assert settled <= {state for state in table if found["values"][state] is not None} <= finite
    require_within_bounds(result, found["values"], truth, exactly.totals(exactly.chosen(table, found)))


@every_way
@given(tables(TENTHS) | tables(TENTHS, ending=False) | tables(UNITS, rare=True, ending=False))
def test_average_with_several_closed_classes(way, table):
    result = exactly.solve(spec_of(table, discount=1, criterion="average"), way)
    each = [exactly.gains(policy) for policy in policies(table)]
    found, truth = result.to_dict(), {state: max(one[state] for one in each) for state in table}
    gains = found["gains"] or dict.fromkeys(table, result.gain)
    require_within_bounds(result, gains, truth, exactly.gains(exactly.chosen(table, found)))
