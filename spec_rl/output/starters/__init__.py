"""What `spec-rl new` writes. The templates stand beside this file."""

import json
import re
import shlex
from importlib.resources import files
from pathlib import Path
from string import Template

import tomli

from spec_rl.extension.registry import installed

KINDS = ("model", "log", "grid", "rules", "plugin")


def starter(kind: str, path: Path) -> tuple[dict[Path, bytes], str]:
    """The files to write, and the command to run next."""
    if kind == "plugin":
        where = shlex.quote(str(path if path.is_absolute() else f"./{path}"))
        return _plugin(path), f"pip install -e {where}'[test]' && pytest {where}"
    text = _template(kind)
    if path.suffix.lower() == ".json":
        text = json.dumps(tomli.loads(text), indent=2) + "\n"
    elif path.suffix.lower() != ".toml":
        path = path.with_name(f"{path.name}.toml")
    return {path: text.encode()}, f"spec-rl solve {shlex.quote(str(path))}"


def _plugin(folder: Path) -> dict[Path, bytes]:
    words = re.findall("[a-z0-9]+", folder.resolve().name.lower())
    words = words[2:] if words[:2] == ["spec", "rl"] else words
    name, module = "-".join(words), "_".join(["spec_rl", *words])
    taken = {*installed().algorithms, *(kind.__module__.partition(".")[0] for kind in installed().algorithms.values())}
    if not name[:1].isalpha() or {name, module} & taken:
        raise ValueError("the folder's name becomes the algorithm's, so it must start with a letter and be new")
    fields = {"name": name, "module": module, "Class": "".join(map(str.capitalize, words)) + "Algorithm"}
    places = {
        "pyproject": "pyproject.toml",
        "readme": "README.md",
        "module": f"src/{module}/__init__.py",
        "tests": f"tests/test_{module}.py",
    }
    return {
        folder / place: Template(_template(f"plugin_{part}")).substitute(fields).encode()
        for part, place in places.items()
    }


def _template(name: str) -> str:
    return files(__name__).joinpath(f"{name}.template").read_text(encoding="utf-8")
