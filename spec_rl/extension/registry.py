"""The installed plugins. Each is loaded and called on its own, so that a broken one takes no other down."""

import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout
from contextvars import ContextVar
from dataclasses import replace
from functools import cache
from importlib.metadata import entry_points, version
from typing import Any, Generic, TypeVar

import pluggy

from spec_rl.diagnostics import Diagnostic, Key, PluginError, SpecError, error, listing, quoted, suggestion
from spec_rl.extension import hooks
from spec_rl.extension.algorithm import Algorithm, Supports
from spec_rl.extension.source import Importer, Source
from spec_rl.problem import Problem
from spec_rl.tracebacks import in_brief, line_at_fault

T = TypeVar("T")

results_on_stdout = ContextVar("results_on_stdout", default=False)
"""Set by the command. `sys.stdout` belongs to the whole process, so a library must leave it alone."""


class Claims(Generic[T]):
    """The classes of one kind, by name. A name that two plugins claim is an error only when it is used."""

    def __init__(self, noun: str) -> None:
        self._noun = noun
        self.names: dict[str, dict[type[T], str]] = {}
        """Each name's classes, with their plugins' labels."""

    def add(self, name: str, kind: type[T], label: str) -> None:
        self.names.setdefault(name, {})[kind] = label

    @property
    def usable(self) -> dict[str, type[T]]:
        return {name: next(iter(claims)) for name, claims in sorted(self.names.items()) if len(claims) == 1}

    @property
    def clashes(self) -> list[Diagnostic]:
        return [replace(self._clash(name, ()), severity="warning") for name in self.names.keys() - self.usable]

    def find(self, name: str, key: Key = ()) -> type[T]:
        if len(self.names[name]) > 1:
            raise PluginError(self._clash(name, key))
        return next(iter(self.names[name]))

    def describe(self, name: str, kind: type[T]) -> str:
        """The class and where it comes from, for a message."""
        return f"The {self._noun} {quoted(name)} of the plugin {self.names.get(name, {}).get(kind, kind.__module__)}"

    def offers(self, names: Collection[str]) -> list[str]:
        return [f"the {self._noun} {quoted(name)}" for name in self.usable if name in names]

    def _clash(self, name: str, key: Key) -> Diagnostic:
        plugins = " and ".join(self.names[name].values())
        return error(
            "plugin-fault", f"The plugins {plugins} both provide {quoted(name)}. Uninstall or rename one.", key
        )


class Registry:
    """The plugins' algorithms, sources, importers and checks."""

    def __init__(self) -> None:
        self._manager = pluggy.PluginManager(hooks.PROJECT)
        self._manager.add_hookspecs(hooks)
        self._algorithms: Claims[Algorithm] = Claims("algorithm")
        self.sources: Claims[Source] = Claims("source")
        self.importers: Claims[Importer] = Claims("importer")
        self.faults: list[Diagnostic] = []
        """A warning for each plugin that could not be loaded."""

    def add(self, label: str, plugin: Any) -> None:
        """Register a module or object that implements hooks."""
        with blamed_on(f"The plugin {label}"):
            for hook in vars(self._manager.hook):
                if hasattr(plugin, hook) and self._manager.parse_hookimpl_opts(plugin, hook) is None:
                    raise TypeError(f"`{hook}` needs the decorator `@spec_rl.hookimpl`")
            self._manager.register(plugin, label)
            try:
                self._manager.check_pending()
                offered = [
                    *map(self._as_algorithm, self._call("spec_rl_algorithms", plugin)),
                    *map(self._as_source, self._call("spec_rl_sources", plugin)),
                ]
            except BaseException:
                self._manager.unregister(plugin)
                raise
        for claims, name, kind in offered:
            claims.add(name, kind, label)

    @property
    def algorithms(self) -> dict[str, type[Algorithm]]:
        """Those that can be used, by name."""
        return self._algorithms.usable

    @property
    def clashes(self) -> list[Diagnostic]:
        return [*self._algorithms.clashes, *self.sources.clashes, *self.importers.clashes]

    def find(self, name: str, key: Key = ()) -> type[Algorithm]:
        if name in (known := self._algorithms.names):
            return self._algorithms.find(name, key)
        near, missing = suggestion(name, known), f"No installed plugin provides {quoted(name)}."
        if self.faults and not near:
            raise PluginError(error("plugin-fault", " ".join([missing, *(one.message for one in self.faults)]), key))
        hint = near or f" Choose from {listing(sorted(known), 30)}."
        raise SpecError(error("unknown-algorithm", missing + hint, key))

    def describe(self, kind: type[Algorithm]) -> str:
        return self._algorithms.describe(kind.name, kind)

    def offers(self, algorithms: Collection[str], sections: Collection[str]) -> frozenset[str]:
        """What another machine needs to give the same answers with these algorithms and sections."""
        checks = [
            f"the check of the plugin {hook.plugin_name}" for hook in self._manager.hook.spec_rl_check.get_hookimpls()
        ]
        used = [*self._algorithms.offers(algorithms), *self.sources.offers(sections)]
        return frozenset([f"spec-rl {version('spec-rl')}", *checks, *used])

    def check(self, problem: Problem) -> Iterator[Diagnostic]:
        for implementation in self._manager.hook.spec_rl_check.get_hookimpls():
            try:
                with blamed_on(f"The check of the plugin {implementation.plugin_name}"):
                    found = require_diagnostics(self._call("spec_rl_check", implementation.plugin, problem=problem))
            except SpecError as failure:
                found = failure.diagnostics
            yield from found

    def _call(self, hook: str, plugin: object, **arguments: Any) -> list[Any]:
        others = [other for other in self._manager.get_plugins() if other is not plugin]
        return [one for answer in self._manager.subset_hook_caller(hook, others)(**arguments) for one in answer]

    def _as_algorithm(self, kind: Any) -> tuple[Claims[Any], str, type]:
        if _extends(kind, Algorithm, "name") and isinstance(kind.supports, Supports):
            return self._algorithms, kind.name, kind
        raise TypeError(f"{kind!r} must be a `spec_rl.Algorithm` whose `name` is text, and `supports` a `Supports`")

    def _as_source(self, kind: Any) -> tuple[Claims[Any], str, type]:
        if _extends(kind, Source, "name") and kind.builds in ("model", "log"):
            return self.sources, kind.name, kind
        if _extends(kind, Importer, "pattern"):
            return self.importers, kind.pattern, kind
        raise TypeError(
            f'{kind!r} must be a `spec_rl.Source` with a `name`, which `builds` "model" or "log";'
            " or a `spec_rl.Importer` with a `pattern`"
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
    """Run a plugin's code: a crash becomes a message that names it, and its prints stay out of a command's results."""
    try:
        with redirect_stdout(sys.stderr) if results_on_stdout.get() else nullcontext():
            yield
    except (Exception, SystemExit) as failure:
        if isinstance(failure, MemoryError) or _is_refusal(failure):
            raise
        where = f" (at {place.file}:{place.line})" if (place := line_at_fault(failure)) else ""
        message = f"{culprit} failed with {in_brief(failure)}{where}. Tell its author, or uninstall it."
        raise PluginError(error("plugin-fault", message)) from failure


def require_diagnostics(found: list[Any]) -> list[Diagnostic]:
    if not all(isinstance(finding, Diagnostic) for finding in found):
        raise TypeError("findings must be made with `spec_rl.error` or `spec_rl.warning`")
    return found


def _is_refusal(failure: BaseException) -> bool:
    return isinstance(failure, SpecError) and set(map(type, failure.diagnostics)) == {Diagnostic}


def _extends(kind: Any, base: type, naming: str) -> bool:
    return isinstance(kind, type) and issubclass(kind, base) and isinstance(getattr(kind, naming, None), str)
