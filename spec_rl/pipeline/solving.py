"""One algorithm on one problem, from the sign of the rewards to the names on the result."""

import math
from dataclasses import replace

from spec_rl.diagnostics import warning
from spec_rl.extension.algorithm import IN_REWARD_UNITS, Algorithm
from spec_rl.extension.registry import Registry
from spec_rl.numerics.counting import unknown_values
from spec_rl.pipeline.calling import call, with_start_value
from spec_rl.pipeline.grading import compare, grade
from spec_rl.pipeline.logs import counted, recommendation
from spec_rl.pipeline.logs.assumptions import with_assumptions_tested
from spec_rl.pipeline.logs.possible import within_the_possible
from spec_rl.pipeline.simulated import on_simulated_log
from spec_rl.problem import Log, Model, Problem, Result


def solve(problem: Problem, algorithm: Algorithm, registry: Registry) -> Result:
    """Minimising is the sign change here: everything below only maximises."""
    if problem.objective == "minimize":
        result = _maximize(problem.maximizing(), _negated(algorithm), registry).negated()
    else:
        result = _maximize(problem, algorithm, registry)
    options = algorithm.model_dump(mode="json", by_alias=True)
    return replace(result, choices=problem.choices, algorithm=algorithm.name, options=options, spec=problem.file)


def _negated(algorithm: Algorithm) -> Algorithm:
    amounts = {
        name: getattr(algorithm, name)
        for name, field in type(algorithm).model_fields.items()
        if IN_REWARD_UNITS in field.metadata
    }
    turned = {name: -amount for name, amount in amounts.items() if amount}
    return algorithm.model_copy(update=turned)


def _maximize(problem: Problem, algorithm: Algorithm, registry: Registry) -> Result:
    source, supports = problem.source, algorithm.supports
    if isinstance(source, Log):
        result = _on_log(problem, algorithm, registry)
    else:
        result = (on_simulated_log if supports.reads == "log" else call)(problem, algorithm, registry)
        result = with_start_value(result, source.start)
    if supports.task != "off-policy":
        result = replace(result, diagnostics=[*result.diagnostics, *unknown_values(source.states, result.values)])

    optimized, best = supports.task == "optimize", result
    if isinstance(source, Model) and not supports.exact and (marks := grade(problem, result, optimized, registry)):
        result, best = replace(result, grade=marks), replace(result, start_value=marks.exact_start_value)
    if optimized and problem.policy is not None and result.baseline is None:
        result = replace(result, baseline=compare(problem, problem.policy, best, registry))
    if result.baseline is not None and not math.isfinite(result.baseline.loss):
        message = (
            "The policy has no value from the start:"
            " it may never end, or its average depends on the state, or data is lacking."
        )
        result = replace(
            result,
            diagnostics=[
                *result.diagnostics,
                warning("unknown-values", f"{message} Solve it with `-a policy-evaluation` to see which.", ("policy",)),
            ],
        )
    if result.gain is not None:  # relative values have no meaningful mean
        result = replace(
            result, start_value=None, baseline=result.baseline and result.baseline._replace(start_value=math.nan)
        )
    return replace(result, optimized=optimized)


def _on_log(problem: Problem, algorithm: Algorithm, registry: Registry) -> Result:
    """Nothing counted from a log has an error bound, and without actions there is no policy to speak of."""
    log, supports = problem.log, algorithm.supports
    if supports.task == "optimize":
        route = recommendation.plan if supports.reads == "model" else recommendation.learn
    else:
        route = counted.evaluate if supports.reads == "model" else call
    result = with_start_value(route(problem, algorithm, registry), log.start)
    result = within_the_possible(problem, with_assumptions_tested(problem, result, supports))
    result = replace(
        result, log=log.summary(), error_bound=None, visits=log.visits if result.visits is None else result.visits
    )
    if log.action is None:
        return replace(result, q=None, choice=None, stages=result.stages and result.stages._replace(choice=None))
    return replace(result, counts=log.pair_counts)
