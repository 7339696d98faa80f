"""Running an algorithm that reads logs on a model, by way of episodes simulated from it."""

from dataclasses import replace

import numpy as np

from spec_rl.diagnostics import SpecError, error, plural, quoted
from spec_rl.estimation.possible import within_the_possible
from spec_rl.extension.algorithm import Algorithm, Sampler
from spec_rl.numerics import mean_value, simulate
from spec_rl.numerics.graph import endings
from spec_rl.pipeline.calling import call
from spec_rl.problem import Log, Model, Policy, Problem, Result
from spec_rl.problem.arrays import Floats, spread
from spec_rl.problem.findings import LogSummary
from spec_rl.problem.signs import Interval

WHOLE_EPISODE = 10_000
CUT_AFTER = {"evaluate": 100, "optimize": 100, "off-policy": 5}
"""For an algorithm that completes cut episodes. Importance weights grow apart with every step."""


def on_simulated_log(problem: Problem, algorithm: Algorithm) -> Result:
    """An evaluator sees episodes of the policy; any other algorithm, those of a uniformly random one."""
    model, options = problem.model, algorithm if isinstance(algorithm, Sampler) else Sampler()
    log = _episodes(problem, algorithm, options)
    if not algorithm.supports.cut_episodes and log.cut.any():
        message = (
            f"{quoted(algorithm.name)} needs whole episodes, and some simulated ones did not reach a terminal state."
        )
        raise SpecError(error("unsupported", f"{message} Raise `max_steps`, or use another algorithm.", ("algorithm",)))
    pairs = model.find_pairs(log.choices.pair_state, log.choices.pair_action)
    target = (
        Policy(problem.policy.probability[pairs])
        if problem.policy and algorithm.supports.task == "off-policy"
        else None
    )
    simulated = replace(problem, source=log, policy=target)
    result = within_the_possible(simulated, call(simulated, algorithm))

    q = None
    if result.q is not None:
        q = np.full(len(model.reward), np.nan)
        q[pairs] = result.q
    if result.start_value is None or options.starts == "anywhere" or (model.start * log.terminal).any():
        result = replace(
            result,
            start_value=mean_value(model.start, result.values),
            start_interval=_start_interval(model, result.intervals),
        )
    return replace(
        result,
        q=q,
        choice=None if result.choice is None else np.append(pairs, -1)[result.choice],
        eligible=None,
        diagnostics=[one for one in result.diagnostics if one.code != "no-interval"],  # the grade says more
        findings=[*result.findings, LogSummary.of(log, with_counts=False)],
        work=f"{plural(len(log.state), 'step')} in {plural(len(log.last_state), 'episode')}",
    )


def _episodes(problem: Problem, algorithm: Algorithm, options: Sampler) -> Log:
    model, supports = problem.model, algorithm.supports
    # A state that can only stay put for nothing is as good as terminal, and would fill the log.
    moving = spread(~endings(model) | model.goals, model.first_pair)
    moving |= not (moving & (model.start > 0)[model.pair_state]).any()
    played = model.select(moving)
    whole = not supports.cut_episodes or (options.starts == "start" and supports.task != "off-policy")
    return simulate(
        played,
        Policy(problem.policy.probability[moving]) if problem.policy and supports.task == "evaluate" else None,
        episodes=options.episodes,
        steps=int(np.clip(200 * len(model.reward), 1_000_000, 20_000_000)),
        max_steps=options.max_steps or (WHOLE_EPISODE if whole else CUT_AFTER[supports.task]),
        anywhere=options.starts == "anywhere",
        seed=options.seed,
    )


def _start_interval(model: Model, intervals: Floats | None) -> Interval | None:
    """The mean of the states' intervals, which errs on the wide side however their errors are related."""
    if intervals is None:
        return None
    starts = (model.start > 0) & ~model.terminal
    low, high = (model.start[starts, None] * intervals[starts]).sum(axis=0).tolist()
    return None if np.isnan(low) else (low, high)
