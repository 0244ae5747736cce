"""A force and torque sensor in a joint."""

from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from aisle_bridge.sim.physics import Physics
from aisle_bridge.sim.sensors.sensor import Column, MountedSensor, Reader, vector_columns, xyzw


class JointWrench(MountedSensor):
    """The load that the mount's link puts on its parent, in its own axes. A hanging weight reads downwards."""

    quantities: ClassVar = ("force", "torque")
    type: Literal["wrench"] = "wrench"

    def columns(self, physics: Physics) -> list[Column]:
        return [*vector_columns("force", "N"), *vector_columns("torque", "N·m")]

    def reader(self, physics: Physics) -> Reader:
        return physics.wrench(self.located(physics))

    @property
    def ros_type(self) -> str:
        return "geometry_msgs/msg/WrenchStamped"

    def ros_fields(self, values: NDArray[np.float32]) -> dict[str, Any]:
        return {"wrench": {"force": xyzw(values[:3]), "torque": xyzw(values[3:])}}
