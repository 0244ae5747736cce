"""Keeps fast bodies from passing through each other between two steps of an engine.

An engine only looks for contacts at the start of a step. Where a step took two bodies too far into each other, both go
back along their ways to where they met, at their full speed, and the next step makes the impact. Other envs and other
bodies are left alone, and a step without such a pair costs one call of `find_near_misses`.
"""

from collections.abc import Sequence

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from aisle_bridge.sim import near_misses as table
from aisle_bridge.sim.engines.engine import Engine
from aisle_bridge.sim.model.probe import Probe
from aisle_bridge.sim.model.scene_model import SceneModel
from aisle_bridge.sim.physics import Doubles

_TERRAIN_THICKNESS, _OVERLAP, _ROUNDS = 0.02, 0.001, 50
_FAR = 1e5


class TunnellingGuard:
    """`placed` is the physics's own array of where each env's movable fixed links are."""

    def __init__(self, model: SceneModel, probe: Probe, engine: Engine, placed: Doubles) -> None:
        self._model, self._probe, self._engine, self._placed = model, probe, engine, placed
        mj = model.mj
        geoms = np.flatnonzero(model.collides)
        rows = _geom_rows(model, probe)[geoms]
        order = np.argsort(-rows[:, table.ROLE], kind="stable")
        self._geoms, self._rows = geoms[order], rows[order]
        self._trees = mj.body_treeid[mj.geom_bodyid]
        """For each geom, the set of bodies that moves with it, or -1."""
        self._tree_of_column = np.repeat(mj.body_treeid[mj.jnt_bodyid], np.diff([*mj.jnt_qposadr, mj.nq]))
        self._before = np.zeros((len(engine.qpos), 7 * mj.nbody + mj.nq))
        self._scratch, self._found = np.zeros((len(geoms), 8)), np.zeros((64, 5))
        self.failures: dict[int, str] = {}
        """The cause, for each env in which a body has passed through another."""

    def remember(self, envs: Sequence[int]) -> None:
        """Takes these envs' state for the start of the next step."""
        engine = self._engine
        parts = (array[envs].reshape(len(envs), -1) for array in (engine.link_pos, engine.link_quat, engine.qpos))
        self._before[envs] = np.hstack(list(parts))

    def check(self) -> None:
        """Call it after each step. It notes in `failures` what it cannot repair."""
        if self._search(slice(None)):
            for env in np.unique(self._findings(slice(None))[:, 0]).astype(int).tolist():
                self._repair(env)

    def _search(self, envs: slice) -> int:
        engine = self._engine
        state = engine.link_pos[envs], engine.link_quat[envs], engine.qpos[envs], self._before[envs]
        return table.find_near_misses(self._rows, *state, self._scratch, self._found)

    def _findings(self, envs: slice) -> Doubles:
        while (count := self._search(envs)) > len(self._found):
            self._found = np.zeros((2 * count, 5))
        return self._found[:count].copy()

    def _repair(self, env: int) -> None:
        """A body that went back can be in the way of the one behind it, so this goes on until none has to."""
        mj, engine = self._model.mj, self._engine
        start = self._before[env, 7 * mj.nbody :]
        for _ in range(_ROUNDS):
            end, findings = engine.qpos[env].copy(), self._findings(slice(env, env + 1))
            if not np.isfinite(end).all() or not (shares := self._shares(env, start, end, findings)):
                break
            for tree, share in shares.items():
                own = self._tree_of_column == tree
                end[own] = start[own] + share * (end[own] - start[own])
            mujoco.mj_normalizeQuat(mj, end)
            engine.move(env, end)
            settled = np.isin(mj.body_treeid, list(shares))
            self._before[env, : 3 * mj.nbody].reshape(-1, 3)[settled] = engine.link_pos[env, settled]
            self._before[env, 3 * mj.nbody : 7 * mj.nbody].reshape(-1, 4)[settled] = engine.link_quat[env, settled]
            np.copyto(start, end, where=np.isin(self._tree_of_column, list(shares)))
        self.remember([env])

    def _shares(self, env: int, start: Doubles, end: Doubles, findings: Doubles) -> dict[int, float]:
        """For each tree that has to go back, how much of its step it keeps."""
        probe, poses, shares = self._probe, [], dict[int, float]()
        for qpos in (start, end):
            probe.pose(qpos, self._placed[env])
            poses.append((probe.data.geom_xpos.copy(), probe.data.geom_xmat.copy()))
        for _, a, b, travel, crossed in findings.tolist():
            pair, rows = self._geoms[[int(a), int(b)]].tolist(), self._rows[[int(a), int(b)]]
            sweep, (own, other) = _Sweep(probe, pair, *poses), rows[:, table.THICKNESS].tolist()
            if (share := sweep.impact(travel, own + other)) is not None:
                shares |= {tree: min(share, shares.get(tree, 1)) for tree in self._trees[pair].tolist() if tree >= 0}
            elif crossed and sweep.distance(1, 0) < -own - other / 2:
                names = [self._model.links[int(link)].name for link in rows[:, table.LINK]]
                cause = f"{names[0]} was pressed through {names[1]}; more `substeps` make contacts firmer"
                self.failures.setdefault(env, cause)
        return shares


class _Sweep:
    """Two geoms on their ways from one pose to the next."""

    def __init__(
        self, probe: Probe, pair: list[int], start: tuple[Doubles, Doubles], end: tuple[Doubles, Doubles]
    ) -> None:
        self._probe, self._pair = probe, pair
        self._ends = np.zeros((2, 2, 7))
        for at, (origins, axes) in zip(self._ends, (start, end), strict=True):
            for row, geom in zip(at, pair, strict=True):
                row[:3] = origins[geom]
                mujoco.mju_mat2Quat(row[3:], axes[geom])
        self._ends[1, :, 3:] *= np.copysign(1, (self._ends[0, :, 3:] * self._ends[1, :, 3:]).sum(axis=1, keepdims=True))

    def distance(self, share: float, most: float) -> float:
        data = self._probe.data
        for geom, row in zip(self._pair, self._ends[0] + share * (self._ends[1] - self._ends[0]), strict=True):
            data.geom_xpos[geom] = row[:3]
            mujoco.mju_normalize4(row[3:])
            mujoco.mju_quat2Mat(data.geom_xmat[geom], row[3:])
        return self._probe.distance(self._pair[0], self._pair[1], most)

    def impact(self, travel: float, thickness: float) -> float | None:
        """The share of the way at which they have just met, if further on they are too far inside each other."""
        gap = self.distance(0, travel)
        touching = min(gap, 0) - min(_OVERLAP, thickness / 5)
        too_deep, share, clear = min(gap, 0) - table.ALLOWED * thickness, 0.0, 0.0
        while gap >= too_deep:
            if share == 1:
                return None
            clear = share if gap >= touching else clear
            # Their distance cannot shrink by more than they travel.
            share = min(share + max(gap - too_deep, thickness / 4) / travel, 1)
            gap = self.distance(share, travel)
        while (share - clear) * travel > _OVERLAP / 10:
            middle = (clear + share) / 2
            clear, share = (middle, share) if self.distance(middle, travel) >= touching else (clear, middle)
        return share


def _geom_rows(model: SceneModel, probe: Probe) -> Doubles:
    mj, kinds = model.mj, mujoco.mjtGeom
    owners, roles = np.full(mj.nbody, -1), np.full(mj.nbody, table.ROBOT)
    for index, (owner, bodies) in enumerate(model.owners.items()):
        owners[bodies] = index
        if owner[0] == "objects":
            roles[bodies] = [table.SOLID if model.links[body].fixed else table.LOOSE for body in bodies]
    centres, halves = probe.centres.copy(), probe.halves.copy()
    centres[0], halves[0] = (0, 0, -_FAR), _FAR
    axes = Rotation.from_quat(mj.geom_quat, scalar_first=True).as_matrix()
    terrain, radii = model.is_terrain, np.linalg.norm(halves, axis=1)
    rows = np.zeros((mj.ngeom, table.AXES + 9))
    rows[:, : table.CENTRE] = np.column_stack(
        (
            mj.geom_bodyid,
            owners[mj.geom_bodyid],
            np.where(terrain, table.TERRAIN, roles[mj.geom_bodyid]),
            mj.geom_contype,
            mj.geom_conaffinity,
            np.where(terrain, _TERRAIN_THICKNESS, np.maximum(halves.min(axis=1), 1e-4)),
            radii,
            np.where(terrain | (mj.geom_type == kinds.mjGEOM_SPHERE), 0, radii - halves.min(axis=1)),
            halves.argmin(axis=1),
        )
    )
    rows[:, table.CENTRE : table.HALVES] = mj.geom_pos + np.einsum("gij,gj->gi", axes, centres)
    rows[:, table.HALVES : table.AXES], rows[:, table.AXES :] = halves, axes.transpose(0, 2, 1).reshape(-1, 9)
    return rows
