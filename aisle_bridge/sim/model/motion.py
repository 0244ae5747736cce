"""Works out links' velocities, accelerations and loads from an engine's coordinates, the same way for each engine."""

from typing import Any

import mujoco
import numpy as np

from aisle_bridge.sim.model.probe import Probe
from aisle_bridge.sim.physics import Doubles, Mount


class LinkMotion:
    """Each answer is for the state that `load` was last given."""

    def __init__(self, mj: Any) -> None:
        self._original, probe = mj, Probe(mj)
        self._probe = probe
        data = probe.data
        self._qvel, self._qacc, self._pushes = data.qvel, data.qacc, data.xfrc_applied
        self._origins, self._axes, self._centres = data.xpos, data.xmat.reshape(-1, 3, 3), data.subtree_com
        self._velocities, self._accelerations, self._roots = data.cvel, data.cacc, probe.mj.body_rootid
        self._spatial = np.zeros((2, 6))

    def scale_masses(self, links: np.ndarray, factors: Doubles) -> None:
        """Makes these links that many times as heavy as the model has them, from the next `load` on."""
        self._probe.mj.body_mass[links] = self._original.body_mass[links] * factors
        self._probe.mj.body_inertia[links] = self._original.body_inertia[links] * factors[:, None]

    def load(self, qpos: Doubles, placed: Doubles, qvel: Doubles, qacc: Doubles | None = None) -> None:
        mj, data = self._probe.mj, self._probe.data
        self._probe.pose(qpos, placed)
        self._qvel[:] = qvel
        mujoco.mj_comPos(mj, data)
        mujoco.mj_comVel(mj, data)
        if qacc is not None:
            self._qacc[:] = qacc
            mujoco.mj_rnePostConstraint(mj, data)

    def velocities(self) -> tuple[Doubles, Doubles]:
        """Of each link's origin: linear and angular, in the world's axes."""
        angular = self._velocities[:, :3].copy()
        return self._velocities[:, 3:] + np.cross(angular, self._origins - self._centres[self._roots]), angular

    def inertial_state(self, mount: Mount, out: Doubles) -> None:
        """A wxyz quaternion, then angular velocity and specific force in the mount's axes."""
        (origin, axes), (velocity, acceleration) = self._frame(mount), self._spatial
        centre = self._centres[self._roots[mount.link]]
        mujoco.mju_mat2Quat(out[:4], axes)
        mujoco.mju_transformSpatial(velocity, self._velocities[mount.link], 0, origin, centre, axes)
        mujoco.mju_transformSpatial(acceleration, self._accelerations[mount.link], 0, origin, centre, axes)
        mujoco.mju_cross(out[7:], velocity[:3], velocity[3:])
        out[4:7] = velocity[:3]
        out[7:] += acceleration[3:]

    def wrench(self, mount: Mount, carried: list[int], links: np.ndarray, points: Doubles, forces: Doubles) -> Doubles:
        """What the bodies `carried`, with all below them, put on the rest, while these forces push on these links."""
        mj, data = self._probe.mj, self._probe.data
        np.add.at(self._pushes, links, np.hstack((forces, np.cross(points - data.xipos[links], forces))))
        mujoco.mj_rnePostConstraint(mj, data)
        self._pushes[:] = 0
        (origin, axes), local = self._frame(mount), np.zeros(6)
        held = data.cfrc_int[carried].sum(axis=0)
        mujoco.mju_transformSpatial(local, held, 1, origin, self._centres[self._roots[mount.link]], axes)
        return -np.roll(local, 3)

    def _frame(self, mount: Mount) -> tuple[Doubles, Doubles]:
        turned = self._axes[mount.link].dot(mount.offset[:3])
        return self._origins[mount.link] + turned[:, 3], turned[:, :3].ravel()
