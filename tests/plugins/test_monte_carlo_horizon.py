"""Monte Carlo under a horizon."""

from functools import cache

import numpy as np
import polars as pl
import pytest

import spec_rl
from support import answer, episodes, fault

MOVES = np.array([[0.6, 0.3, 0.1], [0.2, 0.6, 0.2]])  # the third state is terminal
PAY = np.array([1.0, 4.0])


def played(rng, count, lengths):
    """Each episode as its steps, and the state where it stopped."""
    for _ in range(count):
        state, steps, length = 0, [], rng.choice(lengths)
        while state < 2 and len(steps) < length:
            steps.append((state, PAY[state] + rng.normal()))
            state = int(np.searchsorted(MOVES[state].cumsum(), rng.random()))
        yield steps, state


def logged(recorded, closing_rows=True):
    rows = [
        (episode, state, reward)
        for episode, (steps, last) in enumerate(recorded)
        for state, reward in steps + [(last, None)] * (closing_rows or last == 2)
    ]
    frame = pl.DataFrame(rows, ["episode", "state", "reward"], orient="row")
    return spec_rl.read_log(frame, terminal=[2], last_step="survived")


@pytest.mark.parametrize("name", ["first-visit-mc", "every-visit-mc"])
@pytest.mark.parametrize("lengths", [[1000], [1, 2, 4]])
@pytest.mark.parametrize("horizon", [1, 3, 40])
def test_every_stage_follows_the_definition(name, lengths, horizon):
    recorded = [*played(np.random.default_rng(0), 40, lengths), *[([], 1)] * (len(lengths) > 1)]

    @cache
    def value(state, left):
        if state == 2 or left <= 0:
            return 0
        returns = []
        for steps, last in recorded:
            times = [time for time, step in enumerate(steps) if step[0] == state]
            for time in times if name == "every-visit-mc" else times[:1]:
                seen, length = steps[time : time + left], len(steps) - time
                paid = sum(0.9**later * reward for later, (_, reward) in enumerate(seen))
                returns.append(paid + 0.9**length * value(last, left - length))
        return np.mean(returns)

    result = spec_rl.solve(spec_rl.Problem(logged(recorded), 0.9, horizon=horizon), name)
    expected = [[value(state, left) for state in range(3)] for left in range(horizon, 0, -1)]
    assert result.stages.values == pytest.approx(np.array(expected))


@pytest.mark.parametrize("closing_rows", [True, False])
def test_a_long_horizon_gives_the_discounted_answer_and_its_intervals(closing_rows):
    log = logged(played(np.random.default_rng(0), 300, [1, 2, 4]), closing_rows)
    staged, endless = (spec_rl.solve(spec_rl.Problem(log, 0.9, horizon=horizon)) for horizon in (200, None))
    assert staged.values == pytest.approx(endless.values)
    assert staged.intervals[:2] == pytest.approx(endless.intervals[:2], rel=1e-3)
    assert staged.start_interval == pytest.approx(endless.start_interval, rel=1e-3)


@pytest.mark.parametrize("lengths", [[1000], [1, 2, 3]])
def test_the_interval_holds(lengths):
    rng, held = np.random.default_rng(0), 0
    truth = sum(np.linalg.matrix_power(MOVES[:, :2], time) @ PAY for time in range(6))[0]
    for _ in range(100):
        interval = spec_rl.solve(spec_rl.Problem(logged(played(rng, 150, lengths)), 1, horizon=6)).start_interval
        held += interval is not None and interval[0] < truth < interval[1]
    assert 89 <= held <= 99


def test_an_interval_stands_only_beside_its_own_value():
    rules = {"state": {"n": "0..3"}, "random": {"up": "bernoulli(0.5)"}, "next": {"n": "n + up"}, "reward": "n"}
    spec = {"discount": 1, "horizon": 3, "rules": rules | {"start": {"n": 0}}}
    table = spec_rl.solve(spec, "first-visit-mc", episodes=500).to_frame()
    assert table.drop_nulls("low").select("stage", "state").rows() == [(0, "n=0")]


def test_the_trace_stops_at_the_horizon():
    spec = episodes("A+1 -> B+2 -> B+4 -> end", "A+3 -> B", horizon=2)
    lines = list(map(str, spec_rl.solve(spec, trace=True).trace))
    assert [line.partition(": ")[2] for line in lines[:3]] == [
        "G(A) = 1 + 2 = 3",
        "G(B) = 2 + 4 = 6",
        "G(A) = 3 + 2 = 5",
    ]


def test_a_state_with_no_steps_matters_only_within_the_horizon():
    rows = pl.DataFrame({"episode": [1, 1, 1], "state": list("ABC"), "reward": [1, 2, None]})
    log = spec_rl.read_log(rows, ending="truncated")
    assert [answer(spec_rl.Problem(log, 1, horizon=horizon))["values"]["A"] for horizon in (2, 3)] == [3, None]


def test_what_a_simulated_log_cannot_show_is_refused():
    rules = {"state": {"x": "0..1"}, "action": {"a": "0..1"}, "next": {"x": "a"}, "reward": "3 * x - a"}
    spec = {"discount": 1, "horizon": 3, "rules": rules}
    assert "stage" in fault(spec | {"policy": spec_rl.solve(spec)}, "first-visit-mc").message
    spec |= {"policy": "uniform", "rules": rules | {"final_value": "x"}}
    assert "final_value" in fault(spec, "first-visit-mc").message
