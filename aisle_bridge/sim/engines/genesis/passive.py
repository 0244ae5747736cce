"""The forces of an MJCF that Genesis lacks: gravity compensation, tendons, springs with a rest angle, and fluids."""

from copy import copy
from typing import Any

import mujoco
import numpy as np

from aisle_bridge.sim.physics import Doubles


def has_other_forces(mj: Any) -> bool:
    springs = mj.jnt_stiffness.any() and (np.any(mj.qpos_spring != mj.qpos0) or np.any(mj.jnt_type < 2))
    tables = mj.body_gravcomp, mj.tendon_stiffness, mj.tendon_damping, mj.jnt_stiffnesspoly, mj.dof_dampingpoly
    return bool(springs or mj.opt.density or mj.opt.viscosity or any(table.any() for table in tables))


class OtherForces:
    """MuJoCo works them out, all springs included."""

    def __init__(self, mj: Any) -> None:
        self._mj = copy(mj)
        self._mj.dof_damping[:], self._mj.jnt_actgravcomp[:] = 0, False
        self._data = mujoco.MjData(self._mj)

    def at(self, qpos: Doubles, qvel: Doubles) -> Doubles:
        mj, data, forces = self._mj, self._data, np.empty_like(qvel)
        for env in range(len(qpos)):
            data.qpos[:], data.qvel[:] = qpos[env], qvel[env]
            for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_tendon, mujoco.mj_fwdVelocity):
                stage(mj, data)
            forces[env] = data.qfrc_passive
        return forces
