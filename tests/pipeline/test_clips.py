import pickle
import re

import pytest

import spec_rl
from support import codes


def lost_sales(top, **changes):
    """Zipkin's (2008) test problem with a lead time of 2, whose best cost is 4.40."""
    rules = {
        "state": {"stock": f"0..{top}", "due": "0..10"},
        "action": {"order": "0..10"},
        "random": {"demand": "poisson(5)"},
        "next": {"stock": f"min(max(stock - demand, 0) + due, {top})", "due": "order"},
        "reward": "max(stock - demand, 0) + 4 * max(demand - stock, 0)",
    }
    return {"criterion": "average", "objective": "minimize", "rules": rules | changes}


def walk(move, x="-5..5", settings=None, **more):
    rules = {"state": {"x": x}, "next": {"x": move}, "reward": "x", "start": {"x": 1}, **more}
    return spec_rl.solve({"discount": 0.9, "rules": rules, **(settings or {})}).diagnostics


def test_a_range_that_shapes_the_answer_is_warned_of():
    narrow, wide = spec_rl.solve(lost_sales(10)), spec_rl.solve(lost_sales(20))
    assert codes(narrow.diagnostics) == ["clipped-range"] and "stock ends at 10" in narrow.diagnostics[0].message
    assert not wide.diagnostics and wide.gain == pytest.approx(4.40, abs=0.005) and abs(narrow.gain - 4.40) > 0.1


@pytest.mark.parametrize(
    "limit", [{"action": {"order": "0..top - stock - due"}}, {"allowed": "stock + due + order <= top"}]
)
def test_so_is_a_range_that_limits_the_actions(limit):
    def solved(top):
        keys = {"state": {"stock": "0..top", "due": "0..top"}, "start": {"stock": 0, "due": 0}, **limit}
        spec = lost_sales(top, next={"stock": "max(stock - demand, 0) + due", "due": "order"}, **keys)
        return spec_rl.solve(pickle.loads(pickle.dumps(spec_rl.load(spec | {"parameters": {"top": top}}))))

    narrow, wide = solved(14), solved(22)
    assert narrow.gain == pytest.approx(4.93, abs=0.005) and codes(narrow.diagnostics) == ["clipped-range"]
    assert wide.gain == pytest.approx(4.40, abs=0.005) and not wide.diagnostics


@pytest.mark.parametrize(
    ("move", "keys", "share"),
    [
        ("min(x + 1, 5)", {}, 0.9**3),
        ("clip(x - 1, -5, 5)", {}, 0.9**5),
        ("min(x + 1, 5) if x else 0", {"settings": {"discount": 1, "horizon": 7}}, 0.5),
        ("min(2 * x, 4)", {"x": {"from": 0, "to": 4, "points": 9}}, 0.9),
    ],
)
def test_the_share_is_of_discounted_time(move, keys, share):
    (found,) = walk(move, **keys)
    assert int(re.search(r"(\d+)%", found.message)[1]) == pytest.approx(100 * share, abs=1.5)


@pytest.mark.parametrize(
    ("move", "keys"),
    [
        ("max(x - 1, 0)", {"x": "0..9"}),
        ("max(x - 1, 1)", {"x": "1..9"}),
        ("min(x + 1, 2)", {"x": "0..2"}),
        ("min(x + 1, 4)", {}),
        ("5 if x > 0 else 0", {}),
        ("x + a", {"action": {"a": "0..room"}, "let": {"room": "5 - x"}}),
        ("full", {"let": {"full": "min(x + 1, 5)"}}),
        ("min(x + 1, 5)", {"terminal": "x == 5"}),
        ("min(x + 1, 5)", {"settings": {"horizon": 4}}),
        ("min(x + 1, 5)", {"settings": {"discount": 0}}),
    ],
)
def test_natural_limits_are_quiet(move, keys):
    assert not walk(move, **keys)


def test_the_warning_is_at_the_clip(write):
    text = 'discount = 0.9\n[rules]\nstate = { x = "0..5" }\nnext.x = "min(x + 1, 5)"\nreward = "x"\n'
    assert spec_rl.solve(write("a.toml", text)).diagnostics[0].place == ("a.toml", 4, 22)
