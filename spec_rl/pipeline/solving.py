"""One algorithm on one problem, from the sign of the rewards to the names on the result."""

import math
from dataclasses import fields, replace
from functools import partial

from spec_rl.diagnostics import warning
from spec_rl.exact import grading
from spec_rl.extension.algorithm import Algorithm, Planner
from spec_rl.numerics.counting import mean_value, unknown_values
from spec_rl.pipeline.calling import bounded, call
from spec_rl.pipeline.clips import clipped_ranges
from spec_rl.pipeline.gaps import without_gaps
from spec_rl.pipeline.solution import Solution
from spec_rl.problem import Log, Model, Problem, Result
from spec_rl.problem.findings import Baseline, Grade, LogSummary, Unfinished
from spec_rl.problem.findings.questions import Constrained
from spec_rl.problem.questions import Questions
from spec_rl.problem.signs import negated_fields

NO_BASELINE = "The policy has no value from the start: it may never end"
LACKING_DATA = ", or data is lacking. Solve it with `-a policy-evaluation` to see which"


def solve(problem: Problem, algorithm: Algorithm, questions: Questions | None = None) -> Solution:
    """Minimising is the sign change here: everything below only maximises."""
    minimized, optimized = problem.objective == "minimize", algorithm.supports.task == "optimize"
    source = problem.source
    asked, used = (problem.maximizing(), _negated(algorithm)) if minimized else (problem, algorithm)
    result = _on_log(asked, used) if isinstance(problem.source, Log) else _on_model(asked, used, questions)
    explained = any(one.code == "no-finite-value" for one in result.diagnostics)
    explained |= isinstance(problem.source, Model) and problem.source.staged is not None
    if algorithm.supports.task != "off-policy" and not explained:
        result = result.with_diagnostics(*unknown_values(problem.source.states, result.values))
    if (baseline := result.finding(Baseline)) and not math.isfinite(baseline.loss):
        why = LACKING_DATA if isinstance(source, Log) else ""
        result = result.with_diagnostics(warning("unknown-values", f"{NO_BASELINE}{why}.", ("policy",)))
    claimed, finished = result.error_bound, not result.finding(Unfinished)
    if isinstance(source, Model) and not result.finding(Constrained):
        result = bounded(asked, algorithm, result)
    result = without_gaps(problem, result.negated() if minimized else result)
    start_error = (
        (result.error_bound or 0) if result.error_bounds is None else mean_value(source.start, result.error_bounds)
    )
    is_mean = isinstance(source, Model) and source.default_start and source.start.max() < 1
    return Solution(
        **{field.name: getattr(result, field.name) for field in fields(Result)},
        choices=problem.choices,
        optimality=problem.optimality,
        minimized=minimized,
        algorithm=algorithm.name,
        options=algorithm.model_dump(mode="json", by_alias=True),
        optimized=optimized,
        claimed_bound=(claimed or 0.0) * finished,
        start_error=start_error * finished,
        discretised=isinstance(source, Model) and source.discretised,
        default_start=is_mean and (result.gain is None or result.gains is not None),
    )


def _negated(algorithm: Algorithm) -> Algorithm:
    return algorithm.model_copy(update={name: amount for name, amount in negated_fields(algorithm).items() if amount})


def _on_model(problem: Problem, algorithm: Algorithm, questions: Questions | None) -> Result:
    supports, optimized = algorithm.supports, algorithm.supports.task == "optimize"
    if supports.reads == "log":
        from spec_rl.pipeline.simulated import on_simulated_log

        result = on_simulated_log(problem, algorithm)
    elif questions and questions.constraints:
        from spec_rl.exact.constrained import constrained_optimum

        result = constrained_optimum(
            problem, questions, lambda priced: bounded(priced, algorithm, call(priced, algorithm))
        )
    else:
        result = call(problem, algorithm)
    best = result = grading.with_start_value(problem, result)
    result = result if supports.exact else grading.graded(problem, result, optimized)
    if result.finding(Unfinished):
        return result
    if optimized and supports.exact:
        result = result.with_diagnostics(*clipped_ranges(problem, result))
    if not supports.exact and (grade := result.finding(Grade)):
        best = replace(result, start_value=grade.exact_start_value)
    if optimized and problem.policy is not None:
        result = result.with_findings(grading.baseline(problem, grading.earned_by(problem, problem.policy), best))
    return result


def _on_log(problem: Problem, algorithm: Algorithm) -> Result:
    """Nothing counted from a log has an error bound, and without actions there is no policy to speak of."""
    from spec_rl.estimation import counted, recommendation

    log, supports, solver = problem.log, algorithm.supports, partial(call, algorithm=algorithm)
    if supports.task != "optimize":
        result = counted.evaluate(problem, solver) if supports.reads == "model" else solver(problem)
    elif supports.reads == "model":
        result = recommendation.plan(problem, solver, cautious=not isinstance(algorithm, Planner) or algorithm.cautious)
    else:
        result = recommendation.learn(problem, solver)
    result = held_to_the_log(problem, result, supports.task == "optimize", from_returns=supports.reads == "log")
    result = result.with_findings(LogSummary.of(log, with_counts=True))
    result = replace(result, error_bound=None, visits=log.visits if result.visits is None else result.visits)
    if log.action is None:
        return replace(result, q=None, choice=None, stages=result.stages and result.stages._replace(choice=None))
    return result


def held_to_the_log(problem: Problem, result: Result, optimized: bool, from_returns: bool) -> Result:
    """With its start value, and only the intervals that the log's episodes and rewards bear out."""
    from spec_rl.estimation import assumptions, possible

    result = assumptions.tested(problem, grading.with_start_value(problem, result), optimized, from_returns)
    return possible.within_the_possible(problem, result)
