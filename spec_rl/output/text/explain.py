"""What `explain` prints."""

import math

from spec_rl.diagnostics import plural
from spec_rl.figures import figure, figures, percent, supported
from spec_rl.output.summaries import Block, Table
from spec_rl.output.text.layout import paragraphs
from spec_rl.problem import Average
from spec_rl.questions.explain import Explanation, Option

ACTIONS = 12
SUCCESSORS = 3


def render(explanation: Explanation) -> str:
    return paragraphs(*blocks(explanation))


def blocks(explanation: Explanation) -> list[Block]:
    setting, actions = explanation.setting, explanation.actions
    where = explanation.state + ("" if explanation.stage is None else f" at stage {explanation.stage}")
    if not actions:
        return [[f"{setting.title}: {where} is terminal, so there is nothing to decide. It is worth 0."]]
    shown = {name: one for rank, (name, one) in enumerate(actions.items()) if rank < ACTIONS or one.probability}
    more = f"... and {len(actions) - len(shown):,} worse actions, which --format json lists." * (shown != actions)
    return [_verdict(explanation, where), _table(explanation, shown)._replace(note=more), _trust(explanation)]


def _verdict(explanation: Explanation, where: str) -> list[str]:
    setting, actions = explanation.setting, explanation.actions
    taken = {name: one for name, one in actions.items() if one.probability}
    said = " or ".join(name + f" ({percent(one.probability)})" * (len(taken) > 1) for name, one in taken.items())
    lines = [f"{setting.title}: in {where}, the choice{setting.following} is {said or 'not known'}."]
    (best, top), others = (
        next(iter(actions.items())),
        [(name, one) for name, one in actions.items() if name not in taken],
    )
    if taken and not any(one.regret == 0 for one in taken.values()) and top.regret == 0:
        lead = min(one.regret for one in taken.values())
        lines.append(f"Taking {best} instead, just this once, would be better by {figure(lead, 5)}.")
    elif taken and others:
        name, rival = others[0]
        worse = ("costs {} more" if setting.minimized else "earns {} less").format(figure(rival.regret, 5))
        how = (
            "is just as good"
            if rival.regret == 0
            else worse
            if math.isfinite(rival.regret)
            else "is worse without limit"
            if rival.regret > 0
            else "has no known value"
        )
        lines.append(f"The next best, {name}, {how}{', with the constraints priced in' * explanation.priced}.")
    return lines


def _table(explanation: Explanation, shown: dict[str, Option]) -> Table:
    setting, options = explanation.setting, list(shown.values())
    per_step = isinstance(setting.optimality, Average)
    values = [float(supported(one.value, 0 if per_step else explanation.error_bound or 0)) for one in options]
    numbers = [
        (setting.optimality.value_word(setting.minimized), figures(values)),
        ("regret", figures((one.regret for one in options), 5)),
        ("this step", figures(one.reward for one in options)),
    ]
    for name in options[0].measures:
        numbers.append((name, figures((one.step_measures if per_step else one.measures)[name] for one in options)))
    if options[0].seen is not None:
        numbers.append(("seen", [f"{one.seen:,}" for one in options]))
    ahead = [
        "; ".join(f"{state} {percent(chance, 3)}" for state, chance in list(one.successors.items())[:SUCCESSORS])
        for one in options
    ]
    return Table([("action", list(shown)), *numbers, ("most likely next", ahead)], dict(numbers))


def _trust(explanation: Explanation) -> list[str]:
    setting, measured = explanation.setting, any(one.measures for one in explanation.actions.values())
    lines = ["Each row takes that action once, and keeps to the policy afterwards."]
    if isinstance(setting.optimality, Average):
        lines += ["The measures are this step's alone, since one action does not move a long-run average."] * measured
    if setting.episodes is not None:
        counted = f"Counted from {plural(setting.episodes, 'episode')}, with no error bound"
        return [*lines, f"{counted}: an action that was seldom seen may only have been lucky, or unlucky."]
    if isinstance(setting.optimality, Average) or not (bound := explanation.error_bound or 1e-300) < math.inf:
        return [*lines, "Worked out from the model, with no sampling."]
    return [*lines, f"Worked out from the model: the values that follow are proven to within {bound:.1e}."]
