"""An exported model: a table alone, or a spec with its table beside it."""

from io import BytesIO
from pathlib import Path
from typing import Any

from spec_rl.output.files import create, require_new, require_writable
from spec_rl.output.imported import spec_text, table_beside
from spec_rl.output.tables import frame_of, require_table_name, write_columns, write_frames
from spec_rl.questions.export import Export
from spec_rl.spec.document import Document

SPECS = (".toml", ".json")


def require_room(path: Path, document: Document) -> None:
    if path.suffix.lower() in SPECS:
        require_new([path, table_beside(path)])
    require_writable(require_table_name(path, *SPECS), [document])


def write_export(exported: Export, path: Path) -> None:
    if path.suffix.lower() not in SPECS:
        return write_columns(exported.columns, path)
    table, content = table_beside(path), BytesIO()
    write_frames(iter([frame_of(exported.columns)]), table, content)
    create({path: spec_text(reading(exported, table), path).encode(errors="replace"), table: content.getvalue()})


def reading(exported: Export, table: Path) -> dict[str, Any]:
    """The spec that reads the table back."""
    return exported.reads_back | {"model": {"edges": table.name, **exported.reads_back["model"]}}
