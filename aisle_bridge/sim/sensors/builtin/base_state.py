"""The true pose and velocity of a floating base."""

import numpy as np

from aisle_bridge.lockstep.contract import Port
from aisle_bridge.sim.physics import Doubles, Physics
from aisle_bridge.sim.sensors.builtin.robot_sensor import RobotSensor
from aisle_bridge.sim.sensors.sensor import Column, Reader, pose_columns, vector_columns


class BaseState(RobotSensor):
    """Position and quaternion in the world, then linear and angular velocity in the base's own axes."""

    def port(self) -> Port:
        return Port(hz=self.scene.rates.base_state)

    def columns(self, physics: Physics) -> list[Column]:
        return [*pose_columns(), *vector_columns("velocity", "m/s"), *vector_columns("angular_velocity", "rad/s")]

    def reader(self, physics: Physics) -> Reader:
        # A free joint holds a position and a wxyz quaternion. It moves in the world's axes and turns in its own.
        at, dof = physics.robots[self.robot].free_joint or (0, 0)

        def read() -> Doubles:
            pose, speeds = physics.coordinates()[:, at : at + 7], physics.velocities()[:, dof : dof + 6]
            w, axis, linear = pose[:, 3:4], pose[:, 4:], speeds[:, :3]
            twice = 2 * _cross(linear, axis)
            return np.hstack((pose[:, :3], axis, w, linear + w * twice + _cross(twice, axis), speeds[:, 3:]))

        return read


_NEXT, _LAST = np.array([1, 2, 0]), np.array([2, 0, 1])


def _cross(a: Doubles, b: np.ndarray) -> Doubles:
    """numpy's own takes ten times as long on so few numbers."""
    return np.asarray(a.take(_NEXT, 1) * b.take(_LAST, 1) - a.take(_LAST, 1) * b.take(_NEXT, 1))
