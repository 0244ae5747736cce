"""Bases that move: a floating one, which physics carries, and a mobile one, which follows `base_cmd`."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from aisle_bridge.sim.description.schema import SceneConfig
from aisle_bridge.sim.physics import Floats, Physics
from aisle_bridge.sim.scan import Scanner


def floating_state(link: int, poses: tuple[Floats, Floats], velocities: tuple[Floats, Floats]) -> Floats:
    """[n_envs, 13]: position and xyzw quaternion in the world, then linear and angular velocity in the link's axes."""
    pos, quat = poses[0][:, link], poses[1][:, link, (1, 2, 3, 0)]
    axes = Rotation.from_quat(quat).as_matrix()
    own = np.stack([velocity[:, link] for velocity in velocities], axis=1) @ axes
    return np.hstack((pos, quat, own.reshape(-1, 6)), dtype=np.float32)


class MobileBase:
    """Integrates in float64, and reports what the engine holds."""

    def __init__(self, scene: SceneConfig, physics: Physics) -> None:
        self._physics, self._dt, self._scanner = physics, scene.dt, Scanner(scene)
        pos, quat = (part[0, physics.base].tolist() for part in physics.link_poses())
        self._start, self._height, self._start_quat = (pos[0], pos[1], _yaw(*quat)), pos[2], quat
        self.reset()

    def reset(self) -> None:
        self._speeds = 0.0, 0.0
        self._move(*self._start)
        # Otherwise the last bits of the episode would depend on whether anyone looked before its first step.
        self._physics.link_poses()

    def command(self, values: NDArray[np.float32]) -> None:
        self._speeds = values.item(0), values.item(1)

    def step(self) -> None:
        if any(self._speeds):
            (speed, turn_rate), (x, y, yaw) = self._speeds, self.pose
            yaw = math.remainder(yaw + turn_rate * self._dt, math.tau)
            self._move(x + speed * self._dt * math.cos(yaw), y + speed * self._dt * math.sin(yaw), yaw)

    def read(self, port: str, poses: tuple[Floats, Floats]) -> Floats:
        pos, quat = (part[0, self._physics.base].tolist() for part in poses)
        pose = pos[0], pos[1], _yaw(*quat)
        return np.array([pose if port == "base_pose" else self._scanner.ranges(*pose)], np.float32)

    def _move(self, x: float, y: float, yaw: float) -> None:
        self.pose = x, y, yaw
        half, (w, i, j, k) = (yaw - self._start[2]) / 2, self._start_quat
        cos, sin = math.cos(half), math.sin(half)
        quat = cos * w - sin * k, cos * i - sin * j, cos * j + sin * i, cos * k + sin * w
        self._physics.move_base(np.array((x, y, self._height), np.float32), np.array(quat, np.float32))


def _yaw(w: float, x: float, y: float, z: float) -> float:
    return math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))
