"""The built-in sections and importers, as a plugin. Each imports its code when it is used, to keep small runs quick."""

# These sections are given the whole `BuildContext`, of which other plugins are promised only a part.
# mypy: disable-error-code="override"

from collections.abc import Mapping
from dataclasses import replace

from spec_rl.diagnostics import error
from spec_rl.extension.hooks import hookimpl
from spec_rl.extension.source import Imported, Importer, Source, texts_in
from spec_rl.problem import Log, Model
from spec_rl.sources.context import BuildContext
from spec_rl.spec.sections import GridSection, LogSection, ModelSection, RulesSection


class ModelSource(ModelSection, Source):
    """States, edges and rewards."""

    name = "model"

    def build(self, context: BuildContext) -> Model:
        from spec_rl.sources.models.section import build_model

        return build_model(self, context.scope, context.folder, context.asked, context.faults)

    def input_files(self) -> list[str]:
        return self.files()


class LogSource(LogSection, Source):
    """Observed episodes."""

    name = "log"
    builds = "log"

    def build(self, context: BuildContext) -> Log:
        from spec_rl.sources.logs.section import build_log

        return build_log(self, context.scope, context.folder, context.asked, context.faults)

    def input_files(self) -> list[str]:
        return texts_in(self.file)


class GridSource(GridSection, Source):
    """A drawn map."""

    name = "grid"
    generates_names = True

    def build(self, context: BuildContext) -> Model:
        from spec_rl.sources.models.grid import build_grid

        return build_grid(self, context.scope, context.faults)

    def input_files(self) -> list[str]:
        return []


class RulesSource(RulesSection, Source):
    """A model given by variables and formulas."""

    name = "rules"
    generates_names = True
    enumerates_states = True

    def build(self, context: BuildContext) -> Model:
        from spec_rl.sources.rules.building import build_rules
        from spec_rl.sources.rules.staged import build_staged, reads_stage

        scope, horizon, asked = context.scope, context.horizon, context.asked
        if horizon is not None and reads_stage(self, scope, asked):
            model, context.policy = build_staged(self, scope, horizon, asked, context.faults)
        else:
            model, context.policy = build_rules(self, scope, horizon, context.endless, asked, context.faults)
        if self.final_value is not None and context.horizon is None:
            message = "`final_value` needs a `horizon`. Add one, or remove it."
            context.faults.append(error("conflicting-keys", message, ("rules", "final_value")))
        return replace(model, discretised=self.is_discretised)

    def input_files(self) -> list[str]:
        return []


class Arrays(Importer):
    pattern = "*.npz"

    def read(self, source: str, chosen: Mapping[str, str] | None = None) -> Imported:
        from spec_rl.sources.imports.arrays import from_arrays

        return from_arrays(source, chosen or {})


class Matlab(Arrays):
    pattern = "*.mat"


class Gymnasium(Importer):
    """Not a section, since making an environment runs code."""

    pattern = "*"

    def read(self, source: str) -> Imported:
        from spec_rl.sources.imports.gym import from_gymnasium

        return from_gymnasium(source)


@hookimpl
def spec_rl_sources() -> list[type[Source | Importer]]:
    return [ModelSource, LogSource, GridSource, RulesSource, Arrays, Matlab, Gymnasium]
