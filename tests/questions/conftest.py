import pytest


@pytest.fixture
def funnel():
    """A visitor buys with a chance of 1/3, and takes 10/3 steps, of which 2 are at home."""
    edges = [
        {"from": "home", "to": "home", "probability": 1 / 6},
        {"from": "home", "to": "cart", "probability": 2 / 3, "clicks": 2},
        {"from": "home", "to": "left", "probability": 1 / 6},
        {"from": "cart", "to": "home", "probability": 1 / 2},
        {"from": "cart", "to": "bought", "probability": 1 / 4, "reward": 30, "clicks": "1 + 2"},
        {"from": "cart", "to": "left", "probability": 1 / 4},
    ]
    measures = {"buys": "next_state == 'bought'", "clicked": "clicks"}
    return {
        "discount": 1,
        "model": {"edges": edges, "start": "home", "terminal": ["bought", "left"]},
        "measures": measures,
    }


@pytest.fixture
def stall():
    """One decision, made twice: bake 0 to 2 loaves at `cost` each, for a demand of 0, 1 or 2 at 3 each."""
    rules = {
        "state": {"day": "0..0"},
        "action": {"bake": "0..2"},
        "random": {"demand": {"0": 0.25, "1": 0.25, "2": 0.5}, "rain": "bernoulli(0.2)"},
        "let": {"sold": "min(bake, demand)"},
        "reward": "3 * sold - cost * bake",
    }
    measures = {"waste": "bake - sold", "served": {"ratio": ["sold", "demand"]}, "wet": "rain * sold"}
    return {"discount": 1, "horizon": 2, "parameters": {"cost": 1}, "rules": rules, "measures": measures}
