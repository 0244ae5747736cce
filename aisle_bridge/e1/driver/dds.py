"""The `dds` back end, and what the emulator and the survey share with it."""

import os
import time
from collections.abc import Mapping
from typing import Any

from cyclonedds.builtin import BuiltinDataReader, BuiltinTopicDcpsSubscription
from cyclonedds.core import Policy, Qos
from cyclonedds.domain import DomainParticipant
from cyclonedds.pub import DataWriter
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic

from aisle_bridge.e1.driver.backend import E1Backend
from aisle_bridge.e1.driver.idl import ControlCmd, SetMode, StatusData
from aisle_bridge.e1.driver.network import cyclone_config
from aisle_bridge.e1.driver.status import E1Status

MS = 1_000_000
HIGH_LEVEL_CONTROL = 1
RELIABLE = Policy.Reliability.Reliable(100 * MS)
MODE_QOS = Qos(RELIABLE, Policy.Durability.TransientLocal)


def join(robot: str, domain: int) -> Any:
    os.environ["CYCLONEDDS_URI"] = cyclone_config(robot, domain)
    return DomainParticipant(0)


def type_name(kind: Any) -> str:
    return str(kind.__idl__.idl_transformed_typename)


def matches(endpoint: Any) -> int:
    """How many peers a reader or a writer has. This release of the binding does not wrap the call."""
    side = "subscriptions" if isinstance(endpoint, DataWriter) else "publications"
    return int(getattr(endpoint._dll_handle, f"dds_get_matched_{side}")(endpoint._ref, None, None))


def valid(samples: list[Any]) -> list[Any]:
    return [sample for sample in samples if sample.sample_info.valid_data]


def status_reader(participant: Any, config: Mapping[str, Any], depth: int = 1) -> Any:
    reliability = RELIABLE if config["status_reliable"] else Policy.Reliability.BestEffort
    topic = Topic(participant, config["status_topic"], StatusData)
    return DataReader(participant, topic, Qos(reliability, Policy.History.KeepLast(depth)))


def status_of(sample: Any) -> E1Status:
    motors = sample.motorstatearray
    return E1Status.of(sample.workmode, sample.imudata, sample.joydata, motors.motorstates, motors.timestamp)


class DdsBackend(E1Backend):
    """Without `control` it creates no writer."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._config, self._control = options["config"], options["control"]
        self._idle_action = options["idle_action"]
        self._participant = join(options["robot"], self._config["domain"])
        self._discovery = BuiltinDataReader(self._participant, BuiltinTopicDcpsSubscription)
        self._topics: set[str] = set()
        self._commands: Any = None
        self._modes: Any = None
        self._status: Any = None
        self._handshake_at: float | None = None
        self._in_control = False

    def connect(self) -> str | None:
        if not self._control:
            return "The link is read-only."
        named = self._config["command_topic"]
        found = valid(self._discovery.take(64))
        self._topics.update(each.topic_name for each in found if each.type_name == type_name(ControlCmd))
        topics = [named] if named else sorted(self._topics)
        if len(topics) > 1:
            return f"Several topics take commands ({', '.join(topics)}). Set command_topic in the link's config."
        if topics and not self._commands:
            self._commands = self._command_writer(topics[0])
        if not (self._commands and matches(self._commands)):
            self._forget_handshake()
            return f"No reader of {type_name(ControlCmd)} has matched. Run `aisle e1 check`."
        if self._status and (count := matches(self._status)) > 1:
            return f"{count} robots publish on {self._config['status_topic']}, and a command would reach them all."
        return None

    def listen(self) -> None:
        self._status = status_reader(self._participant, self._config)

    def take_control(self) -> str | None:
        if self._in_control:
            return None
        if not self._modes:
            topic = Topic(self._participant, self._config["mode_topic"], SetMode)
            self._modes = DataWriter(self._participant, topic, MODE_QOS)
        if not matches(self._modes):
            return f"No reader has matched on {self._config['mode_topic']}. Run `aisle e1 check`."
        if self._handshake_at is None:
            self._handshake_at = time.monotonic() + self._config["handshake_pause_ms"] / 1000
        if time.monotonic() >= self._handshake_at:
            self._modes.write(SetMode(HIGH_LEVEL_CONTROL))
            self._in_control = True
        return "The handshake with the robot is under way."

    def read(self) -> E1Status | None:
        return next(map(status_of, valid(self._status.take())), None)

    def write(self, x: float, yaw: float) -> None:
        if self._commands:
            self._commands.write(ControlCmd([yaw, x], self._idle_action, 0))

    def close(self) -> None:
        self._participant.__del__()

    def _forget_handshake(self) -> None:
        """The handshake is durable, so it would take control of a robot that restarts before its remote is done."""
        if self._modes:
            self._modes.__del__()
        self._modes, self._handshake_at, self._in_control = None, None, False

    def _command_writer(self, name: str) -> Any:
        # Keep-last 1: a motion sample that was lost can never be sent again after a zero.
        qos = Qos(
            RELIABLE,
            Policy.History.KeepLast(1),
            Policy.Deadline(self._config["command_deadline_ms"] * MS),
            Policy.Liveliness.Automatic(self._config["command_liveliness_ms"] * MS),
        )
        return DataWriter(self._participant, Topic(self._participant, name, ControlCmd), qos)
