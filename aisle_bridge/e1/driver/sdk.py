"""The `sdk` back end, on the vendor's `highcontrol_py`."""

import importlib
import os
import signal
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from aisle_bridge.e1.driver.backend import E1Backend
from aisle_bridge.e1.driver.network import cyclone_config
from aisle_bridge.e1.driver.status import E1Status
from aisle_bridge.errors import AisleError

INIT_S = 10
GETTERS = ("get_mode", "get_imu_data", "from_dds_get_joydata", "get_joint_state")
SUBSCRIBE = "subscribe_robot_hardware_status"


class SdkBackend(E1Backend):
    """Release 2.0 of the binding has getters for the status, and 3.x a callback."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        root = Path(options["sdk_root"])
        os.environ["CYCLONEDDS_URI"] = cyclone_config(options["robot"], options["config"]["domain"])
        os.chdir(root)
        sys.path[:0] = [str(root / "build"), str(root)]
        try:
            binding = importlib.import_module("highcontrol_py")
        except ImportError as error:
            raise AisleError(
                f"{sys.executable} cannot import highcontrol_py from {root / 'build'} ({error}). "
                "Build the SDK, and pass the Python that it was built for as --link-python."
            ) from error
        self._subscribes = hasattr(binding.HighController, SUBSCRIBE)
        calls = ("init", "publish_cmd", *(() if self._subscribes else GETTERS))
        if missing := [name for name in calls if not hasattr(binding.HighController, name)]:
            raise AisleError(
                f"This SDK's HighController has no {', '.join(missing)}. The sdk link needs the getters of release "
                f"2.0, or {SUBSCRIBE} of 3.x. Use the dds link."
            )
        self._delivered: E1Status | None = None
        self._default = binding.ControlCmd.DEFAULT
        self._robot = binding.HighController.instance()  # makes the writers, so zeros can go out before `init`

    def listen(self) -> None:
        # `init` blocks until a robot is found, and takes control of it. That must not happen once the bridge is gone,
        # so the process ends if it takes long, and a bridge that is still there starts another.
        signal.alarm(INIT_S)
        if self._robot.init() is False:  # some releases return None
            raise AisleError("The binding's init() failed. Another program may control the robot.")
        signal.alarm(0)
        if self._subscribes:
            getattr(self._robot, SUBSCRIBE)(self._on_status)

    def read(self) -> E1Status | None:
        if self._subscribes:
            return self._delivered
        robot = self._robot
        return E1Status.of(
            robot.get_mode(), robot.get_imu_data(), robot.from_dds_get_joydata(), robot.get_joint_state()
        )

    def write(self, x: float, yaw: float) -> None:
        self._robot.publish_cmd(x, yaw, self._default, 0)

    def _on_status(self, status: Any) -> None:
        """Called on the binding's thread. The values are copied here, since the binding may reuse their memory."""
        self._delivered = E1Status.of(status.workmode, status.imu_data, status.remote_data, status.motor_data)
