"""What a scene says about its robots, as plain data for `bridge_info`."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from aisle_bridge.sim.description.robot_schema import Robot
from aisle_bridge.sim.description.schema import SceneConfig
from aisle_bridge.sim.description.values import TOOL
from aisle_bridge.sim.physics import SceneJoint, SceneRobot
from aisle_bridge.sim.transforms import pose, wxyz


def robots_info(scene: SceneConfig, robots: Mapping[str, SceneRobot]) -> dict[str, dict[str, Any]]:
    return {name: _robot_info(config, robots[name]) for name, config in scene.all_robots.items()}


def joint_info(joint: SceneJoint) -> dict[str, Any]:
    return {"name": joint.name, "limits": [end if math.isfinite(end) else None for end in joint.limits]}


def _robot_info(config: Robot, robot: SceneRobot) -> dict[str, Any]:
    joints = [
        joint_info(joint) | {"home": wanted.home, "control": joint.control}
        for joint, wanted in zip(robot.joints, config.joints.values(), strict=True)
    ]
    links = list(robot.tree)
    if (tool := config.tool) and (carriers := [at for at, link in enumerate(links) if link["name"] == tool.link]):
        quat = np.roll(wxyz(pose(tool.pos, tool.rpy)), -1).tolist()
        links.append({"name": TOOL, "parent": carriers[0], "pos": list(tool.pos), "quat_xyzw": quat, "joints": []})
    return {"joints": joints, "links": links}
