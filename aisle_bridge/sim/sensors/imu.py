"""An inertial measurement unit."""

from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from aisle_bridge.sim.physics import Physics
from aisle_bridge.sim.sensors.sensor import ORIENTATION, Column, MountedSensor, Reader, vector_columns, xyzw


class Imu(MountedSensor):
    """A quaternion, then angular velocity and specific force in its own axes. At rest, that force is 9.81 upwards."""

    quantities: ClassVar = (ORIENTATION, "angular_velocity", "specific_force")
    type: Literal["imu"] = "imu"

    def columns(self, physics: Physics) -> list[Column]:
        moving = [*vector_columns("angular_velocity", "rad/s"), *vector_columns("specific_force", "m/s²")]
        return [*vector_columns(ORIENTATION, "", "xyzw"), *moving]

    def reader(self, physics: Physics) -> Reader:
        return physics.imu(self.located(physics))

    @property
    def ros_type(self) -> str:
        return "sensor_msgs/msg/Imu"

    def ros_fields(self, values: NDArray[np.float32]) -> dict[str, Any]:
        parts = {"orientation": values[:4], "angular_velocity": values[4:7], "linear_acceleration": values[7:]}
        return {name: xyzw(part) for name, part in parts.items()}
