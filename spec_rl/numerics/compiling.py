"""From a plain loop to machine code, by Numba.

Numba's cache cannot see an edit to a constant or a helper in another file. So code is kept on disk only if all of it
comes from packages that asked for that, and under a name that changes with any of their files.
"""

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from inspect import getmembers
from pathlib import Path
from types import FunctionType
from typing import Any

from spec_rl.diagnostics import Place, PluginError, error

_kept = {"spec_rl"}


def keep_compiled(package: str) -> None:
    """Let a package's loops be interpreted when their work is small, and cached on disk when it is not.

    They must allocate nothing, index safely, and read constants only from the package's own source.
    """
    _kept.add(package)


def is_kept(code: Any) -> bool:
    return str(code.__module__).partition(".")[0] in _kept


def compiled(function: Any, classes: tuple[type, ...]) -> Callable[..., Any]:
    """`classes` are named tuples among the arguments, whose methods the loop may call."""
    import numba

    methods = [found for kind in classes for found in getmembers(kind, _is_plain) if not found[0].startswith("__")]
    for name, _ in methods:
        _register_method(name)
    for helper in _with_helpers([*(method for _, method in methods), *_called_by(function)]):
        _register(helper)
    if not all(map(is_kept, (function, *classes))):
        return partial(_run_or_refuse, numba.njit(function, nogil=True, error_model="numpy", boundscheck=True))
    named = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    named.__qualname__ = "_".join([function.__name__, *(kind.__name__ for kind in classes[:1]), _sources_stamp()])
    jit = partial(numba.njit, named, nogil=True, error_model="numpy", _nrt=False, no_cfunc_wrapper=True)
    try:
        return partial(_run_cached, jit(cache=True), jit())
    except RuntimeError:  # neither the install nor the home folder can be written
        return partial(jit())


def _run_cached(cached: Any, fresh: Any, *args: Any) -> Any:
    """These loops raise nothing, so a failure is the cache's: a file cut short, or a full disk."""
    if not fresh.signatures:
        try:
            return cached(*args)
        except Exception:
            with suppress(OSError):
                cached.recompile()  # which empties the cache
    return fresh(*args)


def _run_or_refuse(loop: Any, *args: Any) -> Any:
    from numba.core.errors import NumbaError, UnsupportedBytecodeError

    try:
        return loop(*args)
    except (NumbaError, UnsupportedBytecodeError) as failure:
        said = re.sub(r"\x1b\[[0-9;]*m", "", str(failure))
        ours = (Path(__file__).parents[1], Path(sys.modules["numba"].__file__ or "").parent)
        places = [
            Place(str(Path(file).resolve()), int(line)) for file, line in re.findall(r'File "(.+)", line (\d+)', said)
        ]
        theirs = [place for place in places if not any(map(Path(place.file or "").is_relative_to, ours))]
        reason = re.split(r"Failed in nopython mode pipeline.*\n", said)[-1].strip().partition("\n\n")[0]
        message = (
            f"This cannot be compiled: {' '.join(reason.split())[:300]}. Keep to numbers, NumPy arrays, named tuples"
            " and plain functions, or drive the environment by `reset()` and `step()`."
        )
        raise PluginError(error("plugin-fault", message, theirs[0] if theirs else Place(None))) from failure


def _is_plain(value: Any) -> bool:
    return isinstance(value, FunctionType) and not str(value.__module__).startswith(("collections", "numpy"))


def _called_by(function: Any) -> Iterator[FunctionType]:
    mentioned = [function.__globals__.get(name) for name in function.__code__.co_names]
    return filter(_is_plain, mentioned + [cell.cell_contents for cell in function.__closure__ or ()])


def _with_helpers(functions: Iterable[FunctionType]) -> list[FunctionType]:
    found = list(dict.fromkeys(functions))
    for function in found:
        found += [helper for helper in _called_by(function) if helper not in found]
    return found


@cache
def _register(helper: FunctionType) -> None:
    from numba.extending import register_jitable

    register_jitable(forceinline=True, error_model="numpy", boundscheck=not is_kept(helper))(helper)


@cache
def _register_method(name: str) -> None:
    from numba import types
    from numba.extending import overload_method

    @overload_method(types.BaseNamedTuple, name, jit_options={"forceinline": True})  # type: ignore[untyped-decorator]
    def implementation(self: Any, *args: Any) -> Any:
        method = getattr(self.instance_class, name, None)

        def call(self: Any, *args: Any) -> Any:
            return method(self, *args)  # type: ignore[misc]

        return call if method else None


@cache
def _sources_stamp() -> str:
    import hashlib

    files = [file for package in sorted(_kept) for file in Path(sys.modules[package].__path__[0]).rglob("*.py")]
    stamps = sorted((file.name, (status := file.stat()).st_mtime_ns, status.st_size) for file in files)
    return hashlib.sha256(repr(stamps).encode()).hexdigest()[:12]
