"""Small valid problems, as the data of a spec or as a loaded `Problem`."""

from collections.abc import Sequence
from typing import Any

from hypothesis import strategies as st

from spec_rl.pipeline.api import load
from spec_rl.problem import Problem

Spec = dict[str, Any]
REWARDS = st.integers(-8, 8).map(lambda quarters: quarters / 4)


@st.composite
def model_specs(
    draw: st.DrawFn,
    *,
    max_states: int = 5,
    max_actions: int = 3,
    discounts: Sequence[float] = (0.0, 0.5, 0.9),
    deterministic: bool = False,
    always_ends: bool = False,
    endings: bool = True,
) -> Spec:
    """States `s0`, `s1`... and perhaps a terminal `end`. With `always_ends`, every action may lead there."""
    states = [f"s{index}" for index in range(draw(st.integers(1, max_states)))]
    targets = [*states, *(["end"] if always_ends or (endings and draw(st.booleans())) else [])]
    edges = []
    for state in states:
        for action in range(draw(st.integers(1, max_actions))):
            outcome = st.tuples(st.sampled_from(targets), st.integers(1, 3), st.just(0.0) | REWARDS)
            outcomes = draw(st.lists(outcome, min_size=1, max_size=1 if deterministic else 3))
            outcomes += [("end", 2, draw(REWARDS))] if always_ends else []
            total = sum(weight for _, weight, _ in outcomes)
            edges += [
                {"from": state, "action": f"a{action}", "to": target, "probability": weight / total, "reward": reward}
                for target, weight, reward in outcomes
            ]
    model = {"states": targets, "terminal": targets[len(states) :], "edges": edges}
    return {"discount": draw(st.sampled_from(discounts)), "model": model}


@st.composite
def log_specs(
    draw: st.DrawFn,
    *,
    max_states: int = 4,
    max_episodes: int = 6,
    discounts: Sequence[float] = (0.0, 0.5, 0.9, 1.0),
    actions: bool = False,
    cuts: bool = False,
    repeats: bool = True,
) -> Spec:
    """Inline episodes. With `cuts` some may stop in a state; without `repeats` none visits a state twice."""
    names = st.sampled_from([f"s{index}" for index in range(max_states)])
    paths = draw(
        st.lists(st.lists(names, min_size=1, max_size=8, unique=not repeats), min_size=1, max_size=max_episodes)
    )
    episodes = []
    for path in paths:
        steps: list[dict[str, Any]] = [{"state": state, "reward": draw(REWARDS)} for state in path]
        for step in steps if actions else ():
            step |= {"action": draw(st.sampled_from(["a0", "a1"])), "propensity": 0.5}
        if cuts and draw(st.booleans()):
            steps.append({"state": draw(st.sampled_from(sorted({state for one in paths for state in one})))})
        episodes.append(steps)
    return {"discount": draw(st.sampled_from(discounts)), "log": {"episodes": episodes}}


def models(**options: Any) -> st.SearchStrategy[Problem]:
    """Problems with a `Model`. Takes the options of `model_specs`."""
    return model_specs(**options).map(load)


def logs(**options: Any) -> st.SearchStrategy[Problem]:
    """Problems with a `Log`. Takes the options of `log_specs`."""
    return log_specs(**options).map(load)
