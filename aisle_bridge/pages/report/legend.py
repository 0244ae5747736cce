"""What the numbers in a recording mean. Only the run's scene knows their names and units."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

from aisle_bridge.runs.recording.manifest import Manifest
from aisle_bridge.sim.description.robot_schema import prefix_of
from aisle_bridge.sim.scene import Scene
from aisle_bridge.sim.sensors.sensor import Column


class PlottedJoint(NamedTuple):
    name: str
    unit: str
    command_port: str
    """The bridge's input that holds its target position, or nothing if it takes a velocity or an effort."""
    place: int
    """Its index among its robot's joints."""


class Legend(NamedTuple):
    joints: Sequence[PlottedJoint]
    coordinates: Sequence[int] | None
    """Each joint's column in a state. Without them, only the joints of env 0's first robot can be read."""
    columns: Mapping[str, Sequence[Column]]
    """By the bridge's ports and inputs."""

    @classmethod
    def of(cls, scene: Scene) -> Self:
        joints, coordinates = [], []
        for name, robot in scene.physics.robots.items():
            for index, joint in enumerate(robot.joints):
                port = f"{prefix_of(name)}joint_cmd" if joint.control == "position" else ""
                joints.append(PlottedJoint(prefix_of(name) + joint.name, joint.unit("position"), port, index))
                coordinates.append(joint.coordinate)
        return cls(joints, coordinates, {port: scene.columns(port) for port in (*scene.sensors, *scene.actuators)})

    @classmethod
    def without_scene(cls, manifest: Manifest) -> Self:
        controls = [joint.get("control", "position") for joint in manifest.bridge_info["joints"]]
        joints = [
            PlottedJoint(name, "", "joint_cmd" * (control == "position"), index)
            for index, (name, control) in enumerate(zip(manifest.joints, controls, strict=False))
        ]
        return cls(joints, None, {})
