"""The sentences that the text output and the report share."""

import math

from spec_rl.diagnostics import plural
from spec_rl.output.figures import figure, interval
from spec_rl.problem import Baseline, Result


def confidence(result: Result) -> str:
    return f"{100 * result.options.get('confidence', 0.95):g}% interval"


def value_word(result: Result) -> str:
    return "relative value" if result.gain is not None else "cost" if result.minimized else "value"


def headline(result: Result) -> str:
    """The name of the one figure that sums a result up."""
    return f"start {value_word(result)}" if result.gain is None else "gain"


def findings(result: Result) -> list[str]:
    """The headline figures, and last of all how far to trust them."""
    if result.gain is not None:
        lines = [f"Long-run {'cost' if result.minimized else 'reward'} per step: {figure(result.gain)}."]
    else:
        within = interval(result.start_interval)
        lines = [
            f"Start {value_word(result)}: {figure(result.start_value)}"
            + (f" ({confidence(result)} {within})." if within != "-" else ".")
        ]
    if result.stages:
        lines.append(f"Values and actions are those of the first of {plural(len(result.stages.values), 'decision')}.")
    if result.baseline:
        lines.append(f"The spec's policy {earnings(result.baseline, result)}.")
    if evidence := result.off_policy:
        within = interval(evidence.difference_interval)
        lines += [
            f"The logged policy's is {figure(evidence.logged_value)}, so the difference is"
            f" {figure(evidence.difference, 4)}"
            + (f" ({confidence(result)} {within})." if within != "-" else ", with no interval."),
            f"Effective sample size {evidence.effective_sample_size:,.0f};"
            f" {evidence.untried_share:.1%} of the policy was never"
            f" tried; the counted model says {figure(evidence.model_estimate)}.",
        ]
    return [*lines, trust(result)]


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
    if result.intervals is None:
        return (
            f"Counted from {episodes}, with no error bound:"
            " it is only as good as the counts, and takes the state to be Markov."
        )
    return f"Estimated from {episodes}" + (
        "; cut ones are completed by taking the state to be Markov."
        if result.log["truncated"]
        else "; the intervals show the sampling error."
    )


def log_lines(result: Result) -> list[str]:
    if not (log := result.log) or result.grade:
        return []
    lines = [
        f"Log: {plural(log['steps'], 'step')};"
        f" {log['terminated']:,} terminated and {plural(log['truncated'], 'cut episode')}."
    ]
    if log["columns"]:
        named = {role: names if isinstance(names, str) else " + ".join(names) for role, names in log["columns"].items()}
        lines.append(
            f"Columns: {', '.join(role if role == name else f'{role} = {name}' for role, name in named.items())}."
        )
    return lines
