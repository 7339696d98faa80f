import random

import pytest

import spec_rl
from support import answer, codes, episodes, fault


def spec(write, rows, name="log.csv", **keys):
    text = "episode,state,reward\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)
    return {"discount": 0.9, "log": {"file": write(name, text), "terminal": ["end"], **keys}}


def test_the_states_are_named_oldest_first():
    written = episodes("A+1 -> B+2 -> A+4 -> end", "B+8 -> A+2 -> end")
    written["log"]["history"] = 2
    assert answer(written)["values"] == {"A": 7, "B -> A": 3, "B": 10, "A -> B": 6}


@pytest.mark.parametrize("length", [2, 3])
@pytest.mark.parametrize("last_step", ["survived", "unknown"])
def test_history_is_like_a_column_that_holds_it(write, length, last_step):
    rng, plain, spelled = random.Random(0), [], []
    for episode in range(400):
        states = rng.choices("ab", k=rng.randint(1, 6))
        rewards = [rng.randint(1, 9) for _ in states]
        if (closing := rng.choice(["end", "a", None])) is not None:
            states, rewards = [*states, closing], [*rewards, ""]
        for time, (state, reward) in enumerate(zip(states, rewards)):
            plain.append((episode, state, reward))
            recent = states[: time + 1][-length:]
            spelled.append((episode, state if state == "end" else " -> ".join(recent), reward))
    found = answer(spec(write, plain, history=length, last_step=last_step))
    expected = answer(spec(write, spelled, "spelled.csv", last_step=last_step))
    assert found["values"] == pytest.approx(expected["values"])
    assert found["start_value"] == pytest.approx(expected["start_value"])


def test_history_mends_a_state_that_is_not_markov(write):
    rng, rows = random.Random(0), []
    for episode in range(2000):
        page = rng.choice(["ad", "search"])
        rows += [(episode, page, 0), (episode, "cart", 0)]
        buys = rng.random() < (0.1 if page == "ad" else 0.9)
        rows += [(episode, "pay", 10), (episode, "end", "")] if buys else [(episode, "end", "")]
        if page == "search" and episode % 2:  # cut at the cart
            rows[-2 - buys :] = [(episode, "cart", "")]
    forgetful, mended = (spec_rl.solve(spec(write, rows, history=length)) for length in (1, 2))
    assert "not-markov" in codes(forgetful.diagnostics)
    assert "not-markov" not in codes(mended.diagnostics)
    assert mended.start_interval[0] < 0.5 * 10 * 0.9**2 < mended.start_interval[1]


@pytest.mark.parametrize(
    ("state", "keys", "code"),
    [
        ("a", {"history": 0}, "invalid-value"),
        ("a", {"history": 11}, "invalid-value"),
        ("a", {"history": 2, "one_step": True}, "conflicting-keys"),
        ("a -> b", {"history": 2}, "invalid-name"),
    ],
)
def test_refusals(write, state, keys, code):
    assert fault(spec(write, [(1, state, 1), (1, "end", "")], **keys)).code == code
