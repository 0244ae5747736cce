"""Writes a scene, a graph and a controller for a robot's file."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from string import Template
from typing import Any

from aisle_bridge.errors import AisleError, suggest
from aisle_bridge.files import CONFIG_DIR, FileError
from aisle_bridge.sim.description.robot import Description
from aisle_bridge.sim.description.robot_file import GENESIS_ASSETS, locate, read_description
from aisle_bridge.sim.description.scene_file import SceneFile, builtin_scenes
from aisle_bridge.sim.description.source import RobotFileError
from aisle_bridge.starter.scene_text import scene_values, yaml_comment, yaml_text
from aisle_bridge.starter.schemas import GRAPH_SCHEMA, SCENE_SCHEMA
from aisle_bridge.starter.survey import survey

FILES = ("scene.yaml", "graph.yaml", "controller.py")
_OF_A_ROBOT_THAT_TRAVELS = re.compile(r"foot|ankle|knee|calf|thigh|shank|wheel|caster", re.IGNORECASE)


def write_project(
    robot: str, out: Path, args: Mapping[str, str], fixed: bool | None = None, embodiment: str | None = None
) -> SceneFile:
    """`fixed=None` guesses. With an embodiment, the robot takes the place of that built-in scene's."""
    if taken := [name for name in FILES if os.path.lexists(out / name)]:
        raise AisleError(f"{out} already has {', '.join(taken)}, and no file is written over; name another --out")
    if embodiment and embodiment not in builtin_scenes():
        raise AisleError(f"'{embodiment}' is no built-in scene; {suggest(embodiment, builtin_scenes())}")
    if embodiment and fixed is not None:
        raise AisleError("an embodiment decides whether its base is fixed")
    path = locate(robot, Path())
    description = read_description(path, args)
    if not description.joints:
        raise RobotFileError(f"{path} has no joint that turns or slides, so there is nothing to control")
    shipped = robot.startswith((GENESIS_ASSETS, "package://"))
    values = {
        "name": yaml_comment(path.name),
        "file": yaml_text(robot if shipped else os.path.relpath(path.parent.resolve() / path.name, out.resolve())),
        "args": f"\n  args: {json.dumps(dict(args), ensure_ascii=False)}" if args else "",
        "scene_schema": SCENE_SCHEMA.as_uri(),
        "graph_schema": GRAPH_SCHEMA.as_uri(),
    } | dict.fromkeys(("params", "outputs", "inputs"), "")
    if embodiment:
        scene = _fill("embodiment.yaml", values | {"embodiment": embodiment, "builtin": builtin_scenes()[embodiment]})
    else:
        fixed = _seems_fixed(description) if fixed is None else fixed
        values |= _measured(path, args, fixed)
        scene = _fill("scene.yaml", values)
    out.mkdir(parents=True, exist_ok=True)
    (out / FILES[0]).write_text(scene, encoding="utf-8")
    try:
        (file := SceneFile(out / FILES[0])).assets()
    except FileError as error:
        (out / FILES[0]).unlink()
        causes = "".join(f"\n  {problem.message}" for problem in error.problems)
        raise RobotFileError(f"{path} does not fit the {embodiment or 'written'} scene:{causes}") from None
    for name in FILES[1:]:
        (out / name).write_text(_fill(name, values | {"camera": next(iter(file.config.cameras))}), encoding="utf-8")
    return file


def _seems_fixed(robot: Description) -> bool:
    """A URDF seldom says, so one with no `world` link goes by whether it has legs or wheels."""
    if robot.floats or robot.kind == "mjcf":
        return not robot.floats
    return "world" in robot.links or not any(map(_OF_A_ROBOT_THAT_TRAVELS.search, robot.links))


def _measured(path: Path, args: Mapping[str, str], fixed: bool) -> dict[str, Any]:
    description = read_description(path, args, fixed)
    try:
        return scene_values(description, survey(path, args, description, fixed), fixed)
    except FileError as error:
        raise RobotFileError("; ".join(problem.message for problem in error.problems)) from None


def _fill(template: str, values: Mapping[str, Any]) -> str:
    return Template((CONFIG_DIR / "starter" / f"{template}.in").read_text(encoding="utf-8")).substitute(values)
