"""What `export` prints."""

from pathlib import Path

from spec_rl.diagnostics import plural
from spec_rl.output.exported import SPECS
from spec_rl.output.imported import table_beside
from spec_rl.output.text.layout import paragraphs
from spec_rl.questions.export import Export


def render(exported: Export, path: Path) -> str:
    edges = plural(exported.edges, "edge")
    if path.suffix.lower() in SPECS:
        lines = [f"Wrote {path}, and {edges} in {table_beside(path)}."]
    else:
        lines = [
            f'Wrote {edges} to {path}. Read them back with `edges = "{path.name}"` in [model].',
            "A table has no discount or start. To get a spec with those as well, export to a .toml file.",
        ]
    if exported.is_unrolled:
        lines.append("The model changes with the stage, so each state's name has one, and it needs no `horizon`.")
    if exported.setting.episodes is not None:
        lines.append(
            f"It was counted from {plural(exported.setting.episodes, 'episode')}, and is only as good as they are."
        )
    return paragraphs(lines)
