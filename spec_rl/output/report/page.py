"""The page: its chapters, and the scripts that go with them."""

import base64
import hashlib
import html
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

import vl_convert
from platformdirs import user_cache_path

from spec_rl.diagnostics import Diagnostic, SpecError
from spec_rl.output.files import create, write_whole
from spec_rl.output.report.blocks import templates
from spec_rl.output.report.chapter import chapter
from spec_rl.pipeline.batch import Report, Request


@dataclass(frozen=True, repr=False)
class Page:
    html: str
    diagnostics: Sequence[Diagnostic]

    def save(self, path: str | Path) -> None:
        write_whole(Path(path), lambda file: file.write(self.html.encode(errors="replace")))

    def _repr_html_(self) -> str:
        frame = 'title="The report" sandbox="allow-scripts" style="width: 100%; height: 80vh; border: 0"'
        framed = self.html.replace("<head>", '<head><base href="about:srcdoc">', 1)  # keeps its links within it
        return f'<iframe {frame} srcdoc="{html.escape(framed)}"></iframe>'


def page(report: Report, request: Request, draws: int | None = None) -> Page:
    folder = files(__package__) / "templates"
    own = [(folder / name).read_text(encoding="utf-8") for name in ("unpack.js", "lookup.js", "pictures.js")]
    scripts = [*own[:2], _charting_library(), own[2]]
    hashes = [base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts]
    chapters = [chapter(spec, request, draws) for spec in report.specs]
    text = templates().get_template("page.html").render(chapters=chapters, scripts=scripts, hashes=hashes)
    return Page(text, report.diagnostics)


def _charting_library() -> str:
    """Vega, Vega-Lite and Vega-Embed. Bundling them takes longer than most reports, so the result is kept."""
    kept = user_cache_path("spec-rl") / f"vega-{version('vl-convert-python')}.js"
    with suppress(OSError):
        return kept.read_text(encoding="utf-8")
    script = vl_convert.javascript_bundle()  # type: ignore[call-arg]
    with suppress(SpecError):
        create({kept: script.encode()})
    return script
