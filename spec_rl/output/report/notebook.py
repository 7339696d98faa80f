"""Results and answers in a notebook: the page's sentences, tables and pictures, with no scripts."""

import base64
from collections.abc import Iterator, Sequence

import numpy as np

from spec_rl.output import summaries, wording
from spec_rl.output.policies import Decisions
from spec_rl.output.report import answer, can_draw
from spec_rl.output.report.blocks import Block, templates
from spec_rl.output.report.pictures import answers
from spec_rl.output.report.pictures.learning import learning_curves
from spec_rl.output.report.pictures.picture import Picture
from spec_rl.output.report.pictures.sweep import sweep
from spec_rl.output.report.questions import blocks_of
from spec_rl.pipeline.solution import Solution, labels
from spec_rl.pipeline.sweeps import summarise
from spec_rl.problem import Model
from spec_rl.questions.answer import Answer

ROWS = 30


def to_html(shown: object) -> str | None:
    if isinstance(shown, Solution):
        blocks = list(_result(shown))
    elif isinstance(shown, Answer):
        blocks = [*blocks_of(shown), *shown.diagnostics]
    else:
        blocks = list(_results(shown)) if isinstance(shown, list) and shown else []
    return templates().get_template("notebook.html").render(blocks=blocks, image=_image) if blocks else None


def _result(result: Solution) -> Iterator[Block]:
    yield [*wording.log_lines(result), *wording.findings(result)]
    yield from result.diagnostics
    more = f"These are {ROWS} of {len(result.values):,} states: `to_frame()` has them all."
    yield summaries.states_table(result, ROWS)._replace(note=more * (len(result.values) > ROWS))
    if result.compared:
        yield from (summaries.policies_table(result, result.compared), answers.policies(result, result.compared))
    if can_draw():
        start = int(np.argmax(result.choices.start)) if isinstance(result.choices, Model) else 0
        yield from answer.pictures(Decisions(result), start)
        yield from learning_curves([(result.algorithm, result)])
    else:
        yield ['For the pictures: pip install "spec-rl[report]".']


def _results(results: Sequence[Solution]) -> Iterator[Block]:
    if results[0].sweep:
        rows = summarise(results)
        yield summaries.sweep_table(rows, results[0])
        yield from sweep(rows, results[0])
    elif len(results) > 1:
        yield summaries.comparison_table(results)
        yield from learning_curves(list(zip(labels(results), results)))
    else:
        yield from _result(results[0])


def _image(picture: Picture) -> str | None:
    """An image keeps its ids and colours to itself, whatever else the notebook holds."""
    if not can_draw():
        return None
    from vl_convert import vegalite_to_svg

    svg = picture.svg or vegalite_to_svg(picture.chart or {}, allowed_base_urls=[])
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
