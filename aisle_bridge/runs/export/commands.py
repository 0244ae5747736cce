"""The bridge's commands as ROS's standard messages."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from aisle_bridge.sim.actuators.drive import TwistActuator
from aisle_bridge.sim.actuators.joints import JointFeedforward, JointTargets
from aisle_bridge.sim.description.robot_schema import prefix_of
from aisle_bridge.sim.scene import Scene
from aisle_bridge.topics import Fields, header_fields, robot_topic


class CommandMessage(NamedTuple):
    topic: str
    type: str
    fields: Fields


def command_message(scene: Scene, port: str, time_ns: int, values: Sequence[float]) -> CommandMessage:
    """Joints and bases have the topics on which the bridge takes commands. Any other port keeps its name."""
    actuator, header = scene.actuators[port], header_fields(time_ns)
    robot, name = actuator.robot, port.removeprefix(prefix_of(actuator.robot))
    if isinstance(actuator, TwistActuator):
        fields: Fields = {"header": header, "twist": {"linear": {"x": values[0]}, "angular": {"z": values[1]}}}
        return CommandMessage(robot_topic(robot, "cmd_vel"), "geometry_msgs/msg/TwistStamped", fields)
    if not isinstance(actuator, JointTargets):
        return CommandMessage(robot_topic(robot, name), "std_msgs/msg/Float64MultiArray", {"data": values})
    joints, is_feedforward = scene.physics.robots[robot].joints, isinstance(actuator, JointFeedforward)
    kinds: list[Any] = ["effort" if is_feedforward else joint.control or "position" for joint in joints]
    fields = {"header": header, "name": [joint.name for joint in joints]}
    for kind in set(kinds):
        fields[kind] = [value if own == kind else math.nan for own, value in zip(kinds, values, strict=True)]
    topic = robot_topic(robot, name if is_feedforward else "joint_commands")
    return CommandMessage(topic, "sensor_msgs/msg/JointState", fields)
