"""The `sim` back end: the emulated robot inside the link process, with no DDS between them."""

from collections.abc import Mapping
from typing import Any

from aisle_bridge.e1.driver.status import WALKING, Status
from aisle_bridge.e1.emulation.robot import Robot


class Backend:
    def __init__(self, options: Mapping[str, Any]) -> None:
        self._robot, self._default = Robot(options, WALKING), options["config"]["default_action"]

    def connect(self) -> str | None:
        return None

    def listen(self) -> None:
        pass

    def take_control(self) -> str | None:
        self._robot.controlled = True
        return None

    def read(self) -> Status | None:
        return self._robot.status()

    def write(self, x: float, yaw: float) -> None:
        self._robot.command(x, yaw, self._default)

    def close(self) -> None:
        self._robot.body.close()
