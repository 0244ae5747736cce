"""Reads links' velocities, accelerations and loads off an engine's arrays, in the same way for each engine."""

from collections.abc import Callable

import numpy as np

from aisle_bridge.sim import rigid_motion
from aisle_bridge.sim.engines.engine import Engine
from aisle_bridge.sim.model.scene_model import SceneModel
from aisle_bridge.sim.physics import Contacts, Doubles, Mount
from aisle_bridge.sim.transforms import wxyz


class LinkMotion:
    """An acceleration is the mean since some earlier velocities, whose array the caller keeps up to date."""

    def __init__(self, model: SceneModel, engine: Engine) -> None:
        mj = model.mj
        self._links, self._gravity, self._n_envs = model.links, tuple(mj.opt.gravity.tolist()), len(engine.qpos)
        self._arrays = engine.link_pos, engine.link_quat, engine.qpos, engine.qvel
        joints = mj.body_parentid, mj.body_jntadr, mj.body_jntadr + mj.body_jntnum
        inertia = mj.body_mass, mj.body_ipos, mj.body_inertia, mj.body_iquat
        indices = mj.jnt_type, mj.jnt_qposadr, mj.jnt_dofadr
        self._tree = (
            np.column_stack((*joints, *inertia)),
            np.column_stack((*indices, mj.qpos0[mj.jnt_qposadr], mj.jnt_pos, mj.jnt_axis)),
        )
        self.mass_factors = np.ones((self._n_envs, mj.nbody))
        """How many times as heavy as in the model each env's links are."""

    def velocities(self) -> Doubles:
        """[n_envs, n_links, 6]: linear and angular, of each link's origin, in the world's axes."""
        out = np.empty((*self.mass_factors.shape, 6))
        rigid_motion.link_velocities(self._tree, (*self._arrays, self._arrays[3], 1.0), out)
        return out

    def imu(self, mount: Mount, earlier: Doubles, seconds: float) -> Callable[[], Doubles]:
        arguments = self._tree, (*self._arrays, earlier, seconds), mount.link, _pose(mount), self._gravity

        def read() -> Doubles:
            rigid_motion.inertial_states(*arguments, out := np.empty((self._n_envs, 10)))
            return out

        return _compiled(read)

    def wrench(
        self, mount: Mount, earlier: Doubles, seconds: float, contacts: Callable[[], Contacts]
    ) -> Callable[[], Doubles]:
        carried = np.arange(len(self._links)) == mount.link
        for link in range(mount.link + 1, len(carried)):
            carried[link] = (parent := self._links[link].parent) >= 0 and carried[parent]
        arguments = self._tree, (*self._arrays, earlier, seconds), carried, mount.link, _pose(mount), self._gravity

        def read() -> Doubles:
            (envs, pairs, points, forces), out = contacts(), np.empty((self._n_envs, 6))
            touches = envs.astype(np.int64), pairs.astype(np.int64), points, forces
            rigid_motion.wrenches(*arguments, self.mass_factors, touches, out)
            return out

        return _compiled(read)


def _pose(mount: Mount) -> Doubles:
    return np.concatenate((mount.offset[:3, 3], wxyz(mount.offset)), dtype=float)


def _compiled(read: Callable[[], Doubles]) -> Callable[[], Doubles]:
    """The first call loads or compiles the kernel, which no turn should wait for."""
    read()
    return read
