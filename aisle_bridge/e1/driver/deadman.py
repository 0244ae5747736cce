"""Decides each command sample. It reads no clock, and once a motion has ended nothing resumes it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from aisle_bridge.e1.driver.status import Status, mode_name, tilt_deg

ZERO = (0.0, 0.0)


def hindrance(status: Status, gait: str, config: Mapping[str, Any]) -> tuple[str, str] | None:
    """Why a robot in this state must not move: a code and a sentence."""
    if (tilt := tilt_deg(status.orientation)) > config["max_tilt_deg"]:
        return "tilt", f"The robot is tilted by {tilt:.0f} degrees, over the limit of {config['max_tilt_deg']:g}."
    for motor in status.motors:
        if motor.error not in config["healthy_motor_codes"]:
            return "motor-error", f"Motor {motor.motor_id} reports error {motor.error}."
    if status.mode != (needed := config[f"{gait}_mode"]):
        found = f"The robot is in work mode {status.mode} ({mode_name(status.mode)})"
        return "mode-changed", f"{found}, and a {gait} needs mode {needed}."
    return None


@dataclass
class Order:
    """Times are seconds on the machine's monotonic clock, so a message that was held up gains nothing."""

    number: int
    gait: str
    x: float
    yaw: float
    ends: float
    lease: float


class DeadMan:
    def __init__(self, config: Mapping[str, Any], freshness_s: float) -> None:
        self._config, self._freshness_s = config, freshness_s
        self._order: Order | None = None
        self.status: Status | None = None
        self.heard = float("-inf")
        self.ended: tuple[int, str, str] | None = None
        """The last motion that ended: its number, its outcome and a sentence."""

    def move(self, order: Order) -> None:
        self._order = order

    def beat(self, lease: float, now: float) -> None:
        if self._order and now < self._order.lease:
            self._order.lease = lease

    def hear(self, status: Status, at: float) -> None:
        self.status, self.heard = status, at
        self._check_robot()

    def end(self, outcome: str, detail: str = "") -> None:
        if self._order:
            self.ended, self._order = (self._order.number, outcome, detail), None

    def is_stale(self, now: float) -> bool:
        return now - self.heard > self._freshness_s

    def stick(self, now: float) -> tuple[float, float]:
        """The forward and the yaw axis to send now."""
        if self._order and now >= min(self._order.ends, self._order.lease):
            if self._order.ends <= self._order.lease:
                self.end("completed")
            else:
                self.end("heartbeat-missed", "The link process stopped the robot, since the bridge fell silent.")
        if self.is_stale(now):
            self.end("stale-telemetry", "The link process stopped the robot, since its status ceased.")
        self._check_robot()
        return (self._order.x, self._order.yaw) if self._order else ZERO

    def _check_robot(self) -> None:
        if self._order and self.status and (found := hindrance(self.status, self._order.gait, self._config)):
            self.end(*found)
