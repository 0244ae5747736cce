"""Steps a scene's model in MuJoCo, one env after the other."""

from collections.abc import Sequence
from copy import copy
from typing import Any

import mujoco
import numpy as np

from aisle_bridge.sim.engines.engine import Engine
from aisle_bridge.sim.model.scene_model import SceneModel
from aisle_bridge.sim.physics import Contacts, Doubles, Indices, StepFailed

_warnings: list[str] = []


class _Env:
    """Looking up one of MuJoCo's arrays takes as long as copying it, so the views are kept."""

    def __init__(self, mj: Any) -> None:
        self.mj, self.data = mj, mujoco.MjData(mj)
        self.force, self.damping = self.data.qfrc_applied, mj.dof_damping
        self.state = self.data.qpos, self.data.qvel, self.data.xpos, self.data.xquat


class MujocoEngine(Engine):
    version, backend = mujoco.__version__, "cpu"

    def __init__(self, model: SceneModel, step: float, qpos: Doubles) -> None:
        super().__init__(model, step, qpos)
        self._original, mj = model.mj, copy(model.mj)
        # Only this integrator lets the constraint solver know about the damping, as Genesis's does.
        mj.opt.timestep, mj.opt.integrator = step, mujoco.mjtIntegrator.mjINT_DISCRETE
        mj.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_AUTORESET)
        differ = any(at[-1] in ("mass", "friction") for at in model.config.draws)
        self._envs = [_Env(copy(mj) if differ else mj) for _ in range(len(self.qpos))]
        # By default MuJoCo prints a warning, writes it into a file in the current folder, and goes on.
        mujoco.set_mju_user_warning(_warnings.append)

    def reset(self, envs: Sequence[int], qpos: Doubles) -> None:
        for index, coordinates in zip(envs, qpos, strict=True):
            mujoco.mj_resetData(self._envs[index].mj, self._envs[index].data)
            self.move(index, coordinates)

    def move(self, env: int, qpos: Doubles) -> None:
        self._envs[env].data.qpos[:] = qpos
        self._publish(env)

    def place(self, envs: Sequence[int], poses: Doubles) -> None:
        for index, own in zip(envs, poses, strict=True):
            data = self._envs[index].data
            data.mocap_pos[:], data.mocap_quat[:] = own[:, :3], own[:, 3:]
            self._publish(index)

    def scale_masses(self, envs: Sequence[int], links: Indices, factors: Doubles) -> None:
        scratch = mujoco.MjData(self._original)
        for index, own in zip(envs, factors, strict=True):
            mj = self._envs[index].mj
            mj.body_mass[links] = self._original.body_mass[links] * own
            mj.body_inertia[links] = self._original.body_inertia[links] * own[:, None]
            mujoco.mj_setConst(mj, scratch)

    def set_frictions(self, envs: Sequence[int], geoms: Indices, values: Doubles) -> None:
        for index, own in zip(envs, values, strict=True):
            self._envs[index].mj.geom_friction[geoms, 0] = own

    def step(self, force: Doubles, damping: Doubles) -> None:
        failed: dict[int, str] = {}
        _warnings.clear()
        for index, env in enumerate(self._envs):
            env.force[:], env.damping[:] = force[index], damping[index]
            try:
                mujoco.mj_step(env.mj, env.data)
            except mujoco.FatalError as error:
                _warnings.append(str(error))
            self._publish(index)
            if _warnings:
                failed[index] = _warnings[0]
                _warnings.clear()
        if failed:
            raise StepFailed(list(failed), " ".join(next(iter(failed.values())).split()))

    def contacts(self) -> Contacts:
        found = []
        for index, env in enumerate(self._envs):
            contact, forces = env.data.contact, np.zeros((env.data.ncon, 6))
            for number, force in enumerate(forces):
                mujoco.mj_contactForce(env.mj, env.data, number, force)
            in_world = np.einsum("ci,cij->cj", forces[:, :3], contact.frame.reshape(-1, 3, 3))
            found.append((np.full(len(forces), index), env.mj.geom_bodyid[contact.geom], contact.pos, in_world))
        return Contacts(*map(np.concatenate, zip(*found, strict=True)))

    def close(self) -> None:
        self._envs = []

    def _publish(self, index: int) -> None:
        env = self._envs[index]
        mujoco.mj_kinematics(env.mj, env.data)
        self.qpos[index], self.qvel[index], self.link_pos[index], self.link_quat[index] = env.state
