"""What `algorithms` prints."""

import inspect
import json
from collections.abc import Mapping

from spec_rl.extension.algorithm import Algorithm
from spec_rl.output.summaries import Table
from spec_rl.output.text.layout import aligned, paragraphs

TASKS = {
    "optimize": "finds the best policy",
    "evaluate": "evaluates a policy",
    "off-policy": "evaluates a policy from another's log",
}
ABILITIES = {"undiscounted": "discount 1", "horizon": "a horizon", "average": "the average criterion"}


def overview(algorithms: Mapping[str, type[Algorithm]]) -> str:
    table = Table(
        [
            ("algorithm", list(algorithms)),
            ("what it does", [purpose(kind).partition("\n")[0] for kind in algorithms.values()]),
        ]
    )
    return paragraphs(aligned(table), ["`spec-rl algorithms NAME` lists an algorithm's options."])


def details(kind: type[Algorithm]) -> str:
    abilities = [
        "a discount below 1",
        *(words for ability, words in ABILITIES.items() if getattr(kind.supports, ability)),
    ]
    heading = [
        kind.name,
        *purpose(kind).splitlines(),
        f"It {TASKS[kind.supports.task]}, with {' or '.join(abilities)}.",
    ]
    rows = options(kind)
    return paragraphs(
        heading,
        aligned(Table(list(zip(("option", "default", "meaning"), zip(*rows))))) if rows else ["It has no options."],
    )


def purpose(kind: type[Algorithm]) -> str:
    return inspect.cleandoc(kind.__doc__ or "")


def options(kind: type[Algorithm]) -> list[tuple[str, str, str]]:
    """Each option's name, default and meaning."""
    rows = []
    for name, field in kind.model_fields.items():
        default = field.get_default(call_default_factory=True, validated_data={})
        shown = "required" if field.is_required() else "-" if default is None else json.dumps(default, default=str)
        rows.append((field.alias or name, shown, field.description or ""))
    return rows
