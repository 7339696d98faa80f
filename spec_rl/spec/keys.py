"""A spec's top-level keys: its settings, and a section for each installed source."""

from collections.abc import Mapping
from typing import Any

from spec_rl.diagnostics import PluginError, SpecError, error, listing
from spec_rl.extension.registry import installed
from spec_rl.extension.source import Source
from spec_rl.spec.settings import Settings

SETTINGS = [field.alias or name for name, field in Settings.model_fields.items()]


def section_names() -> list[str]:
    return [name for name in installed().sources.names if name not in SETTINGS]


def top_level_keys() -> list[str]:
    return [*SETTINGS, *section_names()]


def source_of(data: Mapping[str, Any]) -> type[Source]:
    """The class of the spec's one source."""
    sources, names = installed().sources, section_names()
    present = [name for name in names if name in data]
    if len(present) == 1:
        return sources.find(present[0], (present[0],))
    # With no source, the spec may be relying on a plugin that took a setting's name, or that did not load.
    for key in () if present else data:
        if key in sources.names:
            message = f"{sources.describe(key, sources.find(key))} has the name of a setting. Tell its author."
            raise PluginError(error("plugin-fault", message, (key,)))
        if key not in SETTINGS and isinstance(data[key], dict) and installed().faults:
            reasons = " ".join(fault.message for fault in installed().faults)
            raise PluginError(error("plugin-fault", f"No installed plugin provides [{key}]. {reasons}", (key,)))
    found = f"This one has {listing(present)}; keep one" if present else "Add one"
    message = f"A spec needs exactly one of {', '.join(f'[{name}]' for name in names)}. {found}."
    raise SpecError(error("conflicting-keys" if present else "missing-key", message, tuple(present[-1:])))
