"""Words what a survey found as the parts of a scene file and of its graph."""

import json
import math
import re
import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from aisle_bridge.sim.description.robot import Description
from aisle_bridge.sim.description.schema import MAX_CAMERAS, MAX_SENSORS, Rates
from aisle_bridge.starter.survey import Survey, SurveyedJoint

_SLIPPERY = 0.01


def scene_values(robot: Description, found: Survey, fixed: bool) -> dict[str, Any]:
    """What fills the templates' gaps."""
    # An arm that is drawn standing on the ground stays there, although its hull may dip a little below.
    lift = -found.low[2] + 0.001 if not fixed or found.low[2] < -0.005 else 0.0
    size = max(float(np.linalg.norm(found.high - found.low)), 0.1)
    middle, edge = (found.low + found.high) / 2 + (0, 0, lift), round(size / 15, 3)
    closed, opened = np.nan_to_num(found.joints[-1].limits.range, neginf=0, posinf=1)
    cube, corner = "cube", np.array((found.high[0] + 2 * edge, found.high[1] + 2 * edge, edge / 2))
    while cube in robot.links:
        cube += "_"
    gains = {joint.name: joint.gains for joint in found.joints if joint.control == "effort"}
    cameras = {
        name: entry if "mount" in entry else entry | {"pos": np.add(entry["pos"], (0, 0, lift)).round(6).tolist()}
        for name, entry in robot.cameras.items()
    }
    return {
        "fixed": str(fixed).lower(),
        "substeps": found.substeps,
        "pos": _vector((0, 0, lift)),
        "joints": "\n".join([*map(_joint, found.joints), *_notes(found), *_robot_keys(found)]),
        "last_joint": yaml_text(found.joints[-1].name),
        "open": f"{opened:.4g}",
        "closed": f"{closed:.4g}",
        "last_link": yaml_text(found.last_link),
        "cube": cube,
        "cube_size": _vector((edge,) * 3),
        "cube_low": _vector(corner),
        "cube_high": _vector(np.add(corner, (2 * edge, 2 * edge, 0))),
        "camera_pos": _vector(middle + size * np.array((1.1, -0.9, 0.55)) * (2 if found.running else 1)),
        "camera_aim": _vector(middle),
        "own_cameras": _entries(cameras, {"front", "calibration_version"}, MAX_CAMERAS - 1),
        "sensors": _entries(robot.sensors, {*Rates.model_fields, "reset"}, MAX_SENSORS) or " {}",
        "params": f", gains: {_flow(gains)}" * bool(gains) + ", twist: [0.1, 0.5]" * bool(found.running),
        "outputs": ", base_cmd" * bool(found.running),
        "inputs": "\n    base_cmd: controller/base_cmd" * bool(found.running),
    }


def yaml_text(value: str) -> str:
    """A YAML string, quoted unless no reader can take it for anything else."""
    plain = re.fullmatch(r"([A-Za-z_]|\.\./|genesis://|package://)[\w./-]*", value, re.ASCII)
    keyword = value.lower() in ("null", "true", "false", "yes", "no", "on", "off", "y", "n")
    return value if plain and not keyword else json.dumps(value, ensure_ascii=not value.isprintable())


def yaml_comment(value: str) -> str:
    return "".join(character if character.isprintable() else " " for character in value)


def _joint(joint: SurveyedJoint) -> str:
    keys: dict[str, Any] = {"home": joint.home} | ({} if joint.control == "position" else {"control": joint.control})
    if joint.gains and joint.control == "position":
        keys["kp"], keys["kv"] = joint.gains
    span = joint.limits.range
    limits = "{:.4g} to {:.4g}".format(*span) if math.isfinite(span[1] - span[0]) else "no limit, in"
    return f"    {yaml_text(joint.name)}: {_flow(keys)}  # {limits} {'m' if joint.limits.slides else 'rad'}"


def _notes(found: Survey) -> Iterator[str]:
    for what, names in (("These follow other joints", found.followers), ("These have no motor", found.loose)):
        yield from (
            f"    # {line}" for line in textwrap.wrap(f"{what}: {yaml_comment(', '.join(names))}", 110) if names
        )


def _robot_keys(found: Survey) -> Iterator[str]:
    if running := found.running:
        yield "  # base_cmd turns these wheels, and the port odom says how far they have carried it."
        yield f"  drive: {_flow({'left': running.left, 'right': running.right})}"
        if running.skids:
            yield f"  friction: {_flow(dict.fromkeys(running.skids, _SLIPPERY))}  # these slide, in place of casters"
    if found.overlaps_only_at_zero:
        yield "  self_collision: all  # the default would leave out the links that overlap with every joint at 0"


def _entries(entries: Mapping[str, Any], taken: set[str], most: int) -> str:
    free = {f"own_{name}" if name in taken or name.endswith("_cmd") else name: entry for name, entry in entries.items()}
    return "".join(f"\n  {yaml_text(name)}: {_flow(entry)}" for name, entry in list(free.items())[:most])


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return (
            f"{{{', '.join(f'{key if key == "n" else yaml_text(key)}: {_flow(each)}' for key, each in value.items())}}}"
        )
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_flow, value))}]"
    return yaml_text(value) if isinstance(value, str) else f"{value + 0:.10g}"


def _vector(values: Any) -> str:
    return _flow([round(float(value), 4) for value in values])
