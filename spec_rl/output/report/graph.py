"""A small model as a graph, with the best moves marked."""

import networkx as nx
import numpy as np
from matplotlib.patches import FancyArrowPatch

from spec_rl.figures import figures
from spec_rl.output.report.canvas import ACCENT, FAINT, INK, Picture, canvas, picture, short
from spec_rl.pipeline.solution import Solution
from spec_rl.problem import Model
from spec_rl.problem.arrays import Floats, owners

MOST_STATES = 25
MOST_EDGES = 120
RADIUS = 21
"""Of a state's circle, in points."""


def state_graph(result: Solution) -> Picture | None:
    model = result.choices
    if not isinstance(model, Model) or len(model.states) > MOST_STATES or model.drawing or model.states.variables:
        return None
    edges: dict[tuple[int, int], list[str]] = {}
    for pair, successor in zip(owners(model.first_outcome).tolist(), model.successor.tolist()):
        state = int(model.pair_state[pair])
        is_best = (
            result.best[pair] if result.best is not None else result.choice is not None and result.choice[state] == pair
        )
        edges.setdefault((state, successor), []).extend(
            [model.action_of(pair)] if is_best and model.has_choices else []
        )
    if len(edges) > MOST_EDGES:
        return None

    place, axes = _layout(len(model.states), list(edges)), canvas(8, 3 + len(model.states) ** 0.5 * 0.6)
    for (state, successor), best in sorted(edges.items(), key=lambda edge: bool(edge[1])):
        colour, width = (ACCENT, 2.0) if best else (FAINT, 1.0)
        named = short(", ".join(name for name in dict.fromkeys(best) if name != model.states[successor]))
        if state == successor:
            axes.annotate(
                f"↻ {named}",
                tuple(place[state]),
                (0, RADIUS + 3),
                textcoords="offset points",
                ha="center",
                color=colour,
                size=9,
            )
            continue
        ends = tuple(place[state]), tuple(place[successor])
        axes.add_patch(
            FancyArrowPatch(
                *ends,
                arrowstyle="-|>",
                mutation_scale=13,
                shrinkA=RADIUS,
                shrinkB=RADIUS,
                connectionstyle="arc3,rad=0.12",
                color=colour,
                lw=width,
            )
        )
        if named:
            x, y = 0.6 * place[state] + 0.4 * place[successor]
            axes.text(
                x,
                y,
                named,
                color=ACCENT,
                size=8,
                ha="center",
                va="center",
                bbox={"fc": "white", "ec": "none", "pad": 1, "alpha": 0.8},
            )
    fills = np.where(model.terminal | model.goals, "#d3f0dd", "#eef4fa")
    axes.scatter(place[:, 0], place[:, 1], s=(2 * RADIUS) ** 2, c=fills, edgecolors=INK, linewidths=0.8, zorder=3)
    for (x, y), name, value in zip(place, model.states, figures(result.shown_values, 3)):
        axes.annotate(short(name, 12), (x, y), (0, 2), textcoords="offset points", ha="center", weight="bold", zorder=4)
        axes.annotate(value, (x, y), (0, -10), textcoords="offset points", ha="center", size=8, zorder=4)
    low, high = place.min(axis=0), place.max(axis=0)
    margin = 0.16 * np.maximum(high - low, 0.5)
    axes.set(xlim=(low[0] - margin[0], high[0] + margin[0]), ylim=(low[1] - margin[1], high[1] + margin[1]))
    axes.set_axis_off()
    return picture(
        axes, "States and moves", "Each state shows its value. The policy's moves are blue, and endings are green."
    )


def _layout(size: int, edges: list[tuple[int, int]]) -> Floats:
    """Place states so that distances on the page follow distances in the graph, the long way across the page."""
    graph = nx.empty_graph(size)
    graph.add_edges_from(edges)
    steps = dict(nx.all_pairs_shortest_path_length(graph))
    apart = 1 + max(max(row.values()) for row in steps.values())  # for states that no path joins
    distances = {state: dict.fromkeys(graph, apart) | row for state, row in steps.items()}
    # The spectral layout is a start with few crossings, and a little of a circle parts the states that it stacks.
    spectral, circle = nx.spectral_layout(graph), nx.circular_layout(graph)
    start = {state: spectral[state] + 0.05 * circle[state] for state in graph}
    place = np.array(list(nx.kamada_kawai_layout(graph, distances, start).values()))
    turned: Floats = place @ np.linalg.svd(place)[2].T
    turned[:, 1] *= np.ptp(turned[:, 1]) > 0.1 * np.ptp(turned[:, 0])  # a chain is a straight line
    return turned
