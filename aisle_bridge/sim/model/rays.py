"""Casts rays against a scene's collision shapes, with a mesh's true triangles in place of its convex parts."""

import math
from typing import Literal

import mujoco
import numpy as np

from aisle_bridge.sim.model.geoms import CONVEX_PART
from aisle_bridge.sim.model.probe import Probe
from aisle_bridge.sim.model.scene_model import SceneModel
from aisle_bridge.sim.model.self_collision import weld_groups
from aisle_bridge.sim.physics import Doubles, Mount

_FIRST_GROUP_ONLY = np.array([1, 0, 0, 0, 0, 0], np.uint8)


class RayCaster:
    def __init__(self, model: SceneModel) -> None:
        self._model, self._probe = model, Probe(model.mj)
        mj = self._probe.mj
        mj.geom_rgba[:, 3], mj.geom_matid[:] = 1, -1  # MuJoCo's rays pass through what is drawn transparent
        self._stand_ins = np.array([CONVEX_PART in mj.geom(geom).name for geom in range(mj.ngeom)])
        self._hidden: dict[tuple[int, str], np.ndarray] = {}

    def ranges(
        self,
        qpos: Doubles,
        placed: Doubles,
        mount: Mount,
        directions: Doubles,
        most: float,
        sees: Literal["all", "objects"],
    ) -> Doubles:
        mj, data = self._probe.mj, self._probe.data
        if (mount.link, sees) not in self._hidden:
            self._hidden[mount.link, sees] = self._stand_ins | self._unseen_links(mount.link, sees)[mj.geom_bodyid]
        mj.geom_group[:] = self._hidden[mount.link, sees]
        self._probe.pose(qpos, placed)
        frame = data.xmat[mount.link].reshape(3, 3).dot(mount.offset[:3])
        origin, rays = data.xpos[mount.link] + frame[:, 3], directions.dot(frame[:, :3].T).ravel()
        ranges, hit = np.empty(len(directions)), np.empty(len(directions), np.int32)
        mujoco.mj_multiRay(mj, data, origin, rays, _FIRST_GROUP_ONLY, True, -1, hit, ranges, None, len(ranges), most)
        ranges[(ranges < 0) | (ranges > most)] = math.inf
        return ranges

    def _unseen_links(self, link: int, sees: str) -> np.ndarray:
        """A scanner sits inside its own housing, so it does not see the links that are fixed to it."""
        model, groups = self._model, np.array(weld_groups(self._model.mj))
        if sees == "all":
            return np.asarray((groups == groups[link]) & (link > 0))
        unseen = np.arange(model.mj.nbody) == 0
        unseen[next(bodies for bodies in model.owners.values() if link in bodies)] = True
        return np.asarray(unseen)
