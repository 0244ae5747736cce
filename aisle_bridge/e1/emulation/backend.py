"""The `sim` back end: the emulated robot inside the link process, with no DDS between them."""

from collections.abc import Mapping
from typing import Any

from aisle_bridge.e1.driver.backend import E1Backend
from aisle_bridge.e1.driver.status import WALKING, E1Status
from aisle_bridge.e1.emulation.robot import EmulatedRobot


class SimBackend(E1Backend):
    def __init__(self, options: Mapping[str, Any]) -> None:
        self._robot, self._idle_action = EmulatedRobot(options, WALKING), options["idle_action"]

    def take_control(self) -> str | None:
        self._robot.controlled = True
        return None

    def read(self) -> E1Status | None:
        return self._robot.status()

    def write(self, x: float, yaw: float) -> None:
        self._robot.command(x, yaw, self._idle_action)

    def pose(self) -> tuple[float, float, float]:
        return self._robot.position[0], self._robot.position[1], self._robot.heading_rad

    def close(self) -> None:
        self._robot.body.close()
