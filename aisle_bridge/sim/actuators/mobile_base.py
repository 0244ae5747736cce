"""Carries a fixed robot over the floor without wheels, and stops it at fixed objects."""

import math
from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from aisle_bridge.sim.actuators.actuator import Handler
from aisle_bridge.sim.actuators.drive import TwistActuator
from aisle_bridge.sim.physics import Physics
from aisle_bridge.sim.stateful import Stateful
from aisle_bridge.sim.transforms import yaw_of

type PlanarPose = tuple[float, float, float]

GAP = 0.001
"""How near the robot may come to a fixed object."""
_LOOK_AHEAD, _SHORTEST_STRIDE, _MOST_STRIDES, _REACH = 0.1, 0.01, 10_000, 1.0


class MobileDrive(TwistActuator):
    def handler(self, physics: Physics) -> Handler:
        return MobileBase(physics, self.scene.dt)


class MobileBase(Stateful):
    """Each step turns the base, and then moves it along its new heading. It integrates in float64."""

    def __init__(self, physics: Physics, dt: float) -> None:
        self._physics, self._dt = physics, dt
        self.reset([0])

    def __call__(self, envs: int | slice, values: NDArray[Any]) -> None:
        self._speeds = values.item(0), values.item(1)

    def reset(self, envs: Sequence[int]) -> None:
        pos, quat = (part[0, self._physics.base].tolist() for part in self._physics.link_poses())
        self._speeds, self._height, self._start_quat, self._start_yaw = (0.0, 0.0), pos[2], quat, yaw_of(*quat)
        self.pose: PlanarPose = pos[0], pos[1], self._start_yaw

    def advance(self) -> None:
        if any(self._speeds) and (share := self._free_share()):
            self.move(self._along(share))

    def move(self, pose: PlanarPose) -> None:
        self.pose = pose
        self._physics.move_base(*self._in_space(pose))

    def _free_share(self) -> float:
        """How much of this step's way is free. A robot that already touches something may still slide or back off."""
        travel = (abs(self._speeds[0]) + abs(self._speeds[1]) * _REACH) * self._dt
        clearance, free = self._clearance(0), 0.0
        least = min(GAP, clearance - 1e-6)
        for _ in range(_MOST_STRIDES):
            if clearance - GAP > 2 * travel * (1 - free):
                return 1.0
            ahead = min(free + max(clearance, _SHORTEST_STRIDE) / travel, 1)
            if (clearance := self._clearance(ahead)) < least:
                for _ in range(8):
                    middle = (free + ahead) / 2
                    free, ahead = (free, middle) if self._clearance(middle) < GAP else (middle, ahead)
                return free
            if (free := ahead) == 1:
                break
        return free

    def _clearance(self, share: float) -> float:
        return self._physics.base_clearance(*self._in_space(self._along(share)), _LOOK_AHEAD)

    def _along(self, share: float) -> PlanarPose:
        (speed, turn_rate), (x, y, yaw), seconds = self._speeds, self.pose, self._dt * share
        yaw = math.remainder(yaw + turn_rate * seconds, math.tau)
        return x + speed * seconds * math.cos(yaw), y + speed * seconds * math.sin(yaw), yaw

    def _in_space(self, pose: PlanarPose) -> tuple[tuple[float, ...], tuple[float, ...]]:
        half, (w, i, j, k) = (pose[2] - self._start_yaw) / 2, self._start_quat
        cos, sin = math.cos(half), math.sin(half)
        quat = cos * w - sin * k, cos * i - sin * j, cos * j + sin * i, cos * k + sin * w
        return (pose[0], pose[1], self._height), quat
