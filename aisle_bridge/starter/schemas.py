"""The JSON Schemas of scene and graph files. `python -m aisle_bridge.starter.schemas` writes them anew."""

import json
from typing import Any

from aisle_bridge.files import CONFIG_DIR
from aisle_bridge.lockstep.graph import Graph
from aisle_bridge.sim.description.draws import DRAWABLE, KINDS
from aisle_bridge.sim.description.schema import SceneConfig

SCENE_SCHEMA, GRAPH_SCHEMA = (CONFIG_DIR / "schemas" / f"{name}.schema.json" for name in ("scene", "graph"))
_DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}


def scene_schema() -> dict[str, Any]:
    """A file that extends a scene may leave out or remove any key, so none is required."""
    schema = SceneConfig.model_json_schema()
    for pattern in DRAWABLE:
        _allow_draw(schema, pattern.split("."))
    for section in (schema, *schema["$defs"].values()):
        section.pop("required", None)
        for entry in section["properties"].values():
            if isinstance(value := entry.get("additionalProperties"), dict):
                entry["additionalProperties"] = {"anyOf": [value, {"type": "null"}]}
    kinds = {kind: {"type": "array", "minItems": 1, "description": form} for kind, form in KINDS.items()}
    schema["$defs"]["Draw"] = {"type": "object", "properties": kinds, "additionalProperties": False, "maxProperties": 1}
    return _DIALECT | schema


def _allow_draw(schema: dict[str, Any], keys: list[str]) -> None:
    """Lets the value at these keys be a distribution, and each of its numbers too."""
    section, draw = schema, {"$ref": "#/$defs/Draw"}
    for key in keys[:-1]:
        entry = next(iter(section["patternProperties"].values())) if "patternProperties" in section else None
        entry = entry or (section["additionalProperties"] if key == "*" else section["properties"][key])
        entry = entry.get("anyOf", [entry])[0]
        section = schema["$defs"][entry["$ref"].rpartition("/")[2]] if "$ref" in entry else entry
    entry = section["properties"][keys[-1]]
    notes = {note: entry.pop(note) for note in ("title", "description", "default") if note in entry}
    if draw not in (forms := entry.get("anyOf", [entry])):
        for form in (form for form in forms if "prefixItems" in form):
            form["prefixItems"] = [{"anyOf": [item, draw]} for item in form["prefixItems"]]
        forms = [*forms, draw]
    section["properties"][keys[-1]] = notes | {"anyOf": forms}


def graph_schema() -> dict[str, Any]:
    schema = Graph.model_json_schema()
    schema["$defs"]["Edge"] = {"anyOf": [{"type": "string", "pattern": "^[^/]+/[^/]+$"}, schema["$defs"]["Edge"]]}
    schema["$defs"]["Stack"] = {"anyOf": [{"type": "string"}, schema["$defs"]["Stack"]]}
    return _DIALECT | schema


if __name__ == "__main__":
    for path, made in ((SCENE_SCHEMA, scene_schema()), (GRAPH_SCHEMA, graph_schema())):
        path.write_text(json.dumps(made, indent=1) + "\n", encoding="utf-8")
