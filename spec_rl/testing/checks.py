"""The checks of the conformance kit. Each takes an algorithm and a tolerance, and raises `AssertionError`."""

import pickle
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from spec_rl.extension.algorithm import Algorithm
from spec_rl.pipeline.api import load, solve
from spec_rl.pipeline.solution import Solution
from spec_rl.problem import Model, Policy, Problem
from spec_rl.problem.arrays import magnitude
from spec_rl.testing import examples, oracle
from spec_rl.testing.strategies import models

POORER_ACTIONS = 2
ROUNDING = 1e-11
"""The oracle's own error, as a share of the rewards' and values' size."""


def right_on_known_problems(algorithm: Algorithm, tolerance: float) -> None:
    for problem in _known(algorithm):
        _require_right(problem, solve(problem, algorithm), tolerance)


def right_on_generated_problems(algorithm: Algorithm, tolerance: float) -> None:
    _for_generated(algorithm, lambda problem: _require_right(problem, solve(problem, algorithm), tolerance))


def error_bound_holds(algorithm: Algorithm, tolerance: float) -> None:
    def check(problem: Problem) -> None:
        result = solve(problem, algorithm)
        if result.error_bound is not None:
            error, scale = _error(problem, result)
            assert error <= result.error_bound + ROUNDING * scale, (
                f"the error {error:g} exceeds the bound {result.error_bound:g}"
            )

    for problem in _known(algorithm):
        check(problem)
    if algorithm.supports.exact:
        _for_generated(algorithm, check)


def intervals_hold(algorithm: Algorithm, tolerance: float) -> None:
    """Over all the known problems, so that chance cannot fail an algorithm that is right."""
    held = []
    for problem in _known(algorithm):
        result, truth = solve(problem, algorithm), oracle.true_values(problem)
        given = [] if result.intervals is None else list(zip(result.intervals, truth))
        given += [(result.start_interval, problem.model.start @ truth)] if result.start_interval else []
        slack = ROUNDING * magnitude(truth)
        held += [low - slack <= true <= high + slack for (low, high), true in given if not np.isnan(low)]
    least = getattr(algorithm, "confidence", 0.95) - 0.3
    assert sum(held) >= least * len(held), f"only {sum(held)} of {len(held)} intervals hold the true value"


def terminal_states_earn_nothing(algorithm: Algorithm, tolerance: float) -> None:
    """Also from a hopeful first guess, which a terminal state must not keep."""
    problem = _asked(algorithm, load(examples.patience(0.5)))
    if "initial_q" in type(algorithm).model_fields:
        algorithm = algorithm.model_copy(update={"initial_q": 5.0})
    values = solve(problem, algorithm).to_dict()["values"]
    assert values["end"] == 0, f"a terminal state is worth {values['end']}"
    assert abs(values["there"] - 8) <= 8 * tolerance + 1e-3, f"a last step that pays 8 is worth {values['there']}"


def reproducible_by_seed(algorithm: Algorithm, tolerance: float) -> None:
    problem = _asked(algorithm, load(examples.gamble(0.9)))
    first, again = (solve(problem, algorithm).to_dict() for _ in range(2))
    assert first == again, "two runs with the same options differ"
    if "seed" in type(algorithm).model_fields and not algorithm.supports.exact:
        other = solve(problem, algorithm.model_copy(update={"seed": first["options"]["seed"] + 1})).to_dict()
        assert other["values"] != first["values"], "another seed gives the very same values, so the seed is ignored"


def leaves_the_problem_unchanged(algorithm: Algorithm, tolerance: float) -> None:
    for problem in (load(examples.gamble(0.9)), examples.lopsided_log(cut=False)):
        problem = _asked(algorithm, problem)
        before = _fingerprint(problem)
        solve(problem, algorithm)
        assert _fingerprint(problem) == before, "solving changed the problem's arrays"


def unknown_stays_unknown(algorithm: Algorithm, tolerance: float) -> None:
    cut = algorithm.supports.cut_episodes or algorithm.supports.reads == "model"
    answer = solve(_asked(algorithm, examples.lopsided_log(cut)), algorithm).to_dict()
    assert answer["error_bound"] is None, "an answer from a log claims a bound"
    assert answer["values"]["porch"] is not None and answer["values"]["porch"] < -1, (
        "a state with data has no sound value"
    )
    for state in ("cellar", "stairs") if cut else ():
        assert answer["values"][state] is None, (
            f"{state} rests on no data, and is given the value {answer['values'][state]}"
        )
    if answer["policy"]:
        assert answer["policy"]["hall"] == "go" and answer["policy"].get("cellar") is None, (
            "an untried action is recommended"
        )


def _asked(algorithm: Algorithm, problem: Problem) -> Problem:
    """The problem with a policy, if the algorithm needs one there."""
    task, is_model = algorithm.supports.task, problem.choices is problem.source
    if task == "optimize" or (task == "evaluate" and not is_model):
        return problem
    return replace(problem, policy=Policy.uniform(problem.choices))


def _variants(algorithm: Algorithm) -> list[dict[str, Any]]:
    supports = algorithm.supports
    variants: list[dict[str, Any]] = [{"discount": 0.5}, {"discount": 0.9, "objective": "minimize"}]
    variants += ([{"discount": 1.0}] if supports.undiscounted else []) + (
        [{"discount": 1.0, "horizon": 3}] if supports.horizon else []
    )
    return variants + ([{"discount": 1.0, "criterion": "average"}] if supports.average else [])


def _known(algorithm: Algorithm) -> Iterator[Problem]:
    for example in (examples.patience, examples.revisits, examples.gamble):
        for variant in _variants(algorithm):
            yield (problem := _asked(algorithm, replace(load(example(0.5)), **variant)))
            if problem.horizon and algorithm.supports.reads == "model":
                leftover = np.where(problem.model.terminal, 0, 20.0)
                yield replace(problem, source=replace(problem.model, final_value=leftover))


def _for_generated(algorithm: Algorithm, check: Callable[[Problem], None]) -> None:
    exact = algorithm.supports.exact

    @st.composite
    def problems(draw: st.DrawFn) -> Problem:
        variant = draw(st.sampled_from(_variants(algorithm)))
        must_end = (variant["discount"] == 1 and "horizon" not in variant) or not exact
        problem = draw(models(max_states=4, max_actions=2 + exact, always_ends=must_end))
        if "criterion" in variant:  # restart in place of ending, which gives every state one gain that is not just 0
            problem = replace(problem, source=examples.restarting(problem.model))
        return _asked(algorithm, replace(problem, **variant))

    phases = [Phase.generate, *([Phase.shrink] if exact else [])]
    chosen = settings(
        max_examples=40 if exact else 8,
        deadline=None,
        derandomize=True,
        database=None,
        phases=phases,
        suppress_health_check=list(HealthCheck),
        report_multiple_bugs=False,
    )
    chosen(given(problems())(lambda problem: check(problem)))()


def _error(problem: Problem, result: Solution) -> tuple[float, float]:
    """The largest error, and the size against which to judge it."""
    truth, model = oracle.true_values(problem), problem.model
    paid = model.reward if model.outcome_reward is None else model.outcome_reward
    found = result.values if result.gain is None else result.gain
    return float(np.abs(found - truth).max()), max(magnitude(truth), magnitude(paid))


def _require_right(problem: Problem, result: Solution, tolerance: float) -> None:
    error, scale = _error(problem, result)
    allowed = tolerance * scale + min(result.claimed_bound, 0.01 * scale + 1e-3)
    hint = f". If that is only noise, pass a `tolerance=` above {tolerance:g}, or more `episodes`"
    hint = "" if result.grade is None else hint
    assert error <= allowed, (
        f"at discount {problem.discount} the values {result.values} should be {oracle.true_values(problem)}{hint}"
    )
    if result.q is not None:
        q = oracle.q_values(problem, result.values)
        # A learner may know its poorer actions less well.
        room = 2 * allowed * (1 if result.grade is None else POORER_ACTIONS)
        assert magnitude(result.q - q) <= room, f"the Q-values {result.q} should be {q}{hint}"
    later = result.stages.values[1:] if result.stages and result.grade is None else ()
    for stage, found in enumerate(later, 1):
        truth = oracle.true_values(replace(problem, horizon=len(later) + 1 - stage))
        assert magnitude(found - truth) <= allowed, f"at stage {stage} the values {found} should be {truth}"
    if result.optimized and problem.horizon is None:
        assert result.choice is not None
        earned = oracle.policy_values(problem, oracle.deterministic(problem.model, result.choice))
        assert np.abs(earned - oracle.true_values(problem)).max() <= 2 * allowed, (
            f"the policy earns {earned}, not {oracle.true_values(problem)}{hint}"
        )


def _fingerprint(problem: Problem) -> bytes:
    source = problem.source
    arrays = [value for name in source.__dataclass_fields__ if isinstance(value := getattr(source, name), np.ndarray)]
    arrays += [source.first_outcome, source.successor, source.probability] if isinstance(source, Model) else []
    return pickle.dumps([array.tolist() for array in arrays] + [problem.policy and problem.policy.probability.tolist()])
