"""Asks geometric questions about any state of a scene, without touching the engine that simulates it."""

from collections.abc import Iterator
from copy import copy
from typing import Any

import mujoco
import numpy as np

from aisle_bridge.sim.physics import Doubles, Indices


class Probe:
    """`data` holds the last pose that it was given. `placed` are the poses of fixed links that can be moved."""

    def __init__(self, mj: Any) -> None:
        self.mj = copy(mj)
        self.mj.opt.jacobian = mujoco.mjtJacobian.mjJAC_DENSE
        self.data = data = mujoco.MjData(self.mj)
        self._qpos, self._places = data.qpos, (data.mocap_pos, data.mocap_quat)
        self.centres, self.halves = self.mj.geom_aabb[:, :3].copy(), self.mj.geom_aabb[:, 3:].copy()
        """Each geom's bounding box, in its own frame."""
        self._radii = np.linalg.norm(self.halves, axis=1)

    def pose(self, qpos: Doubles, placed: Doubles) -> None:
        self._qpos[:] = qpos
        if len(placed):
            self._places[0][:], self._places[1][:] = placed[:, :3], placed[:, 3:]
        mujoco.mj_kinematics(self.mj, self.data)

    def contact_points(self) -> Doubles:
        mujoco.mj_collision(self.mj, self.data)
        return np.array(self.data.contact.pos)

    def distance(self, a: int, b: int, most: float) -> float:
        """Between two geoms, and negative if they overlap."""
        return float(mujoco.mj_geomDistance(self.mj, self.data, a, b, most, None))

    def gaps(self, some: Indices, others: Indices, most: float) -> Iterator[tuple[float, int, int]]:
        """The distance of each pair of geoms that are nearer than `most`, and the pair."""
        origins, axes = self.data.geom_xpos, self.data.geom_xmat.reshape(-1, 3, 3)
        middles = origins[some] + np.einsum("gij,gj->gi", axes[some], self.centres[some])
        inside = np.einsum("oji,soj->soi", axes[others], middles[:, None] - origins[others]) - self.centres[others]
        to_boxes = np.linalg.norm(np.maximum(abs(inside) - self.halves[others], 0), axis=-1)
        for row, column in zip(*np.nonzero(to_boxes < self._radii[some, None] + most), strict=True):
            a, b = int(some[row]), int(others[column])
            if (distance := self.distance(a, b, most)) < most:
                yield distance, a, b
