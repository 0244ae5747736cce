"""Works out the first state of an episode from its seed."""

from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import mujoco
import numpy as np

from aisle_bridge.sim.description.draws import Place, drawn, name_of, with_values
from aisle_bridge.sim.description.placement import PlacementError, place
from aisle_bridge.sim.description.robot_schema import prefix_of
from aisle_bridge.sim.description.schema import SceneConfig, name_in, section_of
from aisle_bridge.sim.model.home import home_coordinates
from aisle_bridge.sim.model.probe import Probe
from aisle_bridge.sim.model.scene_model import SceneModel
from aisle_bridge.sim.physics import Doubles, Indices
from aisle_bridge.sim.transforms import Transform, pose

MAX_TRIES, MAX_LAYOUTS = 200, 10
"""For one body, and for the whole scene, since the bodies that came first may have left a later one no room."""
TOUCHING = 0.001
"""Two bodies that overlap by less stand on each other."""


class EpisodeStart(NamedTuple):
    drawn: Mapping[Place, Any]
    config: SceneConfig
    """The scene with the drawn values in place."""
    qpos: Doubles
    placed: Doubles
    """A position and a wxyz quaternion for each fixed link that can be moved."""


class EpisodeStarts:
    def __init__(self, model: SceneModel, probe: Probe) -> None:
        self._model, self._probe, self._config = model, probe, model.config
        mj = model.mj
        self._home = lru_cache(1)(lambda homes: home_coordinates(model, probe, dict(homes)))
        movable = np.flatnonzero(mj.body_mocapid >= 0)
        self._placed = np.hstack((mj.body_pos[movable], mj.body_quat[movable]))
        self._poses: dict[Place, list[Place]] = {owner: [] for owner in model.owners}
        for at in self._config.draws:
            owner = at[:1] if at[0] == "robot" else at[:2]
            if owner in self._poses and (at[len(owner)] in ("pos", "rpy") or at[-1] == "home"):
                self._poses[owner].append(at)
        self._poses = {owner: places for owner, places in self._poses.items() if places}
        """The draws that decide where each robot or object is."""
        self._homes = {
            prefix_of(name_in(owner)) + name: ((*owner, "joints", name, "home"), joint.home)
            for owner in model.owners
            for name, joint in section_of(self._config, owner).joints.items()
        }
        self._ranges = {
            name: limits.range for part in model.file.parts for name, limits in part.description.joints.items()
        }
        self._offsets = {
            owner: model.tops_from(owner, _frame_of(section_of(self._config, owner))) for owner in self._poses
        }
        self._spots = {
            name: mj.jnt_qposadr[mj.body_jntadr[model.body_ids[name]]]
            for name, body in self._config.movable.items()
            if not body.pos
        }

    def of(self, seed: int) -> EpisodeStart:
        """Raises PlacementError."""
        for layout in range(MAX_LAYOUTS - 1 if self._poses else 0):
            with suppress(PlacementError):
                return self._layout(seed, layout * MAX_TRIES)
        return self._layout(seed, (MAX_LAYOUTS - 1) * MAX_TRIES)

    def _layout(self, seed: int, first_attempt: int) -> EpisodeStart:
        values = {at: drawn(at, draw, seed) for at, draw in self._config.draws.items()}
        qpos, placed = self._joints(values), self._placed.copy()
        if self._spots:
            centres = place(self._config, seed)
            for name, column in self._spots.items():
                qpos[column : column + 3] = centres[name]
        waiting = np.zeros(self._model.mj.ngeom, bool)
        for owner in self._poses:
            waiting[self._model.geoms(self._model.owners[owner])] = True
        for owner in self._poses:
            self._find_room(owner, seed, first_attempt, values, qpos, placed, waiting)
        return EpisodeStart(values, with_values(self._config, values) if values else self._config, qpos, placed)

    def _put(self, owner: Place, frame: tuple[Doubles, Doubles], qpos: Doubles, placed: Doubles) -> None:
        """Moves a robot or an object so that its file's origin has this position and wxyz quaternion."""
        mj, moved = self._model.mj, np.zeros(7)
        for top, offset in self._offsets[owner].items():
            mujoco.mju_mulPose(moved[:3], moved[3:], *frame, offset[:3], offset[3:])
            if mj.body_mocapid[top] >= 0:
                placed[mj.body_mocapid[top]] = moved
            elif mj.body_jntnum[top] and mj.jnt_type[mj.body_jntadr[top]] == mujoco.mjtJoint.mjJNT_FREE:
                qpos[mj.jnt_qposadr[mj.body_jntadr[top]] :][:7] = moved

    def _joints(self, values: dict[Place, Any]) -> Doubles:
        homes = {}
        for name, (at, home) in self._homes.items():
            if at in values:  # a normal distribution's tails end at the joint's stops
                home = values[at] = min(max(values[at], self._ranges[name][0]), self._ranges[name][1])
            homes[name] = home
        return self._home(tuple(homes.items())).copy()

    def _find_room(
        self,
        owner: Place,
        seed: int,
        first_attempt: int,
        values: dict[Place, Any],
        qpos: Doubles,
        placed: Doubles,
        waiting: np.ndarray,
    ) -> None:
        """Draws its pose again until it is clear of all that has its place already."""
        model, places = self._model, self._poses[owner]
        own, others = self._pairs_to_keep_apart(owner, waiting)
        waiting[model.geoms(model.owners[owner])] = False
        for attempt in range(first_attempt, first_attempt + MAX_TRIES):
            if attempt:
                values |= {at: drawn(at, self._config.draws[at], seed, attempt) for at in places}
                if any(at[-1] == "home" for at in places):
                    columns = self._columns(owner)
                    qpos[columns] = self._joints(values)[columns]
            section = with_values(section_of(self._config, owner), {at[len(owner) :]: values[at] for at in places})
            quat = np.zeros(4)
            mujoco.mju_euler2Quat(quat, np.array(section.rpy, float), "XYZ")
            self._put(owner, (np.array(section.pos, float), quat), qpos, placed)
            self._probe.pose(qpos, placed)
            hit = next((b for gap, _, b in self._probe.gaps(own, others, 0) if gap < -TOUCHING), None)
            if hit is None:
                return
        other = model.links[model.mj.geom_bodyid[hit]].name
        cause = f"it was inside something in every draw, at last {other}"
        raise PlacementError(f"seed {seed} finds no room for {name_of(owner)}: {cause}")

    def _pairs_to_keep_apart(self, owner: Place, waiting: np.ndarray) -> tuple[Indices, Indices]:
        model, mj = self._model, self._model.mj
        own, others = model.geoms(model.owners[owner]), model.collides & ~waiting
        if all(at[-1] == "home" for at in self._poses[owner]):
            own = own[[not model.links[body].fixed for body in mj.geom_bodyid[own]]] if own.size else own
        if section_of(self._config, owner).fixed:  # what is bolted down may be sunk into the ground
            others &= ~model.is_terrain
        return own, np.flatnonzero(others)

    def _columns(self, owner: Place) -> slice:
        mj, bodies = self._model.mj, self._model.owners[owner]
        joints = np.flatnonzero(np.isin(mj.jnt_bodyid, bodies))
        return slice(mj.jnt_qposadr[joints[0]], mj.jnt_qposadr[joints[-1] + 1] if joints[-1] + 1 < mj.njnt else mj.nq)


def _frame_of(section: Any) -> Transform:
    return pose(section.pos, section.rpy)
