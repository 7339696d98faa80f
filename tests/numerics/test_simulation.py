import pytest

import spec_rl
from spec_rl import limits
from spec_rl.numerics import simulation
from support import model

LOOP = model(("a", "go", "a", 1, 1))
TEN_STEPS = model(("a", "go", "a", 0.9, 1), ("a", "go", "end", 0.1, 1), terminal=["end"])


def simulate(spec, episodes, seed=0):
    source = spec_rl.load(spec).model
    return simulation.simulate(source, None, episodes=episodes, steps=0, max_steps=10_000, anywhere=False, seed=seed)


@pytest.mark.parametrize(("spec", "episodes"), [(LOOP, 100_000), (TEN_STEPS, 25_000_000), (LOOP, 10**9)])
def test_a_log_that_will_be_too_long_is_refused_early(spec, episodes, monkeypatch):
    blocks = []
    monkeypatch.setattr(simulation, "report_progress", blocks.append)
    with pytest.raises(spec_rl.SpecError, match="limited to 200,000,000 steps"):
        simulate(spec, episodes)
    assert len(blocks) * simulation.BLOCK_STEPS < limits.SIMULATED_STEPS / 200


@pytest.mark.parametrize("spec", [LOOP, TEN_STEPS])
@pytest.mark.parametrize("seed", range(3))
def test_a_log_just_within_the_limit_is_kept(spec, seed, monkeypatch):
    episodes = 50 if spec is LOOP else 50_000
    steps = len(simulate(spec, episodes, seed).state)
    monkeypatch.setattr(limits, "SIMULATED_STEPS", steps + 2_000)
    assert len(simulate(spec, episodes, seed).state) == steps
    monkeypatch.setattr(limits, "SIMULATED_STEPS", steps - 1)
    with pytest.raises(spec_rl.SpecError):
        simulate(spec, episodes, seed)
