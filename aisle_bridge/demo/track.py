"""Trajectories of the Franka, sampled once a step, and the joint commands that follow them."""

from collections.abc import Iterable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from aisle_bridge.demo import franka

RAMP_S, SPEED, TURN_SPEED = 0.45, 0.35, 0.8
"""A segment takes RAMP_S, plus its length at SPEED (m/s) or its angle at TURN_SPEED (rad/s)."""
LEAD_S = 0.1
"""The arm's kv / kp: a PD controller trails a moving target by this long."""
SAG_GAIN = 4.0
"""How fast, per second, the error that gravity leaves is integrated away."""

type Joints = NDArray[np.floating]


class Track:
    """Straight segments, each from rest to rest with minimum jerk."""

    def __init__(self, wanted: NDArray[np.float64], phases: list[str], dt: float) -> None:
        self.phases, self.step = phases, 0
        self.grip = franka.grip_at(wanted).clip(0, 1)
        arm = np.arange(wanted.shape[1]) < franka.ARM_JOINTS
        self._wanted, self._commands = wanted, wanted + arm * LEAD_S * np.gradient(wanted, dt, axis=0)
        self._gain, self._sag = arm * SAG_GAIN * dt, np.zeros(len(arm))

    @classmethod
    def through(cls, joints: Joints, waypoints: Iterable[tuple[str, ArrayLike]], dt: float) -> Self:
        """Through (phase, [x, y, z, yaw, grip]) of the fingertips, pointing down. Raises ValueError if out of reach."""
        here, segments, phases = np.append(franka.hand_at(joints), franka.grip_at(joints)), [], []
        for phase, waypoint in waypoints:
            there = np.asarray(waypoint)
            seconds = max(float(np.linalg.norm(there[:3] - here[:3])) / SPEED, abs(there[3] - here[3]) / TURN_SPEED)
            segments.append(_segment(here, there, seconds, dt))
            phases += [phase] * len(segments[-1])
            here = there
        path = np.concatenate(segments)
        fingers = np.tile((1 - path[:, 4:].clip(0, 1)) * franka.STROKE / 2, 2)
        return cls(np.column_stack((franka.joints_for(path[:, :4]), fingers)), phases, dt)

    @classmethod
    def to_joints(cls, joints: Joints, goal: Joints, dt: float) -> Self:
        """A straight line in joint space, which reaches any pose."""
        wanted = _segment(joints, goal, float(abs(goal - joints).max()) / TURN_SPEED, dt)
        return cls(wanted, ["move"] * len(wanted), dt)

    @property
    def finished(self) -> bool:
        return self.step == len(self.phases)

    def advance(self, joints: Joints) -> NDArray[np.float64]:
        """The next joint command, given where the joints are."""
        self._sag += self._gain * (self._wanted[max(self.step - 1, 0)] - joints)
        self.step += 1
        return np.asarray(self._commands[self.step - 1] + self._sag)


def _segment(here: Joints, there: Joints, seconds: float, dt: float) -> NDArray[np.float64]:
    share = np.linspace(0, 1, round((RAMP_S + seconds) / dt) + 1)[1:, None]
    return np.asarray(here + (there - here) * share**3 * (10 - 15 * share + 6 * share**2))
