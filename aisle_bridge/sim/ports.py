"""The ports of a scene, known from its file alone."""

from collections.abc import Iterator
from dataclasses import replace

from aisle_bridge.lockstep.contract import Contract, Port
from aisle_bridge.sim.actuators.actuator import Actuator
from aisle_bridge.sim.actuators.drive import WheelDrive
from aisle_bridge.sim.actuators.gripper import GripperTarget
from aisle_bridge.sim.actuators.joints import JointFeedforward, JointTargets
from aisle_bridge.sim.actuators.mobile_base import MobileDrive
from aisle_bridge.sim.description.robot_schema import prefix_of
from aisle_bridge.sim.description.schema import SceneConfig
from aisle_bridge.sim.description.values import TOOL
from aisle_bridge.sim.sensors.builtin.base_state import BaseState
from aisle_bridge.sim.sensors.builtin.gripper import GripperState
from aisle_bridge.sim.sensors.builtin.joints import JointEfforts, JointPositions, JointVelocities
from aisle_bridge.sim.sensors.builtin.mobile import BasePose, BaseScan
from aisle_bridge.sim.sensors.builtin.objects import ObjectJoints, ObjectPoses
from aisle_bridge.sim.sensors.builtin.odometry import WheelOdometry
from aisle_bridge.sim.sensors.pose import LinkPose
from aisle_bridge.sim.sensors.sensor import Sensor

ENCODINGS = {"rgb": "rgb8", "depth": "depth32f", "seg": "seg_i32"}


def contract_of(scene: SceneConfig) -> Contract:
    ports = {name: sensor.port() for name, sensor in sensors_of(scene).items()}
    for name, sensor in scene.sensors.items():
        if isinstance(sensor, LinkPose) and _is_on_an_object(scene, sensor.mount):
            ports[name] = replace(ports[name], rung="L0")
    commands = {name: actuator.port() for name, actuator in actuators_of(scene).items()}
    ports |= dict(camera_ports(scene))
    return Contract(dt_ns=round(scene.dt * 1e9), n_envs=scene.n_envs, ports=ports, commands=commands)


def sensors_of(scene: SceneConfig) -> dict[str, Sensor]:
    """Every reading that is no camera's, by its port."""
    return dict(builtin_sensors(scene)) | scene.sensors


def builtin_sensors(scene: SceneConfig) -> Iterator[tuple[str, Sensor]]:
    rates = scene.rates
    for name, robot in scene.all_robots.items():
        prefix = prefix_of(name)
        for kind in (JointPositions, JointVelocities, JointEfforts):
            yield prefix + kind.kind, kind(scene, name)
        if robot.gripper:
            yield prefix + "gripper_state", GripperState(scene, name)
        if robot.tool:
            yield prefix + "tool_pose", LinkPose(mount=prefix + TOOL, hz=rates.tool_pose)
        if not robot.fixed:
            yield prefix + "base_state", BaseState(scene, name)
        if robot.drive:
            yield prefix + "odom", WheelOdometry(scene, name)
        if scene.mobile and not name:
            yield from (("base_pose", BasePose(scene, name)), ("base_scan", BaseScan(scene, name)))
    if scene.movable:
        yield "oracle_state", ObjectPoses(scene, rates.oracle_state, oracle=True)
        yield "poses", ObjectPoses(scene, rates.poses, oracle=False)
    if any(body.file for body in scene.objects.values()):
        yield "oracle_joints", ObjectJoints(scene, rates.oracle_joints, oracle=True)
        yield "object_joints", ObjectJoints(scene, rates.object_joints, oracle=False)


def actuators_of(scene: SceneConfig) -> dict[str, Actuator]:
    """Every command by its port, in the order in which a turn applies them."""
    found: dict[str, Actuator] = {}
    for name, robot in scene.all_robots.items():
        kinds = (
            ("joint_cmd", JointTargets, True),
            ("joint_feedforward", JointFeedforward, robot.feedforward),
            ("gripper_cmd", GripperTarget, robot.gripper),
            ("base_cmd", WheelDrive, robot.drive),
            ("base_cmd", MobileDrive, scene.mobile and not name),
        )
        found |= {prefix_of(name) + port: kind(scene, name) for port, kind, present in kinds if present}
    return found


def camera_ports(scene: SceneConfig) -> Iterator[tuple[str, Port]]:
    for name, camera in scene.cameras.items():
        width, height = camera.resolution
        for kind, hz in camera.rates.items():
            meta = {"h": height, "w": width, "enc": ENCODINGS[kind]}
            yield f"{kind}_{name}", Port(hz=hz, camera=name, rung="L1" if kind == "seg" else None, meta=meta)


def _is_on_an_object(scene: SceneConfig, mount: str) -> bool:
    return mount in scene.objects or any(
        body.file and mount.startswith(f"{name}_") for name, body in scene.objects.items()
    )
