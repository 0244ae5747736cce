"""The emulated robot on real DDS, on loopback only."""

import gc
import json
import os
import time
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, TextIO

from cyclonedds.core import InstanceState, Policy, Qos, ReadCondition, SampleState, ViewState, WaitSet
from cyclonedds.pub import DataWriter
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic

from aisle_bridge.deadman.child import ChildChannel
from aisle_bridge.e1.driver.dds import HIGH_LEVEL_CONTROL, MODE_QOS, MS, RELIABLE, join, valid
from aisle_bridge.e1.driver.idl import ControlCmd, ImuData, JoyData, MotorState, MotorStateArray, SetMode, StatusData
from aisle_bridge.e1.driver.network import LOOPBACK
from aisle_bridge.e1.driver.status import E1Status
from aisle_bridge.e1.emulation.robot import EmulatedRobot
from aisle_bridge.errors import AisleError

PERIOD_S = 0.002
BACKLOG = 1000
COMMAND_TOPIC = "Emulated_Command_Topic"
"""The real name is not known, and a client must find this one by its type too."""
_NO_COVARIANCE = [0.0] * 9


class Emulator:
    def __init__(self, robot: EmulatedRobot, config: Mapping[str, Any], log: TextIO) -> None:
        self._robot, self._log = robot, log
        self._participant = participant = join(LOOPBACK, config["domain"])
        self._status = DataWriter(
            participant,
            Topic(participant, config["status_topic"], StatusData),
            Qos(RELIABLE, Policy.History.KeepLast(1), Policy.Deadline(2 * MS)),
        )
        self._modes = DataReader(participant, Topic(participant, config["mode_topic"], SetMode), MODE_QOS)
        self._commands = DataReader(
            participant,
            Topic(participant, config["command_topic"] or COMMAND_TOPIC, ControlCmd),
            Qos(RELIABLE, Policy.History.KeepLast(BACKLOG)),
        )
        self._unread = ReadCondition(self._commands, SampleState.Any | ViewState.Any | InstanceState.Any)
        self._arrivals = WaitSet(participant)
        self._arrivals.attach(self._unread)

    def listen(self, until: float) -> None:
        for sample in valid(self._modes.take(8)):
            self._robot.controlled = sample.mode == HIGH_LEVEL_CONTROL
            self._note(sample, set_mode=sample.mode)
        while True:
            for sample in valid(self._commands.take(16)):
                yaw, x = sample.axes
                self._note(sample, x=x, yaw=yaw, action=sample.action, data=sample.data)
                self._robot.command(x, yaw, sample.action)
            if not self._arrivals.wait(max(0, round((until - time.monotonic()) * 1e9))):
                return

    def publish(self) -> None:
        if status := self._robot.status():
            self._status.write(_sample(status))

    def close(self) -> None:
        self._participant.__del__()

    def _note(self, sample: Any, **values: Any) -> None:
        info, now = sample.sample_info, time.monotonic()
        times = {"arrived_s": now, "sent_s": now - (time.time_ns() - info.source_timestamp) / 1e9}
        state = {"writer": f"{info.publication_handle:x}", "mode": self._robot.mode, "position": self._robot.position}
        self._log.write(json.dumps(times | values | state) + "\n")


def main(channel: ChildChannel, options: Mapping[str, Any]) -> None:
    robot = EmulatedRobot(options, options["mode"])
    for fault in options["faults"]:
        robot.switch(fault)
    with (
        closing(robot.body),
        Path(options["log"] or os.devnull).open("a", buffering=1) as log,
        closing(Emulator(robot, options["config"], log)) as emulator,
    ):
        gc.freeze()
        playing = f"SDK release {options['release']}, in mode {robot.mode}"
        channel.send(note=f"Emulating an E1 on {LOOPBACK}, domain {options['config']['domain']}, {playing}")
        due = time.monotonic()
        while channel.open:
            for message in channel.receive():
                try:
                    robot.switch(message["switch"])
                    channel.send(note=f"Switched: {message['switch']}")
                except AisleError as error:
                    channel.send(note=str(error))
            emulator.publish()
            due = max(due + PERIOD_S, time.monotonic() - PERIOD_S)
            emulator.listen(due)


def _sample(status: E1Status) -> Any:
    imu = ImuData(status.orientation, _NO_COVARIANCE, status.gyro, _NO_COVARIANCE, status.acceleration, _NO_COVARIANCE)
    motors = MotorStateArray([MotorState(*motor) for motor in status.motors], status.timestamp)
    return StatusData(imu, JoyData(status.axes, status.buttons), status.mode, motors)
