"""Writes a scene, a graph and a controller for a robot's file."""

import json
import os
import re
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING, Any

import numpy as np

from aisle_bridge.errors import AisleError, suggest
from aisle_bridge.files import CONFIG_DIR, FileError
from aisle_bridge.sim.description.robot_file import GENESIS_ASSETS, locate, read_description
from aisle_bridge.sim.description.scene_file import SceneFile, builtin_scenes
from aisle_bridge.sim.description.source import Description, RobotFileError
from aisle_bridge.starter.schemas import GRAPH_SCHEMA, SCENE_SCHEMA

if TYPE_CHECKING:
    from aisle_bridge.sim.survey import Drive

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
    shipped = robot.startswith(GENESIS_ASSETS)
    values = {
        "name": _comment(path.name),
        "file": _text(robot if shipped else os.path.relpath(path.parent.resolve() / path.name, out.resolve())),
        "args": f"\n  args: {json.dumps(dict(args), ensure_ascii=False)}" if args else "",
        "scene_schema": SCENE_SCHEMA.as_uri(),
        "graph_schema": GRAPH_SCHEMA.as_uri(),
    }
    if embodiment:
        scene = _fill("embodiment.yaml", values | {"embodiment": embodiment, "builtin": builtin_scenes()[embodiment]})
    else:
        fixed = _seems_fixed(description) if fixed is None else fixed
        scene = _fill("scene.yaml", values | _measured(read_description(path, args, fixed), fixed))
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


def _measured(description: Description, fixed: bool) -> dict[str, Any]:
    from aisle_bridge.sim.survey import survey

    found = survey(description, fixed)
    # An arm that is drawn standing on the ground stays there, although its hull may dip a little below.
    lift = -found.low[2] + 0.005 if not fixed or found.low[2] < -0.005 else 0.0
    size = max(float(np.linalg.norm(found.high - found.low)), 0.1)
    middle, edge = (found.low + found.high) / 2 + (0, 0, lift), round(size / 15, 3)
    notes = [
        f"{what}: {_comment(', '.join(names))}"
        for what, names in (("These follow other joints", found.followers), ("These hang loose", found.loose))
        if names
    ]
    lines = [line for note in notes for line in textwrap.wrap(note, 110)]
    closed, opened = np.nan_to_num(found.drives[-1].limits, neginf=0, posinf=1)
    cube = "cube"
    while cube in description.links:
        cube += "_"
    return {
        "fixed": str(fixed).lower(),
        "substeps": 1 if fixed else 2,
        "pos": _vector((0, 0, lift)),
        "joints": "\n".join([*map(_joint, found.drives), *(f"    # {line}" for line in lines)]),
        "last_joint": _text(found.drives[-1].name),
        "open": f"{opened:.4g}",
        "closed": f"{closed:.4g}",
        "last_link": _text(found.last_link),
        "cube": cube,
        "cube_size": _vector((edge,) * 3),
        "cube_pos": _vector((found.high[0] + 3 * edge, found.high[1] + 3 * edge, edge / 2)),
        "camera_pos": _vector(middle + size * np.array((1.1, -0.9, 0.55))),
        "camera_aim": _vector(middle),
    }


def _joint(drive: "Drive") -> str:
    gains = ", kp: {:g}, kv: {:g}".format(*drive.gains) if drive.gains else ""
    span = "{:.4g} to {:.4g}".format(*drive.limits) if np.isfinite(drive.limits).all() else "no limit, in"
    unit = "m" if drive.slides else "rad"
    return f"    {_text(drive.name)}: {{home: {round(drive.home, 5) + 0:g}{gains}}}  # {span} {unit}"


def _fill(template: str, values: Mapping[str, Any]) -> str:
    return Template((CONFIG_DIR / "starter" / f"{template}.in").read_text(encoding="utf-8")).substitute(values)


def _vector(values: Sequence[float] | Any) -> str:
    return f"[{', '.join(f'{round(value, 4) + 0:g}' for value in values)}]"


def _text(value: str) -> str:
    """A YAML string, quoted unless no reader can take it for anything else."""
    plain = re.fullmatch(r"([A-Za-z_]|\.\./|genesis://)[\w./-]*", value, re.ASCII)
    keyword = value.lower() in ("null", "true", "false", "yes", "no", "on", "off", "y", "n")
    return value if plain and not keyword else json.dumps(value, ensure_ascii=not value.isprintable())


def _comment(value: str) -> str:
    return "".join(character if character.isprintable() else " " for character in value)
