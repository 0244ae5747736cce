"""The robot's status, whichever back end read it."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

JOINTS = tuple(
    f"{limb}{number}_joint"
    for limb, count in (("arm_l", 5), ("leg_l", 6), ("arm_r", 5), ("leg_r", 6), ("waist_", 2))
    for number in range(1, count + 1)
)
_LEG = (0, 0, -0.149, 0.322, -0.172, 0)
STANCE = (0, 0.267, 0, 0, 0, *_LEG, 0, -0.267, 0, 0, 0, *_LEG, 0, 0)
DISABLED, ENABLED, PREPARED, WALKING, RUNNING, DANCING, FALLEN = 30, 0, 1, 2, 3, 5, 26
_MODES = {
    DISABLED: "disabled",
    ENABLED: "enabled",
    PREPARED: "prepared",
    WALKING: "walking",
    RUNNING: "running",
    DANCING: "dancing",
    FALLEN: "fallen",
}


class Motor(NamedTuple):
    pos: float
    vel: float
    tau: float
    motor_id: int
    error: int
    temperature: int


class E1Status(NamedTuple):
    mode: int
    orientation: Sequence[float]
    """A quaternion as x, y, z, w."""
    gyro: Sequence[float]
    acceleration: Sequence[float]
    axes: Sequence[float]
    buttons: Sequence[int]
    motors: Sequence[Motor]
    timestamp: int = 0

    @classmethod
    def of(cls, mode: int, imu: Any, joy: Any, motors: Any, timestamp: int = 0) -> "E1Status":
        """From the vendor's structures, whose attributes are the same in DDS and in the binding."""
        ori, gyro, acceleration, axes = (
            [float(value) for value in values] for values in (imu.ori, imu.angular_vel, imu.linear_acc, joy.axes)
        )
        read = [Motor(m.pos, m.vel, m.tau, m.motor_id, m.error, int(m.temperature)) for m in motors]
        return cls(mode, ori, gyro, acceleration, axes, [int(value) for value in joy.button], read, timestamp)

    @classmethod
    def from_json(cls, values: Sequence[Any]) -> "E1Status":
        status = cls(*values)
        return status._replace(motors=[Motor(*motor) for motor in status.motors])

    def defect(self) -> str | None:
        """Why this cannot be an E1's status."""
        if (ids := [motor.motor_id for motor in self.motors]) != list(range(len(JOINTS))):
            return f"its motor ids are {ids}, not 0 to {len(JOINTS) - 1}"
        total = sum(m.pos + m.vel + m.tau for m in self.motors) + sum(self.gyro) + sum(self.acceleration)
        if not math.isfinite(total + sum(self.axes)):
            return "it holds a value that is not finite"
        if not 0.9 < math.hypot(*self.orientation) < 1.1:
            return f"its orientation {list(self.orientation)} is no unit quaternion"
        return None


def heading_rad(orientation: Sequence[float]) -> float:
    x, y, z, w = orientation
    return math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)


def mode_name(mode: int) -> str:
    return _MODES.get(mode, f"mode-{mode}")


def wrong_mode(status: E1Status, gait: str, config: Mapping[str, Any]) -> str | None:
    """Says so if the robot's work mode does not allow this gait."""
    if status.mode == (needed := config[f"{gait}_mode"]):
        return None
    return f"The robot is in work mode {status.mode} ({mode_name(status.mode)}), and a {gait} needs mode {needed}."
