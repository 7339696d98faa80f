"""Aligned columns of users' text."""

import unicodedata

from spec_rl.diagnostics import printable
from spec_rl.output.summaries import Block, Table

LONGEST_CELL = 160


def aligned(table: Table, gap: int = 2) -> list[str]:
    """Numbers to the right, and the rest to the left."""
    columns = []
    for heading, cells in table.columns:
        texts = [
            printable(cell if len(cell) <= LONGEST_CELL else cell[: LONGEST_CELL - 3] + "...")
            for cell in (heading, *cells)
        ]
        widths = list(map(_width, texts))
        spaces = [" " * (max(widths) - width) for width in widths]
        columns.append(
            [space + text if heading in table.numeric else text + space for text, space in zip(texts, spaces)]
        )
    return [(" " * gap).join(row).rstrip() for row in zip(*columns)] + [table.note] * bool(table.note)


def paragraphs(*blocks: Block) -> str:
    lines = (aligned(block) if isinstance(block, Table) else block for block in blocks)
    return "\n\n".join("\n".join(map(printable, block)) for block in lines if block)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.combining(letter) else 1 + (unicodedata.east_asian_width(letter) in "WF") for letter in text
    )
