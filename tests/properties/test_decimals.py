"""Formulas against Python's exact fractions."""

import math
import re
from fractions import Fraction
from itertools import product

import numpy as np
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from spec_rl.sources.formula.nodes import evaluate
from spec_rl.sources.formula.scope import Scope

EXACT = {
    "F": Fraction,
    "round": lambda x, digits=0: round(x, int(digits)),
    "floor": lambda x: Fraction(math.floor(x)),
    "ceil": lambda x: Fraction(math.ceil(x)),
}
SMOOTH = ["({} + {})", "({} - {})", "({} * {})", "({} / {})", "min({}, {})", "max({}, -{})", "(abs({}) - {} ** 2)"]
JUMPS = [f"({{}} {symbol} {{}})" for symbol in ("==", "!=", "<", "<=", ">", ">=", "//", "%")]
JUMPS += ["floor({} / {})", "ceil({} * {} * 10)", "round({} + {}, 1)", "round({} - {})", "(0.7 if {} - {} else 0.2)"]
JUMPS += ["(not {} - {})"]
DECIMALS = ["0", "0.1", "0.2", "0.3", "0.05", "0.7", "1", "1.1", "3", "10", "10.1"]
ROWS = list(product(DECIMALS, repeat=2))


def formulas(shapes, leaves):
    return st.recursive(
        st.sampled_from([*DECIMALS, "x", "y", "x", "y"]),
        lambda inner: st.builds(str.format, st.sampled_from(shapes), inner, inner),
        max_leaves=leaves,
    )


def exactly(formula, rows):
    """The value on each row, or `None`."""
    code = compile(re.sub(r"[\d.]+", r"F('\g<0>')", formula), "", "eval")
    for x, y in rows:
        try:
            yield Fraction(eval(code, EXACT, {"x": Fraction(x), "y": Fraction(y)}))
        except ZeroDivisionError:
            yield None


def computed(formula, rows):
    scope = Scope({})
    columns = {scope.declare(name, "number", ()): column for name, column in zip("xy", np.array(rows, float).T)}
    return np.broadcast_to(evaluate(scope.compile(formula, ()), columns), len(rows))


@settings(max_examples=max(300, settings().max_examples))
@given(st.sampled_from(JUMPS), formulas(SMOOTH, 3), formulas(SMOOTH, 3))
def test_every_jump_falls_where_it_does_in_fractions(jump, left, right):
    formula = jump.format(left, right)
    expected = [math.nan if value is None else float(value) for value in exactly(formula, ROWS)]
    np.testing.assert_allclose(computed(formula, ROWS), expected, rtol=1e-7 if "%" in jump else 0, err_msg=formula)


@given(formulas(SMOOTH[:3], 4))
def test_sums_and_products_give_the_float_that_their_decimal_would(formula):
    assert computed(formula, ROWS).tolist() == list(map(float, exactly(formula, ROWS)))


@given(formulas(SMOOTH, 4), st.sampled_from(ROWS))
def test_a_formula_equals_its_exact_value_and_nothing_just_beside_it(formula, row):
    (value,) = exactly(formula, [row])
    assume(value is not None and abs(value) < 100)
    for gap, symbol in (("0", "=="), ("1e-10", "<"), ("-1e-10", ">")):
        assert computed(f"{formula} {symbol} {value} + {gap}", [row]) == 1
