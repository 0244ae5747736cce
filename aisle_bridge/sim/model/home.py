"""Puts joints at their homes, and the joints that depend on them where that leaves them."""

from collections.abc import Mapping

import mujoco
import numpy as np

from aisle_bridge.sim.description.followers import relative_to
from aisle_bridge.sim.model.probe import Probe
from aisle_bridge.sim.model.scene_model import SceneModel
from aisle_bridge.sim.physics import Doubles

_STAGES, _ITERATIONS, _CLOSED = 10, 10, 1e-7


def home_coordinates(model: SceneModel, probe: Probe, homes: Mapping[str, float]) -> Doubles:
    """`homes` are by the joints' names in the scene. Other joints start as their file's keyframe or rest pose says."""
    mj, parts = model.mj, [part.description for part in model.file.parts]
    column = {name: int(mj.jnt_qposadr[joint]) for name, joint in model.joint_ids.items()}
    couplings = [tie for part in parts for tie in part.couplings]
    followers = {tie.follower for tie in couplings if tie.leader in homes}
    rest = np.array(mj.qpos0)
    for part in parts:
        for name, limits in part.joints.items():
            rest[column[name]] = np.clip(part.home.get(name, rest[column[name]]), *limits.range)
    ties = relative_to([name for name in homes if name not in followers], couplings)
    loose_leaders = {tie.leader for tie in couplings} - {tie.follower for tie in couplings} - ties.keys()
    ties |= relative_to(sorted(loose_leaders), couplings)
    wanted = rest.copy()
    for name, (_, leader, ratio, offset) in ties.items():
        wanted[column[name]] = offset + ratio * homes.get(leader, rest[column[leader]])
    if mj.neq == len(couplings):
        return wanted
    held = [int(mj.jnt_dofadr[model.joint_ids[name]]) for name in ties]
    return _with_loops_closed(probe, rest, wanted, held)


def _with_loops_closed(probe: Probe, rest: Doubles, wanted: Doubles, held: list[int]) -> Doubles:
    """Goes from the file's own pose in stages, so that a linkage stays on the side on which it was assembled."""
    mj, data = probe.mj, probe.data
    free = np.setdiff1d(np.flatnonzero(mj.jnt_type[mj.dof_jntid] != mujoco.mjtJoint.mjJNT_FREE), held)
    mujoco.mj_resetData(mj, data)
    data.qpos[:] = rest
    for _ in range(_STAGES):
        data.qpos[:] += (wanted - rest) / _STAGES
        for _ in range(_ITERATIONS):
            for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_tendon, mujoco.mj_makeConstraint):
                stage(mj, data)
            errors, jacobian = data.efc_pos[: data.ne], data.efc_J[: data.ne * mj.nv].reshape(data.ne, mj.nv)
            if not data.ne or not free.size or abs(errors).max() < _CLOSED:
                break
            change = np.zeros(mj.nv)
            change[free] = np.linalg.lstsq(jacobian[:, free], -errors, rcond=1e-6)[0]
            mujoco.mj_integratePos(mj, data.qpos, change / max(abs(change).max() / 0.2, 1), 1)
    closed = np.array(data.qpos)
    columns = mj.jnt_qposadr[mj.dof_jntid[held]]
    closed[columns] = wanted[columns]
    mujoco.mj_resetData(mj, data)
    return closed
