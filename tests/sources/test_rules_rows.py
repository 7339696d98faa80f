"""Shared rows of outcomes, and the rewards that samples are paid."""

import pickle
from collections import defaultdict
from itertools import product

import numpy as np
import pytest

import spec_rl
from spec_rl import limits
from spec_rl.numerics import follow, simulate
from spec_rl.pipeline.loading import build_source
from spec_rl.problem import Policy
from spec_rl.sources.rules import sizes
from spec_rl.spec.document import Document
from support import answer, fault

MOVES = [[0.5, 0.5, 0], [0.25, 0.5, 0.25], [0.125, 0.125, 0.75]]


def savings(top=29, **changes):
    rules = {
        "state": {"held": f"0..{top}", "level": "0..2"},
        "action": {"kept": f"0..min(held + level, {top})"},
        "random": {"drawn": "categorical(moves[level])", "luck": "bernoulli(1 / (2 + held))"},
        "next": {"held": "kept", "level": "drawn"},
        "reward": "held - kept + held * drawn * luck",
    }
    return {"discount": 0.9, "parameters": {"moves": MOVES}, "rules": rules | changes}


def one_state(draw, reward, **settings):
    return {"discount": 0, "rules": {"state": {"x": "0..0"}, "random": {"d": draw}, "reward": reward}, **settings}


def by_hand(state, action):
    """The chance of each successor and reward."""
    held, level, kept = (int(part.split("=")[1]) for part in f"{state},{action}".split(","))
    chances = defaultdict(float)
    for drawn, luck in product(np.flatnonzero(MOVES[level]), (0, 1)):
        paid = held - kept + held * drawn * luck
        chances[f"held={kept},level={drawn}", paid] += MOVES[level][drawn] * (1 if luck else 1 + held) / (2 + held)
    return chances


def sampled(model, pair):
    outcomes, sure, extra = model.payouts
    chances = defaultdict(float)
    for entry in range(*(ends[pair] for ends in outcomes.spans())):
        chances[model.states[outcomes.successor[entry]], sure[pair] + extra[entry]] += outcomes.probability[entry]
    return chances


@pytest.mark.parametrize("start", [{}, {"start": {"held": 0, "level": 0}}])
def test_each_distinct_row_is_stored_once_across_batches(monkeypatch, start):
    monkeypatch.setattr(sizes, "BATCH_PAIRS", 50)
    model = spec_rl.load(savings(**start)).model
    assert len(model.outcomes.first) - 1 == 30 * 3 and model.outcome_reward is None
    for pair, state in enumerate(model.pair_state):
        chances, successors = by_hand(model.states[state], model.action_of(pair)), defaultdict(float)
        for (successor, _), chance in chances.items():
            successors[successor] += chance
        rows = slice(*model.first_outcome[pair : pair + 2])
        assert dict(zip(model.states.take(model.successor[rows]), model.probability[rows])) == pytest.approx(successors)
        assert model.reward[pair] == pytest.approx(sum(paid * chance for (_, paid), chance in chances.items()))


def test_rows_are_plain_where_sharing_saves_little():
    assert spec_rl.load(savings(top=2)).model.outcomes.row is None


def test_limits_count_stored_outcomes_and_guard_the_copy(monkeypatch):
    monkeypatch.setattr(limits, "OUTCOMES", 2_000)
    model = build_source(Document(savings(reward="held - kept"))).source
    with pytest.raises(spec_rl.SpecError) as failure:
        model.successor  # noqa: B018
    assert failure.value.diagnostics[0].code == "too-large"
    assert fault(savings(top=400, reward="held - kept")).code == "too-large"


def test_real_rewards_follow_a_model_through_its_changes():
    model = spec_rl.load(savings(top=7)).model
    poor = model.select(np.isin(model.pair_action, model.actions.find_all(["kept=0", "kept=2", "kept=3"])))
    poor = pickle.loads(pickle.dumps(poor.among(np.isin(np.arange(24) // 3, [0, 2, 3, 6])).negated()))
    for pair, state in enumerate(poor.pair_state):
        chances = by_hand(poor.states[state], poor.action_of(pair))
        assert sampled(poor, pair) == pytest.approx({(to, -paid): chance for (to, paid), chance in chances.items()})


def test_a_mixed_policy_is_paid_real_rewards():
    model = spec_rl.load(savings(top=9)).model
    chain = pickle.loads(pickle.dumps(follow(model, Policy.uniform(model))))
    for state, name in enumerate(model.states):
        chances = defaultdict(float)
        for pair in model.pairs_of(state):
            for outcome, chance in by_hand(name, model.action_of(pair)).items():
                chances[outcome] += chance / len(model.pairs_of(state))
        assert sampled(chain, state) == pytest.approx(chances)


def test_a_chance_of_ruin_has_spread():
    model = spec_rl.load(one_state("bernoulli(0.01)", "-1000 * d")).model
    paid = simulate(model, None, episodes=20_000, steps=0, max_steps=1, anywhere=False, seed=1).reward
    assert set(paid) == {0, -1000} and np.mean(paid < 0) == pytest.approx(0.01, abs=0.003)


@pytest.mark.parametrize(("draw", "reward", "certain"), [("bernoulli(0.5)", "d", False), ("bernoulli(1)", "d", True)])
def test_noise_in_the_reward_alone_is_chance(draw, reward, certain):
    assert spec_rl.load(one_state(draw, reward)).model.is_deterministic == certain


def test_a_learner_averages_noisy_rewards():
    found = answer(one_state("bernoulli(0.25)", "4 * d", algorithm={"name": "q-learning", "episodes": 2000}))
    assert found["start_value"] == pytest.approx(1, abs=0.1) and found["start_value"] != 1


def test_q_learning_shows_maximisation_bias():
    """Sutton and Barto's example 6.7: every bet loses on average, yet the best estimate among them is a gain."""
    rules = {
        "state": {"at": "0..2"},
        "action": {"bet": "0..19 * at"},
        "random": {"won": "bernoulli(0.5)"},
        "next": {"at": "at + 1"},
        "reward": "at * (2 * won - 1.1)",
        "terminal": "at == 2",
    }
    algorithm = {"name": "q-learning", "episodes": 2000, "learning_rate": 0.3, "epsilon": 1}
    assert answer({"discount": 1, "rules": rules, "algorithm": algorithm})["values"]["at=0"] > 0.2


def test_a_replay_draws_its_rewards():
    replay = {"name": "q-learning", "replay": [["x=0", "x=0"]], "learning_rate": 1}
    specs = (one_state("bernoulli(0.5)", "6 * d + 1", algorithm=replay | {"seed": seed}) for seed in range(12))
    assert {answer(spec)["start_value"] for spec in specs} == {1, 7}


def test_only_a_sampler_is_refused_too_many_rewards(monkeypatch):
    monkeypatch.setattr(limits, "DRAW_ROWS", 100)
    spec = one_state("uniform(0, 1000)", "d")
    assert answer(spec)["start_value"] == pytest.approx(500)
    with pytest.raises(spec_rl.SpecError) as failure:
        spec_rl.solve(spec | {"algorithm": "q-learning"})
    (found,) = failure.value.diagnostics
    assert found.code == "too-large" and "sample" in found.message
