"""The `sdk` back end, on the vendor's `highcontrol_py`."""

import importlib
import os
import signal
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from aisle_bridge.e1.driver.network import cyclone_config
from aisle_bridge.e1.driver.status import Status
from aisle_bridge.errors import AisleError

INIT_S = 10
CALLS = ("init", "publish_cmd", "get_mode", "get_imu_data", "from_dds_get_joydata", "get_joint_state")


class Backend:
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
        if missing := [name for name in CALLS if not hasattr(binding.HighController, name)]:
            raise AisleError(
                f"This SDK's HighController has no {', '.join(missing)}. The sdk link needs release 2.0.0's getters; "
                "use the dds link."
            )
        self._default = binding.ControlCmd.DEFAULT
        self._robot = binding.HighController.instance()  # makes the writers, so zeros can go out before `init`

    def connect(self) -> str | None:
        return None

    def listen(self) -> None:
        # `init` blocks until a robot is found, and takes control of it. That must not happen once the bridge is gone,
        # so the process ends if it takes long, and a bridge that is still there starts another.
        signal.alarm(INIT_S)
        self._robot.init()
        signal.alarm(0)

    def take_control(self) -> str | None:
        return None

    def read(self) -> Status:
        robot = self._robot
        return Status.of(robot.get_mode(), robot.get_imu_data(), robot.from_dds_get_joydata(), robot.get_joint_state())

    def write(self, x: float, yaw: float) -> None:
        self._robot.publish_cmd(x, yaw, self._default, 0)

    def close(self) -> None:
        pass
