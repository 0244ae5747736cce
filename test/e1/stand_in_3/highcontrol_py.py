"""Stands in for release 3 of the vendor's binding, which has a status callback in place of the getters."""

import runpy
import threading
import time
from enum import Enum
from pathlib import Path
from types import SimpleNamespace

ControlCmd = Enum("ControlCmd", {"WALK": 0, "START": 5, "DANCE": 12, "DEFAULT": 14})
_Release2 = runpy.run_path(Path(__file__).parents[1] / "stand_in/highcontrol_py.py")["HighController"]


class HighController:
    @classmethod
    def instance(cls):
        return cls()

    def __init__(self):
        self._robot = _Release2()

    def init(self):
        self._robot.init()

    def publish_cmd(self, ver, hor, action, index=0):
        self._robot.publish_cmd(ver, hor, action, index)

    def subscribe_robot_hardware_status(self, callback):
        threading.Thread(target=self._deliver, args=(callback,), daemon=True).start()

    def _deliver(self, callback):
        while True:
            if sample := self._robot._cache:
                parts = {"imu_data": sample.imudata, "remote_data": sample.joydata, "workmode": sample.workmode}
                callback(SimpleNamespace(motor_data=sample.motorstatearray.motorstates, **parts))
            time.sleep(0.005)
