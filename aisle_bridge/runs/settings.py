"""`--set NODE.PARAM=VALUE`: changes to a graph that leave its file as it is."""

from collections.abc import Sequence
from itertools import product
from json import dumps
from math import prod
from typing import Any

from aisle_bridge.errors import AisleError, suggest
from aisle_bridge.files import parse_yaml_value
from aisle_bridge.lockstep.graph import Graph
from aisle_bridge.lockstep.messages import BRIDGE

MAX_VARIANTS = 1000


class BadSetting(AisleError):
    code = "BAD_SETTING"


def with_setting(data: dict[str, Any], graph: Graph, setting: str) -> dict[str, Any]:
    """A copy of a graph file's content with one value changed. `graph` is that content, parsed."""
    (node, *keys), text = _split(setting)
    if node != BRIDGE and node not in graph.nodes:
        raise BadSetting(f"{setting}: the graph has no node '{node}'; {suggest(node, graph.nodes)}")
    at, inputs = ([BRIDGE], graph.bridge.inputs) if node == BRIDGE else (["nodes", node], graph.nodes[node].inputs)
    value = _value(setting, text)
    if keys[1:] == ["delay_s"] and keys[0] in inputs:
        edge = inputs[keys[0]].model_dump(by_alias=True) | {"delay_s": value}
        return _replaced(data, [*at, "inputs", keys[0]], edge)
    if node == BRIDGE:
        raise BadSetting(
            f"{setting}: of the bridge, only {BRIDGE}.INPUT.delay_s can be set; {suggest(keys[0], inputs)}"
        )
    return _replaced(data, [*at, *keys] if keys == ["class"] else [*at, "params", *keys], value)


def sweep_variants(sweeps: Sequence[str]) -> list[tuple[str, ...]]:
    """The settings of each combination of `NODE.PARAM=A,B,C` lists. Without any, that is one empty combination."""
    axes: dict[str, list[str]] = {}
    for sweep in sweeps:
        keys, text = _split(sweep)
        name, values = ".".join(keys), _value(sweep, f"[{text}]")
        if name in axes or not values:
            raise BadSetting(f"{sweep}: sweep a parameter once, over one value or more")
        axes[name] = list(dict.fromkeys(f"{name}={_as_yaml(value)}" for value in values))
    if prod(map(len, axes.values())) > MAX_VARIANTS:
        raise BadSetting(f"a sweep can have up to {MAX_VARIANTS} combinations")
    return list(product(*axes.values()))


def _split(setting: str) -> tuple[list[str], str]:
    name, equals, text = setting.partition("=")
    keys = [key.strip() for key in name.split(".")]
    if not equals or len(keys) < 2 or not all(keys):
        raise BadSetting(f"'{setting}' is not of the form NODE.PARAM=VALUE")
    return keys, text


def _value(setting: str, text: str) -> Any:
    try:
        return parse_yaml_value(text) if text.strip() else ""
    except ValueError as error:
        raise BadSetting(f"{setting}: the value is read as YAML, and {error}") from None


def _as_yaml(value: Any) -> str:
    is_plain_text = isinstance(value, str) and value.replace(".", "").replace(":", "").replace("/", "").isidentifier()
    return value if is_plain_text and parse_yaml_value(value) == value else dumps(value, default=str)


def _replaced(data: Any, path: Sequence[str], value: Any) -> dict[str, Any]:
    """It copies each mapping on the way, since a YAML alias may share one between two nodes."""
    mapping = data if isinstance(data, dict) else {}
    return mapping | {path[0]: _replaced(mapping.get(path[0]), path[1:], value) if path[1:] else value}
