"""The force with which a link is touched."""

from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from aisle_bridge.sim.physics import Doubles, Physics
from aisle_bridge.sim.sensors.sensor import Column, MountedSensor, Reader, vector_columns, xyzw


class ContactForce(MountedSensor):
    """The sum of all contact forces on the mount's link, in the world's axes."""

    quantities: ClassVar = ("force",)
    type: Literal["contact"] = "contact"

    def columns(self, physics: Physics) -> list[Column]:
        return vector_columns("force", "N")

    def reader(self, physics: Physics) -> Reader:
        link, n_envs = self.located(physics).link, len(physics.targets)

        def read() -> Doubles:
            contacts, total = physics.contacts(), np.zeros((n_envs, 3))
            rows, sides = np.nonzero(contacts.links == link)
            np.add.at(total, contacts.env[rows], contacts.force[rows] * (2 * sides - 1)[:, None])
            return total

        return read

    @property
    def ros_type(self) -> str:
        return "geometry_msgs/msg/WrenchStamped"

    @property
    def reads_in_world_axes(self) -> bool:
        return True

    def ros_fields(self, values: NDArray[np.float32]) -> dict[str, Any]:
        return {"wrench": {"force": xyzw(values)}}
