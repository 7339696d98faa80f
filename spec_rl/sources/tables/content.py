"""A table file's bytes: unzipped, and as UTF-8 if it is text."""

import gzip
import mmap
import zlib
from pathlib import Path

import numpy as np

from spec_rl import limits
from spec_rl.diagnostics import Place, SpecError, error, quoted

Content = Path | bytes
"""A file that can be read as it is stays on disk."""
BLOCK = 1 << 24
HEAD_BYTES = 1 << 20


def view(content: Content) -> bytes | mmap.mmap:
    if isinstance(content, bytes) or not content.stat().st_size:
        return content if isinstance(content, bytes) else b""
    with content.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def unzipped(path: Path) -> Content:
    if view(path)[:2] != b"\x1f\x8b":
        return path.absolute()  # Polars would look for ~/a.csv in the home folder
    # Real tables shrink some twentyfold, so a far higher ratio is refused without unpacking it all.
    most = min(limits.UNZIPPED_BYTES, max(limits.UNZIPPED_RATIO * path.stat().st_size, 16 * BLOCK))
    blocks: list[bytes] = []
    try:
        with gzip.open(path) as file:
            while block := file.read(BLOCK):
                blocks.append(block)
                if len(blocks) * BLOCK > most + BLOCK:
                    message = (
                        f"{quoted(path.name)} unpacks to more than its limit of {most // 2**20:,} MiB."
                        " Unzip or split it."
                    )
                    raise SpecError(error("too-large", message, Place(str(path))))
    except (OSError, EOFError, zlib.error) as failure:
        raise SpecError(
            error("unreadable-file", f"The gzip data is damaged ({failure}). Copy it again.", Place(str(path)))
        ) from None
    return b"".join(blocks)


def as_utf8(content: Content, name: str) -> Content:
    data = view(content)
    if np.frombuffer(data, np.int8).min(initial=1) > 0:  # plain ASCII, which need not be copied into memory
        return content
    from ftfy import guess_bytes

    try:
        text, _ = guess_bytes(data[:])
        if "\0" not in text:
            return text.removeprefix("\ufeff").encode()
    except UnicodeError:
        pass
    message = "This is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV or as an Excel workbook."
    raise SpecError(error("unreadable-file", message, Place(name)))
