"""The sentences that the text output and the report share."""

import math
from collections.abc import Iterator

from spec_rl.diagnostics import plural
from spec_rl.output.figures import figure, interval
from spec_rl.problem import Baseline, Result
from spec_rl.problem.naming import verdict

EVALUATED = {
    "better": "this policy is better than the logged one",
    "worse": "this policy is worse than the logged one",
    "cannot tell": "cannot tell whether this policy is better or worse than the logged one",
}
RECOMMENDED = {
    "better": "the recommendation is better than the logged policy",
    "worse": "nothing is shown to be better, and this policy is worse than the logged one, so keep to that",
    "cannot tell": "nothing is shown to be better than the logged policy",
}
LAST_ROW = {
    "survived": 'a step that did not end it (`last_step = "survived"`)',
    "unknown": 'only where it stopped (`last_step = "unknown"`)',
}
MARKOV = {
    "passed": "a test did not refute, and cannot prove",
    "failed": "the log refutes",
    "untested": "the log has too few different histories to test",
}


def confidence(result: Result) -> str:
    return f"{100 * result.options.get('confidence', 0.95):g}% interval"


def value_word(result: Result) -> str:
    return "relative value" if result.gain is not None else "cost" if result.minimized else "value"


def headline(result: Result) -> str:
    """The name of the one figure that sums a result up."""
    return f"start {value_word(result)}" if result.gain is None else "gain"


def findings(result: Result) -> list[str]:
    """The headline figures, and last of all how far to trust them."""
    if result.gain is None:
        lead, amount = f"Start {value_word(result)}", result.start_value
    else:
        lead, amount = f"Long-run {'cost' if result.minimized else 'reward'} per step", result.gain
    evidence = result.off_policy
    where = ", on episodes that did not choose the policy" if evidence and evidence.basis == "held-out" else ""
    lines = [f"{lead}: {figure(amount)}{_within(result, result.start_interval)}{where}."]
    if result.stages:
        lines.append(f"Values and actions are those of the first of {plural(len(result.stages.values), 'decision')}.")
    if evidence:
        lines += [
            f"The logged policy's is {figure(evidence.logged_value)}, so the difference is"
            f" {figure(evidence.difference, 4)}{_within(result, evidence.difference_interval)}.",
            f"Verdict: {(RECOMMENDED if result.optimized else EVALUATED)[str(result.verdict)]}.",
            f"Effective sample size {evidence.effective_sample_size:,.0f};"
            f" {evidence.untried_share:.1%} of the policy was never"
            f" tried; the counted model says {figure(evidence.model_estimate)}.",
        ]
    if result.baseline:
        lines.append(f"The spec's policy {_baseline(result.baseline, result)}.")
    return [*lines, *_assumptions(result), *result.notes, trust(result)]


def _within(result: Result, ends: tuple[float, float] | None) -> str:
    return "" if interval(ends) == "-" else f" ({confidence(result)} {interval(ends)})"


def _baseline(baseline: Baseline, result: Result) -> str:
    if result.off_policy is None or not math.isfinite(baseline.loss):
        return earnings(baseline, result)
    earned = baseline.start_value if baseline.gain is None else baseline.gain
    judged = verdict(baseline.loss_interval, less_is_better=True)
    return (
        f"{'costs' if result.minimized else 'earns'} {figure(earned)}, and so loses"
        f" {figure(baseline.loss, 4)}{_within(result, baseline.loss_interval)}: "
        + ("the log cannot tell it from" if judged == "cannot tell" else f"it is {judged} than")
        + " the recommendation"
    )


def _assumptions(result: Result) -> Iterator[str]:
    if result.assumptions is None:
        return
    observed, share, markov = result.assumptions
    if share > 0:
        amount = "Under 1%" if share < 0.01 else f"{min(share, 0.99) if observed else 1:.0%}"
        yield (
            f"{amount} of the start {value_word(result)} is extrapolated past the cuts;"
            f" {figure(observed, 4)} comes before them."
        )
    if markov:
        yield f"The answer takes the state to be Markov, which {MARKOV[markov]}."


def earnings(policy: Baseline, best: Result) -> str:
    if math.isinf(policy.loss):
        return "may never end, so it has no finite value"
    earned, optimum = (policy.start_value, best.start_value) if policy.gain is None else (policy.gain, best.gain)
    share = f" ({policy.loss / abs(optimum):.1%})" if optimum and policy.loss > 0 else ""
    where = "from the start" if policy.gain is None else "a step"
    return (
        f"{'costs' if best.minimized else 'earns'} {figure(earned)} {where}, and so loses"
        f" {figure(policy.loss, 4)}{share}"
    )


def trust(result: Result) -> str:
    if result.grade:
        error, loss, _ = result.grade
        losing = (
            ""
            if math.isnan(loss)
            else ", and the policy may never end"
            if math.isinf(loss)
            else f", and the policy loses {figure(loss, 3)}"
        )
        off = f"values are off by up to {figure(error, 3)}" if error else "the values are right"
        return f"Sampled{f' ({result.work})' if result.work else ''}. Against the exact answer, {off}{losing}."
    if result.error_bound is not None:
        return (
            f"Proven: {'every value' if result.gain is None else 'that average'} is within"
            f" {max(result.error_bound, 1e-300):.1e} of the truth."
        )
    if result.log is None:
        return "No error bound is known for this answer."
    episodes = plural(result.log["episodes"], "episode")
    if result.intervals is not None or result.off_policy is not None:
        return f"Estimated from {episodes}{'; the intervals show the sampling error' if result.start_interval else ''}."
    flattery = ", and flatters the policy that they chose" if result.optimized and result.choices.has_choices else ""
    return f"Counted from {episodes}, with no error bound: it is only as good as the counts{flattery}."


def log_lines(result: Result) -> list[str]:
    if not (log := result.log) or result.grade:
        return []
    lines = [
        f"Log: {plural(log['steps'], 'step')};"
        f" {log['terminated']:,} terminated and {plural(log['truncated'], 'cut episode')}."
    ]
    if log["last_step"]:
        lines.append(f"The last row of a cut episode is read as {LAST_ROW[log['last_step']]}.")
    if log["columns"]:
        named = {role: names if isinstance(names, str) else " + ".join(names) for role, names in log["columns"].items()}
        lines.append(
            f"Columns: {', '.join(role if role == name else f'{role} = {name}' for role, name in named.items())}."
        )
    return lines
