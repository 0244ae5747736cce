"""Where a wheeled robot believes that it is, from how far its wheels have turned."""

import math
from collections.abc import Sequence

import numpy as np

from aisle_bridge.lockstep.contract import Port
from aisle_bridge.sim.physics import Doubles, Physics, Wheels
from aisle_bridge.sim.sensors.builtin.robot_sensor import RobotSensor
from aisle_bridge.sim.sensors.sensor import Column, Reader
from aisle_bridge.sim.stateful import Stateful


class WheelOdometry(RobotSensor):
    """x, y and yaw from where the episode began, then the speed ahead and the rate of turn. Slip makes it drift."""

    def port(self) -> Port:
        return Port(hz=self.scene.rates.odom, drops_of=self.own("base_cmd"))

    def columns(self, physics: Physics) -> list[Column]:
        return [Column(*each) for each in (("x", "m"), ("y", "m"), ("yaw", "rad"), ("speed", "m/s"), ("turn", "rad/s"))]

    def reader(self, physics: Physics) -> Reader:
        wheels = physics.robots[self.robot].wheels
        assert wheels
        return _DeadReckoning(physics, wheels, self.scene.dt)


class _DeadReckoning(Stateful):
    def __init__(self, physics: Physics, wheels: Wheels, dt: float) -> None:
        self._physics, self._to_twist, self._dt = physics, wheels.to_twist, dt
        self._columns = np.array([joint.coordinate for joint in wheels.joints])
        self._angles = self._wheel_angles()
        self._state = np.zeros((len(self._angles), 5))

    def __call__(self) -> Doubles:
        state = self._state.copy()
        state[:, 2] = (state[:, 2] + math.pi) % math.tau - math.pi
        return state

    def reset(self, envs: Sequence[int]) -> None:
        self._angles[envs], self._state[envs] = self._wheel_angles()[envs], 0

    def advance(self) -> None:
        before, self._angles, state = self._angles, self._wheel_angles(), self._state
        ahead, turned = moved = np.einsum("ew,wk->ke", self._angles - before, self._to_twist)
        heading = state[:, 2] + turned / 2
        state[:, 0] += ahead * np.cos(heading)
        state[:, 1] += ahead * np.sin(heading)
        state[:, 2] += turned
        state[:, 3:] = moved.T / self._dt

    def _wheel_angles(self) -> Doubles:
        return self._physics.coordinates().take(self._columns, 1).astype(float)
