"""A small model as a graph, laid out and drawn by Graphviz."""

import html

from spec_rl.figures import each_figure, percent
from spec_rl.output.policies import Decisions
from spec_rl.output.report.pictures.picture import ACCENT, FAINT, Picture, wrapped
from spec_rl.output.wording import value_word
from spec_rl.problem import Model
from spec_rl.problem.arrays import owners

MOST_STATES = 25
MOST_MOVES, MOST_OTHER_MOVES = 80, 30
WIDEST = 580
"""In points."""
FONT = {"fontname": "Helvetica", "fontsize": 11}


def state_graph(decisions: Decisions) -> Picture | None:
    result, model = decisions.result, decisions.choices
    if not isinstance(model, Model) or len(model.states) > MOST_STATES or model.states.variables:
        return None
    taken = decisions.policy.at(0) > 0 if result.best is None else result.best
    moves: dict[tuple[int, int], list[str]] = {}
    for pair, successor, chance in zip(owners(model.first_outcome), model.successor.tolist(), model.probability):
        action = model.action_of(pair) if model.has_choices and model.action_of(pair) != model.states[successor] else ""
        words = f"{action} {percent(chance, 3) * bool(chance < 1)}".strip()
        moves.setdefault((int(model.pair_state[pair]), successor), []).extend([words] * int(taken[pair]))
    others = sum(not words for words in moves.values())
    if len(moves) - others > MOST_MOVES:
        return None
    caption = f"Each state shows its {value_word(result)}{' at the first decision' * bool(result.stages)}."
    key = [(ACCENT, "the policy's moves" if model.has_choices else "moves")]
    if others > MOST_OTHER_MOVES:
        moves, caption = (
            {ends: words for ends, words in moves.items() if words},
            f"{caption} Only the policy's moves are drawn.",
        )
    elif others:
        key.append((FAINT, "other moves"))
    ends = model.terminal | model.goals
    caption += " An ending has two rings." * bool(ends.any())
    return Picture("States and moves", caption, key=key, svg=_drawn(decisions, moves, ends.tolist()))


def _drawn(decisions: Decisions, moves: dict[tuple[int, int], list[str]], ends: list[bool]) -> str:
    from pygraphviz import AGraph

    graph = AGraph(directed=True, bgcolor="transparent", nodesep=0.25, ranksep=0.3)
    for state, (name, value) in enumerate(zip(decisions.choices.states, each_figure(decisions.result.shown_values, 4))):
        label = _label([*wrapped(name), value])
        graph.add_node(state, label=label, shape="box", style="rounded", peripheries=1 + ends[state], **FONT)
    for (state, successor), words in moves.items():
        label = _label([line for text in words if text for line in wrapped(text)])
        graph.add_edge(
            state, successor, label=label, color=ACCENT if words else FAINT, penwidth=1.6 if words else 0.8, **FONT
        )
    for direction in ("LR", "TB"):
        graph.graph_attr["rankdir"] = direction
        svg: str = graph.draw(format="svg", prog="dot").decode()
        if float(svg.partition('<svg width="')[2].partition("pt")[0]) <= WIDEST:
            break
    return svg[svg.index("<svg") :]


def _label(lines: list[str]) -> str:
    """Graphviz reads entities and backslashes, and escapes the text that it writes."""
    return r"\n".join(html.escape(line).replace("\\", r"\\") for line in lines)
