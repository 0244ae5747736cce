"""What /e1_bridge publishes: the robot's telemetry, diagnostics and receipts."""

import json
import logging
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from geometry_msgs.msg import Quaternion, Vector3
from rclpy.node import Node
from sensor_msgs.msg import Imu, JointState, Joy
from std_msgs.msg import Header

from aisle_bridge.intents.clock import wait_until
from aisle_bridge.intents.records import Health, Receipt, TelemetryFrame
from aisle_bridge.intents.service import IntentBridge
from aisle_bridge.msg import Receipt as ReceiptMessage
from aisle_bridge.ros.intents.messages import receipt_message, time_message
from aisle_bridge.ros.intents.parameters import name_parameters

PERIOD_S = 0.02
DIAGNOSTICS_PERIOD_S = 1.0
RECEIPT_DEPTH = 100
IMU_FRAME = "imu_link"
log = logging.getLogger(__name__)


class IntentTopics:
    """Publishes from a thread of its own, so that no subscriber can hold up the executor that takes the stop."""

    def __init__(self, node: Node) -> None:
        self.active = False
        self._name = node.get_fully_qualified_name()
        self._telemetry = [
            (node.create_publisher(kind, f"~/{name}", 10), convert)
            for kind, name, convert in ((JointState, "joint_states", _joints), (Imu, "imu", _imu), (Joy, "joy", _joy))
        ]
        self._diagnostics = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._receipts = node.create_publisher(ReceiptMessage, "~/receipts", RECEIPT_DEPTH)
        self._last_frame: tuple[str, int] | None = None
        self._last_report: tuple[object, float] = (None, 0.0)

    @contextmanager
    def publishing(self, bridge: IntentBridge) -> Iterator[None]:
        """Diagnostics and receipts go out for as long as this lasts; telemetry only while `active` is set."""
        receipts: deque[Receipt] = deque(maxlen=RECEIPT_DEPTH)
        bridge.ledger.on_receipt = receipts.append
        over = threading.Event()
        thread = threading.Thread(target=self._run, args=(bridge, receipts, over), name="topics", daemon=True)
        thread.start()
        try:
            yield
        finally:
            over.set()
            thread.join()

    def _run(self, bridge: IntentBridge, receipts: deque[Receipt], over: threading.Event) -> None:
        ending = False
        while not ending:
            ending = wait_until(over.is_set, PERIOD_S, PERIOD_S)
            try:
                while receipts:
                    self._receipts.publish(receipt_message(receipts.popleft()))
                if self.active:
                    self._publish_telemetry(bridge)
                self._publish_diagnostics(bridge)
            except Exception:
                log.exception("Publishing failed, and resumes in a second")
                wait_until(over.is_set, 1, PERIOD_S)

    def _publish_telemetry(self, bridge: IntentBridge) -> None:
        wanted = [(publisher, convert) for publisher, convert in self._telemetry if publisher.get_subscription_count()]
        frame = bridge.frame() if wanted else None
        if frame is None or (frame.frame_id, frame.captured_at_ms) == self._last_frame:
            return  # a silent robot gives silent topics
        self._last_frame = (frame.frame_id, frame.captured_at_ms)
        for publisher, convert in wanted:
            if message := convert(frame):
                publisher.publish(message)

    def _publish_diagnostics(self, bridge: IntentBridge) -> None:
        health, now = bridge.health(), time.monotonic()
        state = (health.status, health.stop_latched, health.moving)
        if state == self._last_report[0] and now < self._last_report[1] + DIAGNOSTICS_PERIOD_S:
            return
        self._last_report = (state, now)
        statuses = [_bridge_status(health), _robot_status(bridge.frame(), health)]
        for status, part in zip(statuses, ("bridge", "robot"), strict=True):
            status.name, status.hardware_id = f"{self._name}: {part}", health.robot_id
        header = Header(stamp=time_message(bridge.clock.wall_ms()))
        self._diagnostics.publish(DiagnosticArray(header=header, status=statuses))


def _header(frame: TelemetryFrame, frame_id: str = "") -> Header:
    return Header(stamp=time_message(frame.captured_at_ms), frame_id=frame_id)


def _joints(frame: TelemetryFrame) -> JointState:
    return JointState(
        header=_header(frame),
        name=[joint.name for joint in frame.joints],
        position=[joint.position for joint in frame.joints],
        velocity=[joint.velocity for joint in frame.joints],
        effort=[joint.torque for joint in frame.joints],
    )


def _imu(frame: TelemetryFrame) -> Imu | None:
    if frame.imu is None:
        return None
    return Imu(
        header=_header(frame, IMU_FRAME),
        orientation=Quaternion(**dict(zip("xyzw", frame.imu.orientation, strict=True))),
        angular_velocity=Vector3(**dict(zip("xyz", frame.imu.angular_velocity, strict=True))),
        linear_acceleration=Vector3(**dict(zip("xyz", frame.imu.linear_acceleration, strict=True))),
    )


def _joy(frame: TelemetryFrame) -> Joy | None:
    with suppress(KeyError):
        axes, buttons = (json.loads(frame.operator_input[key]) for key in ("axes", "buttons"))
        return Joy(header=_header(frame), axes=list(map(float, axes)), buttons=list(map(int, buttons)))
    return None


def _status(level: bytes, message: str, values: dict[str, Any]) -> DiagnosticStatus:
    pairs = [KeyValue(key=key, value=str(value)) for key, value in values.items()]
    return DiagnosticStatus(level=level, message=message, values=pairs)


def _bridge_status(health: Health) -> DiagnosticStatus:
    if health.stop_latched or health.status not in ("ok", "inactive"):
        level = DiagnosticStatus.ERROR
    else:
        level = DiagnosticStatus.WARN if health.detail else DiagnosticStatus.OK
    values = health.model_dump(include={"status", "mode", "link", "last_telemetry_age_ms", "stop_latched", "moving"})
    return _status(level, name_parameters(health.detail) or "ok", values)


def _robot_status(frame: TelemetryFrame | None, health: Health) -> DiagnosticStatus:
    if frame is None:
        return _status(DiagnosticStatus.STALE, "No telemetry.", {})
    faults = [*frame.errors, *(f"{joint.name}: {joint.error}" for joint in frame.joints if joint.error)]
    heat = {f"{joint.name} temperature": joint.temperature for joint in frame.joints if joint.temperature is not None}
    level = DiagnosticStatus.ERROR if faults else DiagnosticStatus.OK
    if health.status == "stale-telemetry":
        level = DiagnosticStatus.STALE
    return _status(level, "; ".join(faults) or "No errors reported.", {"mode": frame.mode} | heat)
