"""The installed plugins. Each is loaded and called on its own, so that a broken one takes no other down."""

import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace
from functools import cache
from importlib.metadata import entry_points, version
from typing import Any

import pluggy

from spec_rl.diagnostics import Diagnostic, Key, PluginError, SpecError, error, listing, quoted, suggestion
from spec_rl.extension import hooks
from spec_rl.extension.algorithm import Algorithm, Supports
from spec_rl.problem import Problem


class Registry:
    """Algorithms by name, and the plugins' checks."""

    def __init__(self) -> None:
        self._manager = pluggy.PluginManager(hooks.PROJECT)
        self._manager.add_hookspecs(hooks)
        self._claims: dict[str, dict[type[Algorithm], str]] = {}
        self.faults: list[Diagnostic] = []
        """A warning for each plugin that could not be loaded."""

    def add(self, label: str, plugin: Any) -> None:
        """Register a module or object that implements hooks."""
        with blamed_on(f"The plugin {label}"):
            self._manager.register(plugin, label)
            try:
                self._manager.check_pending()
                offered = [kind for kinds in self._call("spec_rl_algorithms", plugin) for kind in kinds]
                for kind in offered:
                    _require_algorithm(kind)
            except BaseException:
                self._manager.unregister(plugin)
                raise
        for kind in offered:
            self._claims.setdefault(kind.name, {})[kind] = label

    @property
    def algorithms(self) -> dict[str, type[Algorithm]]:
        """Those that can be used, by name."""
        return {name: next(iter(claims)) for name, claims in sorted(self._claims.items()) if len(claims) == 1}

    @property
    def clashes(self) -> list[Diagnostic]:
        return [replace(self._clash(name, ()), severity="warning") for name in self._claims.keys() - self.algorithms]

    def find(self, name: str, key: Key = ()) -> type[Algorithm]:
        claims = self._claims.get(name, {})
        if len(claims) > 1:
            raise PluginError(self._clash(name, key))
        if not claims:
            near, missing = suggestion(name, self._claims), f"No installed plugin provides {quoted(name)}."
            if self.faults and not near:
                raise PluginError(
                    error("plugin-fault", " ".join([missing, *(one.message for one in self.faults)]), key)
                )
            raise SpecError(
                error(
                    "unknown-algorithm", missing + (near or f" Choose from {listing(sorted(self._claims), 30)}."), key
                )
            )
        return next(iter(claims))

    def describe(self, kind: type[Algorithm]) -> str:
        """The algorithm and where it comes from, for a message."""
        label = self._claims.get(kind.name, {}).get(kind, kind.__module__)
        return f"The algorithm {quoted(kind.name)} of the plugin {label}"

    def offers(self, algorithms: Collection[str]) -> frozenset[str]:
        """What another machine needs to give the same answers with these algorithms."""
        checks = [
            f"the check of the plugin {hook.plugin_name}" for hook in self._manager.hook.spec_rl_check.get_hookimpls()
        ]
        used = [f"the algorithm {quoted(name)}" for name in self.algorithms if name in algorithms]
        return frozenset([f"spec-rl {version('spec-rl')}", *checks, *used])

    def check(self, problem: Problem) -> Iterator[Diagnostic]:
        for implementation in self._manager.hook.spec_rl_check.get_hookimpls():
            try:
                with blamed_on(f"The check of the plugin {implementation.plugin_name}"):
                    answers = self._call("spec_rl_check", implementation.plugin, problem=problem)
                    found = require_diagnostics([finding for answer in answers for finding in answer])
            except SpecError as failure:
                found = failure.diagnostics
            yield from found

    def _call(self, hook: str, plugin: object, **arguments: Any) -> Any:
        others = [other for other in self._manager.get_plugins() if other is not plugin]
        return self._manager.subset_hook_caller(hook, others)(**arguments)

    def _clash(self, name: str, key: Key) -> Diagnostic:
        plugins = " and ".join(self._claims[name].values())
        return error(
            "plugin-fault", f"The plugins {plugins} both provide {quoted(name)}. Uninstall or rename one.", key
        )


@cache
def installed() -> Registry:
    """The plugins in the entry-point group `spec_rl`."""
    registry = Registry()
    for point in entry_points(group=hooks.PROJECT):
        label = f"{quoted(point.name)} ({point.value})"
        try:
            with blamed_on(f"The plugin {label}"):
                registry.add(label, point.load())
        except SpecError as failure:
            registry.faults += [replace(fault, severity="warning") for fault in failure.diagnostics]
    return registry


@contextmanager
def blamed_on(culprit: str) -> Iterator[None]:
    """Run a plugin's code: a crash becomes a message that names it, and its prints stay out of the results."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except (SpecError, MemoryError):
        raise
    except (Exception, SystemExit) as failure:
        said = str(failure).partition("\n")[0][:300].rstrip(".")
        message = f"{culprit} failed with {type(failure).__name__}: {said}. Tell its author, or uninstall it."
        raise PluginError(error("plugin-fault", message)) from failure


def require_diagnostics(found: list[Any]) -> list[Diagnostic]:
    if not all(isinstance(finding, Diagnostic) for finding in found):
        raise TypeError("findings must be made with `spec_rl.error` or `spec_rl.warning`")
    return found


def _require_algorithm(kind: Any) -> None:
    if not (isinstance(kind, type) and issubclass(kind, Algorithm)):
        raise TypeError(f"{kind!r} is not a subclass of `spec_rl.Algorithm`")
    if not isinstance(getattr(kind, "name", None), str) or not isinstance(kind.supports, Supports):
        raise TypeError(f"{kind.__name__} needs a `name` that is text, and `supports` must be a `spec_rl.Supports`")
