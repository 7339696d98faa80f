"""What one result recommends, and how far to trust it."""

from collections.abc import Iterator, Sequence

import numpy as np

from spec_rl.diagnostics import plural
from spec_rl.output import maps, summaries, wording
from spec_rl.output.policies import NO_ACTION, TERMINAL, Decisions, acts
from spec_rl.output.report.blocks import Block, Folded, Lead, Verbatim
from spec_rl.output.report.lookup import BASELINE
from spec_rl.output.report.pictures.graph import state_graph
from spec_rl.output.report.pictures.picture import Picture
from spec_rl.output.report.pictures.policy import policy
from spec_rl.output.report.pictures.states import values
from spec_rl.output.summaries import Table
from spec_rl.pipeline.solution import Solution
from spec_rl.problem import Policy
from spec_rl.problem.findings import Unfinished

FEW_STATES, FEW_NAMES = 12, 30
CONFOUNDING = (
    "It takes the log to hold whatever decided the actions. If something else did, the comparison can be wrong."
)
TABLE_ROWS, RULES = 500, 100


def foremost(results: Sequence[Solution]) -> Solution:
    """The one to recommend from: an optimum before an evaluation, exact before sampled, and then the least loss."""

    def rank(result: Solution) -> tuple[bool, bool, list[float]]:
        faults = [result.grade.policy_loss, result.grade.value_error] if result.grade else []
        return not result.optimized, result.is_provisional, np.nan_to_num(faults).tolist()

    return min(results, key=rank)


def is_small(result: Solution) -> bool:
    """Whether its table is the plainest way to tell it."""
    return len(result.values) <= (FEW_STATES if result.states.variables else FEW_NAMES) and not maps.drawing_of(result)


def verdict(result: Solution) -> str | None:
    return next((line for line in wording.findings(result) if line.startswith("Verdict: ")), None)


def recommendation(decisions: Decisions, start: int, is_stated: bool) -> str:
    """One sentence. `is_stated` is whether that is the only start."""
    result = decisions.result
    if result.verdict not in (None, "better"):
        return ""
    if not (result.optimized and result.choices.has_choices) or result.finding(Unfinished):
        return ""
    first, opening = " at first" * decisions.varies, "Learned" if result.grade else "Recommended"
    codes, later = decisions.at(), " Later stages differ." * decisions.varies
    acting = np.flatnonzero(acts(codes))
    lines, whole = decisions.rules(6) if len(decisions.axes) == 1 and result.states.variables else ([], False)
    if len(acting) <= 4 and not whole:
        lines, whole = [f"{result.states[one]}: {decisions.words(one, codes[one])}" for one in acting.tolist()], True
    if whole and (lines := [line for line in lines if not line.endswith(tuple(NO_ACTION[TERMINAL:]))]):
        return f"{opening}{first}: {'; '.join(line.replace(': ', ' → ', 1) for line in lines)}.{later}"
    if is_stated and start in acting:
        return f"{opening} at the start, in {result.states[start]}: {decisions.words(start, codes[start])}.{later}"
    depends = ", ".join([*(result.states.variables or ["the state"]), *["the stage"] * decisions.varies])
    return f"{opening}: the policy below, which goes by {' and '.join(depends.rsplit(', ', 1))}."


def trust(result: Solution) -> Iterator[Block]:
    headline, *others = wording.findings(result)
    yield Lead(headline)
    yield [line for line in others if not line.startswith(("Verdict: ", "Values and actions are"))]
    yield [CONFOUNDING] * bool(result.off_policy)


def pictures(decisions: Decisions, start: int) -> list[Picture]:
    """The policy's first."""
    result, graph = decisions.result, state_graph(decisions)
    shown = (graph and result.intervals is None and not result.stages) or maps.drawing_of(result)
    return list(filter(None, [*policy(decisions, start), graph, None if shown else values(result, start)]))


def states_table(decisions: Decisions, logged: Policy | None) -> Table:
    """With the policy that is evaluated, the one that made the log, and what becomes of the action later."""
    result = decisions.result
    (columns, numeric, _), shown = (
        summaries.states_table(result, TABLE_ROWS),
        range(min(len(result.values), TABLE_ROWS)),
    )
    columns = [(BASELINE if heading == "baseline" else heading, cells) for heading, cells in columns]
    if result.choice is not None and result.choices.has_choices:  # beside its state, where a phone shows it
        columns.insert(1, columns.pop())

    def actions(of: Decisions) -> list[str]:
        codes = of.at()
        return [of.words(state, codes[state]) for state in shown]

    if result.choices.has_choices and result.choice is None and (result.off_policy or not logged):
        columns.insert(1, ("proposed action" if logged else "action", actions(decisions)))
    if result.choices.has_choices and logged:
        columns.append(("logged actions", actions(Decisions(result, logged))))
    if decisions.policy.stages is not None and result.choices.has_choices:
        columns.append(("by stage", decisions.by_stage(len(shown))))
    notes = ["Figures are those of the first decision, stage 0."] * bool(result.stages)
    notes += [f"These are the first {TABLE_ROWS} of {len(result.values):,} states."] * (len(result.values) > TABLE_ROWS)
    return Table(columns, [*numeric, BASELINE], " ".join(notes))


def tables(decisions: Decisions, logged: Policy | None) -> Iterator[Block]:
    """The policy and the values in words, for paper and for a reader with no scripts."""
    result, count = decisions.result, len(decisions.result.values)
    chooses = result.choices.has_choices and (result.choice is not None or not result.log)
    if chooses and result.states.variables and not maps.drawing_of(result) and count > FEW_STATES:
        lines, whole = decisions.rules(RULES)
        rest = [f"Those are the first {RULES} lines. In all: {decisions.usage()}."] * (not whole)
        yield Folded(f"The policy as rules{', at the first decision' * decisions.varies}", [Verbatim(lines), rest])
    if not is_small(result):
        yield Folded(
            f"A table of {'all' if count <= TABLE_ROWS else f'{TABLE_ROWS} of the'} {plural(count, 'state')}",
            [states_table(decisions, logged)],
            True,
        )
    if count <= 40 and result.choices.has_choices and (matrices := summaries.q_tables(result, "★ ")):
        words = f"Each action's {wording.value_word(result)}{' at the first decision' * bool(result.stages)}."
        star = (
            "what the policy takes, to keep the bounds"
            if result.has_a_binding_bound
            else "the policy's choice, and any that tie"
        )
        yield Folded("The Q matrix", [[words + f" A star marks {star}." * result.optimized], *matrices])
