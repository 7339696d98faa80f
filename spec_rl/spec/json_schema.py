"""The JSON Schema of a spec, with the options of every installed algorithm and source."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from spec_rl.extension.registry import Registry
from spec_rl.spec.keys import SETTINGS
from spec_rl.spec.settings import Settings
from spec_rl.spec.sweeps import Span


class _ForEditors(GenerateJsonSchema):
    """Leaves out titles, which clutter completion, and accepts anything for an option that JSON cannot describe."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def float_schema(self, schema: Any) -> dict[str, Any]:
        """A formula may stand wherever a number does."""
        return super().float_schema(schema) | {"type": ["number", "string"]}

    def int_schema(self, schema: Any) -> dict[str, Any]:
        return super().int_schema(schema) | {"type": ["integer", "string"]}

    def tagged_union_schema(self, schema: Any) -> dict[str, Any]:
        """Text may then fit more than one member."""
        return {"anyOf": super().tagged_union_schema(schema)["oneOf"]}

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> dict[str, Any]:
        return {}


def json_schema(registry: Registry) -> dict[str, Any]:
    algorithms = registry.algorithms
    sources = {name: kind for name, kind in registry.sources.usable.items() if name not in SETTINGS}
    kinds: list[Any] = [Settings, Span, *sources.values(), *algorithms.values()]
    references, whole = models_json_schema([(kind, "validation") for kind in kinds], schema_generator=_ForEditors)
    definitions = whole["$defs"]

    def title(kind: Any) -> str:
        return str(references[kind, "validation"]["$ref"]).rsplit("/", 1)[1]

    for name, kind in algorithms.items():
        definitions[title(kind)].setdefault("properties", {})["name"] = {"const": name}
    options = [
        {"if": {"properties": {"name": {"const": name}}, "required": ["name"]}, "then": references[kind, "validation"]}
        for name, kind in algorithms.items()
    ]
    names = {"enum": list(algorithms)}
    definitions["algorithm"] = {"anyOf": [names, {"type": "object", "properties": {"name": names}, "allOf": options}]}
    definitions["sweep"] = {
        "type": "object",
        "additionalProperties": {
            "anyOf": [{"type": "array"}, references[Span, "validation"], {"$ref": "#/$defs/sweep"}]
        },
    }

    # An edge may have further keys for the measures to use.
    edge = definitions["Edge"]
    edges = {"properties": {"edges": {"items": {"propertyNames": {"enum": list(edge["properties"])}}}}}
    edge["additionalProperties"] = True

    root = definitions.pop(title(Settings))
    one = {"$ref": "#/$defs/algorithm"}
    root["properties"]["algorithm"]["anyOf"] = [one, {"type": "array", "items": one, "minItems": 1}]
    root["properties"]["sweep"]["anyOf"] = [{"$ref": "#/$defs/sweep"}]
    root["properties"] |= {key: references[kind, "validation"] for key, kind in sources.items()}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **root,
        "title": "spec-rl spec",
        "oneOf": [{"required": [key]} for key in sources],
        "anyOf": [{"required": ["measures"]}, {"properties": {"model": edges}}],
        "if": {"properties": {"criterion": {"const": "average"}}, "required": ["criterion"]},
        "else": {"anyOf": [{"required": ["discount"]}, {"required": ["sweep"]}]},
        "$defs": definitions,
    }
