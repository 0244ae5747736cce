"""The JSON Schemas of scene and graph files. `python -m aisle_bridge.starter.schemas` writes them anew."""

import json
from typing import Any

from aisle_bridge.files import CONFIG_DIR
from aisle_bridge.lockstep.graph import Graph
from aisle_bridge.sim.description.schema import SceneConfig

SCENE_SCHEMA, GRAPH_SCHEMA = (CONFIG_DIR / "schemas" / f"{name}.schema.json" for name in ("scene", "graph"))
_DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}


def scene_schema() -> dict[str, Any]:
    """A file that extends a scene may leave out or remove any key, so none is required."""
    schema = SceneConfig.model_json_schema()
    for section in (schema, *schema["$defs"].values()):
        section.pop("required", None)
        for entry in section["properties"].values():
            if isinstance(value := entry.get("additionalProperties"), dict):
                entry["additionalProperties"] = {"anyOf": [value, {"type": "null"}]}
    return _DIALECT | schema


def graph_schema() -> dict[str, Any]:
    schema = Graph.model_json_schema()
    schema["$defs"]["Edge"] = {"anyOf": [{"type": "string", "pattern": "^[^/]+/[^/]+$"}, schema["$defs"]["Edge"]]}
    schema["$defs"]["Stack"] = {"anyOf": [{"type": "string"}, schema["$defs"]["Stack"]]}
    return _DIALECT | schema


if __name__ == "__main__":
    for path, made in ((SCENE_SCHEMA, scene_schema()), (GRAPH_SCHEMA, graph_schema())):
        path.write_text(json.dumps(made, indent=1) + "\n", encoding="utf-8")
