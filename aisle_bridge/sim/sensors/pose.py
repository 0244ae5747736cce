"""Where a link or a tool truly is."""

from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from aisle_bridge.sim.physics import Doubles, Physics
from aisle_bridge.sim.sensors.sensor import ORIENTATION, Column, MountedSensor, Reader, pose_columns, xyzw
from aisle_bridge.sim.transforms import wxyz


class LinkPose(MountedSensor):
    """A position and a quaternion in the world."""

    quantities: ClassVar = ("position", ORIENTATION)
    type: Literal["pose"] = "pose"

    def columns(self, physics: Physics) -> list[Column]:
        return pose_columns()

    def reader(self, physics: Physics) -> Reader:
        link, offset = self.located(physics)
        # Both the turned offset and the turned quaternion are sums of products of the link's quaternion's parts.
        (x, y, z), (a, b, c, d) = offset[:3, 3], wxyz(offset)
        turned = np.array([[b, c, d, a], [a, -d, c, -b], [d, a, -b, -c], [-c, b, a, -d]])
        arm = np.zeros((4, 4, 3))
        arm[0] = (x, y, z), (0, -2 * z, 2 * y), (2 * z, 0, -2 * x), (-2 * y, 2 * x, 0)
        arm[1, 1:] = (x, -y, -z), (2 * y, 2 * x, 0), (2 * z, 0, 2 * x)
        arm[2, 2:], arm[3, 3] = ((-x, y, -z), (0, 2 * z, 2 * y)), (-x, -y, z)

        def read() -> Doubles:
            pos, quat = (part[:, link].astype(float) for part in physics.link_poses())
            # Unlike a matrix product, einsum rounds a row alike however many envs there are.
            return np.hstack((pos + np.einsum("ei,ej,ijk->ek", quat, quat, arm), np.einsum("ei,ij->ej", quat, turned)))

        return read

    @property
    def ros_type(self) -> str:
        return "geometry_msgs/msg/PoseStamped"

    @property
    def reads_in_world_axes(self) -> bool:
        return True

    def ros_fields(self, values: NDArray[np.float32]) -> dict[str, Any]:
        return {"pose": {"position": xyzw(values[:3]), "orientation": xyzw(values[3:])}}
