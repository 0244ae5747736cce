"""Stands in for the vendor's binding, on real DDS. As there, the getters return a cache with no time, it holds rubbish
before the first sample, and `init` blocks until it has taken control. It has no `set_joint`."""

import random
import threading
import time
from enum import Enum
from types import SimpleNamespace

from cyclonedds.domain import DomainParticipant
from cyclonedds.pub import DataWriter
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic

from aisle_bridge.e1.driver import dds, idl
from aisle_bridge.e1.emulation.emulator import COMMAND_TOPIC

ControlCmd = Enum("ControlCmd", {"WALK": 0, "START": 5, "DEFAULT": 12})


def _rubbish():
    def values(count):
        return [random.random() for _ in range(count)]

    return SimpleNamespace(
        workmode=2,
        imudata=SimpleNamespace(ori=[0, 0, 0, 1], angular_vel=values(3), linear_acc=values(3)),
        joydata=idl.JoyData(values(2), [0] * 14),
        motorstatearray=idl.MotorStateArray([idl.MotorState(*values(3), 0, 0, 0)] * 24, 0),
    )


class HighController:
    @classmethod
    def instance(cls):
        return cls()

    def __init__(self):
        self._participant = each = DomainParticipant(0)
        self._commands = DataWriter(each, Topic(each, COMMAND_TOPIC, idl.ControlCmd))
        self._modes = DataWriter(each, Topic(each, "Control_Mode_Topic", idl.SetMode), dds.MODE_QOS)
        self._status = DataReader(each, Topic(each, "Robot_Status_Topic", idl.StatusData))
        self._cache = None

    def init(self):
        while not dds.matches(self._modes):
            time.sleep(0.01)
        self._modes.write(idl.SetMode(1))
        threading.Thread(target=self._listen, daemon=True).start()

    def publish_cmd(self, ver, hor, action, index=0):
        self._commands.write(idl.ControlCmd([hor, ver], action.value, 0))

    def get_mode(self):
        return (self._cache or _rubbish()).workmode

    def get_imu_data(self):
        return (self._cache or _rubbish()).imudata

    def from_dds_get_joydata(self):
        return (self._cache or _rubbish()).joydata

    def get_joint_state(self):
        return (self._cache or _rubbish()).motorstatearray.motorstates

    def _listen(self):
        while True:
            self._cache = next(iter(dds.valid(self._status.take())), self._cache)
            time.sleep(0.005)
