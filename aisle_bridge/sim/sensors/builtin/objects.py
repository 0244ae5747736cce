"""The truth about a scene's objects. One port of each pair is a verifier's, and the other is for perception `L0`."""

from dataclasses import dataclass

import numpy as np

from aisle_bridge.lockstep.contract import Port
from aisle_bridge.sim.description.schema import SceneConfig
from aisle_bridge.sim.physics import Floats, Physics
from aisle_bridge.sim.sensors.sensor import Column, Reader, Sensor, pose_columns


@dataclass(frozen=True)
class GroundTruth(Sensor):
    scene: SceneConfig
    hz: float
    oracle: bool

    def port(self) -> Port:
        return Port(hz=self.hz, oracle=self.oracle, rung=None if self.oracle else "L0", after_reset=True)


class ObjectPoses(GroundTruth):
    """A position and a quaternion for each movable object."""

    def columns(self, physics: Physics) -> list[Column]:
        return [column for name in self.scene.movable for column in pose_columns(f"{name}.")]

    def reader(self, physics: Physics) -> Reader:
        links = np.array([physics.mounts[name].link for name in self.scene.movable])

        def read() -> Floats:
            pos, quat = (part.take(links, 1) for part in physics.link_poses())
            return np.concatenate((pos, quat[..., 1:], quat[..., :1]), axis=-1).reshape(len(pos), -1)

        return read


class ObjectJoints(GroundTruth):
    """The position of each joint of the objects that come from a `file`, as `bridge_info.object_joints` lists them."""

    def columns(self, physics: Physics) -> list[Column]:
        return [Column(joint.name, joint.unit("position")) for joint in physics.object_joints]

    def reader(self, physics: Physics) -> Reader:
        columns = np.array([joint.coordinate for joint in physics.object_joints], np.intp)
        return lambda: physics.coordinates().take(columns, 1)
