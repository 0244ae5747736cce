"""Describes each of a scene's robots as it was built: its joints, its motors, its wheels and its tree."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import mujoco
import numpy as np

from aisle_bridge.sim.description.followers import relative_to
from aisle_bridge.sim.description.motor_choice import motor_of
from aisle_bridge.sim.description.robot import UNLIMITED, Coupling, MotorSpec, Range, clipped, scaled
from aisle_bridge.sim.description.robot_schema import prefix_of
from aisle_bridge.sim.description.schema import place_of
from aisle_bridge.sim.model.probe import Probe
from aisle_bridge.sim.model.scene_model import SceneModel
from aisle_bridge.sim.model.wheels import WheelGeometry
from aisle_bridge.sim.physics import Doubles, SceneJoint, SceneRobot


class BuiltRobot(NamedTuple):
    robot: SceneRobot
    motors: Mapping[str, MotorSpec]
    """By the name in the scene of each driven joint, in the order of their targets."""
    ties: Mapping[str, Coupling]
    """How each joint follows a driven one."""
    speeds: Mapping[str, float]


def build_robot(model: SceneModel, probe: Probe, name: str, first_target: int) -> BuiltRobot:
    """`probe` holds the scene at home."""
    mj, config, description, prefix = model.mj, model.config.all_robots[name], model.file.robots[name], prefix_of(name)
    driven = {prefix + joint: wanted for joint, wanted in config.driven.items()}
    base = int(mj.body_rootid[mj.jnt_bodyid[model.joint_ids[next(iter(driven))]]])
    wheels = WheelGeometry(model, probe, name, base) if config.drive else None
    motors, joints, speeds = {}, {}, {}
    for target, (joint, wanted) in enumerate(driven.items(), first_target):
        is_wheel = wheels and joint.removeprefix(prefix) in config.wheels
        motors[joint] = motor = motor_of(joint, wanted, description, wheels.kv if wheels and is_wheel else None)
        speeds[joint] = wanted.max_velocity or description.joints[joint].speed
        weight = motor.joints.get(joint, 1)
        effort = scaled(motor.effort, weight)
        own = {
            "position": description.joints[joint].range,
            "velocity": (-speeds[joint], speeds[joint]),
            "effort": effort,
        }
        told = scaled(motor.commands, 1 / weight) if [*motor.joints] == [joint] else UNLIMITED
        commands: Range = clipped(told, own[motor.control])
        details = {"control": motor.control, "target": target, "commands": commands, "effort": effort}
        joints[joint] = scene_joint(model, joint, joint.removeprefix(prefix), **details)
    listed = [joints.pop(prefix + joint) for joint in config.joints]
    by_name = {joint.name: joint for joint in (*listed, *joints.values())}
    passive = [scene_joint(model, each, each.removeprefix(prefix)) for each in description.joints if each not in driven]
    free = mj.body_jntadr[base] if not config.fixed else None
    ties = relative_to(list(driven), description.couplings)
    robot = SceneRobot(
        base=base,
        links=model.owners[place_of(name)],
        joints=listed,
        other_joints=[*joints.values(), *passive],
        free_joint=None if free is None else (int(mj.jnt_qposadr[free]), int(mj.jnt_dofadr[free])),
        wheels=wheels.matrices([by_name[wheel] for wheel in config.wheels]) if wheels else None,
        tree=list(_tree(model, name, ties, probe.data.qpos)),
    )
    return BuiltRobot(robot, motors, ties, speeds)


def scene_joint(model: SceneModel, name: str, shown: str, **details: Any) -> SceneJoint:
    mj, joint = model.mj, model.joint_ids[name]
    low, high = mj.jnt_range[joint].tolist() if mj.jnt_limited[joint] else UNLIMITED
    slides = bool(mj.jnt_type[joint] == mujoco.mjtJoint.mjJNT_SLIDE)
    places: dict[str, Any] = {"coordinate": int(mj.jnt_qposadr[joint]), "dof": int(mj.jnt_dofadr[joint])}
    return SceneJoint(name=shown, slides=slides, limits=(low, high), **places, **details)


def _tree(model: SceneModel, robot: str, ties: Mapping[str, Coupling], home: Doubles) -> Iterator[dict[str, Any]]:
    """A link without a parent is given in the world's frame, or is the origin if the robot can be elsewhere."""
    mj, prefix, bodies = model.mj, prefix_of(robot), model.owners[place_of(robot)]
    listed = [prefix + joint for joint in model.config.all_robots[robot].joints]
    names = {joint: name for name, joint in model.joint_ids.items() if name in model.file.robots[robot].joints}
    for body in bodies:
        own = list(range(mj.body_jntadr[body], mj.body_jntadr[body] + mj.body_jntnum[body]))
        travels = mj.body_mocapid[body] >= 0 or any(mj.jnt_type[own] == mujoco.mjtJoint.mjJNT_FREE)
        joints = []
        for joint in (joint for joint in own if joint in names):
            tie, column = ties.get(names[joint]), mj.jnt_qposadr[joint]
            index, ratio, offset = (
                (listed.index(tie.leader), *tie[2:]) if tie and tie.leader in listed else (0, 0, home[column])
            )
            slides = bool(mj.jnt_type[joint] == mujoco.mjtJoint.mjJNT_SLIDE)
            place = {"slides": slides, "axis": mj.jnt_axis[joint].tolist(), "pos": mj.jnt_pos[joint].tolist()}
            joints.append(place | {"follows": index, "ratio": ratio, "offset": float(offset - mj.qpos0[column])})
        yield {
            "name": model.links[body].name.removeprefix(prefix),
            "parent": int(mj.body_parentid[body] - bodies.start) if mj.body_parentid[body] else None,
            "pos": [0, 0, 0] if travels else mj.body_pos[body].tolist(),
            "quat_xyzw": [0, 0, 0, 1] if travels else np.roll(mj.body_quat[body], -1).tolist(),
            "joints": joints,
        }
