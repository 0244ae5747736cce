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
from aisle_bridge.sim.model.sweep import GeomSweep, Way
from aisle_bridge.sim.physics import Doubles

_TERRAIN_THICKNESS, _ROUNDS = 0.02, 50
_FAR = 1e5


class TunnellingGuard:
    def __init__(self, model: SceneModel, probe: Probe, engine: Engine, step_s: float) -> None:
        self._model, self._probe, self._engine, self._step_s = model, probe, engine, step_s
        mj = model.mj
        geoms = np.flatnonzero(model.collides)
        rows = _geom_rows(model, probe)[geoms]
        order = np.argsort(-rows[:, table.ROLE], kind="stable")
        self._geoms, self._rows = geoms[order], rows[order]
        self._trees = mj.body_treeid[mj.geom_bodyid]
        """For each geom, the set of bodies that moves with it, or -1."""
        self._tree_of_column = np.repeat(mj.body_treeid[mj.jnt_bodyid], np.diff([*mj.jnt_qposadr, mj.nq]))
        self._before = np.zeros((len(engine.qpos), 7 * mj.nbody + mj.nq))
        self._scratch, self._found = np.zeros((len(geoms), 8)), np.zeros((64, 4))
        self.failures: dict[int, str] = {}
        """The cause, for each env in which a body has passed through another."""

    def remember(self, envs: Sequence[int]) -> None:
        """Takes these envs' state for the start of the next step."""
        engine = self._engine
        parts = (array[envs].reshape(len(envs), -1) for array in (engine.link_pos, engine.link_quat, engine.qpos))
        self._before[envs] = np.hstack(list(parts))

    def check(self) -> None:
        """Call it after each step."""
        if self._search(slice(None)):
            for env in np.unique(self._findings(slice(None))[:, 0]).astype(int).tolist():
                self._repair(env)

    def _search(self, envs: slice) -> int:
        engine = self._engine
        state = engine.link_pos[envs], engine.link_quat[envs], engine.qpos[envs], self._before[envs]
        return table.find_near_misses(self._rows, *state, self._scratch, self._found)

    def _findings(self, envs: slice) -> Doubles:
        while (count := self._search(envs)) > len(self._found):
            self._found = np.zeros((2 * count, 4))
        return self._found[:count].copy()

    def _repair(self, env: int) -> None:
        """A body that went back can be in the way of the one behind it, so this goes on until none has to."""
        mj, engine = self._model.mj, self._engine
        parts = np.split(self._before[env], [3 * mj.nbody, 7 * mj.nbody])
        pos, quat, start = parts[0].reshape(-1, 3), parts[1].reshape(-1, 4), parts[2]
        change = engine.qvel[env] * self._step_s
        for _ in range(_ROUNDS):
            if not np.isfinite(change).all() or not (shares := self._shares(env, pos, quat, change)):
                break
            kept = np.ones(mj.ntree)
            kept[list(shares)] = list(shares.values())
            earlier, columns = start.copy(), np.isin(self._tree_of_column, list(shares))
            mujoco.mj_integratePos(mj, earlier, change * kept[mj.dof_treeid], 1)
            engine.move(env, np.where(columns, earlier, engine.qpos[env]))
            # From here on, those bodies count as having stood there for the whole step.
            links = np.isin(mj.body_treeid, list(shares))
            pos[links], quat[links] = engine.link_pos[env, links], engine.link_quat[env, links]
            start[columns], change[np.isin(mj.dof_treeid, list(shares))] = earlier[columns], 0
        self.remember([env])

    def _shares(self, env: int, pos: Doubles, quat: Doubles, change: Doubles) -> dict[int, float]:
        """For each tree that has to go back, how much of its step it keeps."""
        mj, engine, shares = self._model.mj, self._engine, dict[int, float]()
        for _, a, b, crossed in self._findings(slice(env, env + 1)).astype(int).tolist():
            ways = []
            for geom in self._geoms[[a, b]].tolist():
                link, turn = mj.geom_bodyid[geom], np.zeros(3)
                mujoco.mju_subQuat(turn, engine.link_quat[env, link], quat[link])
                if mj.body_dofnum[link] == 6:  # a small free body can spin more than half a turn in one step
                    turn = change[mj.body_dofadr[link] + 3 :][:3]
                ways.append(Way(geom, pos[link], quat[link], engine.link_pos[env, link] - pos[link], turn))
            sweep, (own, other) = GeomSweep(self._probe, *ways), self._rows[[a, b], table.THICKNESS].tolist()
            if (share := sweep.impact(table.ALLOWED * (own + other))) is not None:
                trees = [tree for way in ways if (tree := self._trees[way.geom]) >= 0]
                shares |= {tree: min(share, shares.get(tree, 1)) for tree in trees}
            if crossed and min(sweep.distance(0), sweep.distance(1 if share is None else share)) < -own - other / 2:
                moved, solid = (self._model.links[mj.geom_bodyid[way.geom]].name for way in ways)
                self.failures[env] = f"{moved} was pressed through {solid}; more `substeps` make contacts firmer"
        return shares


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
    thickness, thickest = np.maximum(halves.min(axis=1), 1e-4), np.zeros(mj.nbody)
    np.maximum.at(thickest, mj.geom_bodyid, thickness * model.collides)
    rows = np.zeros((mj.ngeom, table.AXES + 9))
    rows[:, : table.CENTRE] = np.column_stack(
        (
            mj.geom_bodyid,
            owners[mj.geom_bodyid],
            np.where(terrain, table.TERRAIN, roles[mj.geom_bodyid]),
            mj.geom_contype,
            mj.geom_conaffinity,
            np.where(terrain, _TERRAIN_THICKNESS, thickness),
            radii,
            np.where(terrain | (mj.geom_type == kinds.mjGEOM_SPHERE), 0, radii - halves.min(axis=1)),
            halves.argmin(axis=1),
            (thickness == thickest[mj.geom_bodyid]) & (mj.body_treeid[mj.geom_bodyid] >= 0),
        )
    )
    rows[:, table.CENTRE : table.HALVES] = mj.geom_pos + np.einsum("gij,gj->gi", axes, centres)
    rows[:, table.HALVES : table.AXES], rows[:, table.AXES :] = halves, axes.transpose(0, 2, 1).reshape(-1, 9)
    return rows
