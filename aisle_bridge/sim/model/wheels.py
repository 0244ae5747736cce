"""Measures a drive's wheels on the built robot."""

from collections.abc import Sequence

import mujoco
import numpy as np

from aisle_bridge.sim.description.robot_schema import prefix_of
from aisle_bridge.sim.description.schema import place_of
from aisle_bridge.sim.model.from_mjcf import mesh_arrays
from aisle_bridge.sim.model.probe import Probe
from aisle_bridge.sim.model.scene_model import SceneModel
from aisle_bridge.sim.model.self_collision import weld_groups
from aisle_bridge.sim.physics import SceneJoint, Wheels

_SPEED_LOST_AT_FULL_GRIP = 0.05
"""In rad/s. It sets the gain of a wheel whose file and scene give none."""


def wheel_shape(model: SceneModel, probe: Probe, joint: int, base: int) -> tuple[float, float, float]:
    """How much its axis points to the base's left, how far left it is, and its radius, or 0 if it has no shape."""
    mj, data = model.mj, probe.data
    axis, anchor, left = data.xaxis[joint], data.xanchor[joint], data.xmat[base].reshape(3, 3)[:, 1]
    geoms = np.flatnonzero((np.array(weld_groups(mj))[mj.geom_bodyid] == mj.jnt_bodyid[joint]) & model.collides)
    radius, middle = 0.0, anchor
    for geom in geoms:
        points, own = data.geom_xpos[geom][None], mj.geom_size[geom, 0]
        if mj.geom_type[geom] == mujoco.mjtGeom.mjGEOM_MESH:
            points, own = points + mesh_arrays(mj, mj.geom_dataid[geom])[0] @ data.geom_xmat[geom].reshape(3, 3).T, 0
        if (reach := float(np.linalg.norm(np.cross(points - anchor, axis), axis=1).max() + own)) > radius:
            radius, middle = reach, data.geom_xpos[geom]
    turns = mj.jnt_type[joint] == mujoco.mjtJoint.mjJNT_HINGE
    return float(axis @ left * turns), float((middle - data.xpos[base]) @ left), radius


class WheelGeometry:
    def __init__(self, model: SceneModel, probe: Probe, robot: str, base: int) -> None:
        config, at = model.config.all_robots[robot], (*place_of(robot), "drive")
        drive = config.drive
        assert drive
        shapes = [wheel_shape(model, probe, model.joint_ids[prefix_of(robot) + name], base) for name in config.wheels]
        along, sideways, radii = np.array(shapes).T
        self._signs, self._radii = np.sign(along), np.full(len(radii), drive.radius) if drive.radius else radii
        self._sides = np.array([1] * len(drive.left) + [-1] * len(drive.right))
        apart = sideways[self._sides > 0].mean() - sideways[self._sides < 0].mean()
        for name, alignment, radius in zip(config.wheels, along, self._radii, strict=True):
            if abs(alignment) < 0.9:
                raise model.file.error(
                    at, f"{name} does not turn about the base's Y axis, as a wheel that rolls along +X does"
                )
            if not radius:
                raise model.file.error(
                    at, f"the wheel of {name} has no collision shape, so it would not touch the ground"
                )
        if apart <= 0:
            raise model.file.error(
                at, "the `left` wheels are not on the left, which is the base's +Y; swap the two lists"
            )
        self._separation = drive.separation or apart
        weight = model.mj.body_subtreemass[base] * 9.81
        self.kv = float(weight * self._radii.mean() / len(radii) / _SPEED_LOST_AT_FULL_GRIP)

    def matrices(self, joints: Sequence[SceneJoint]) -> Wheels:
        lever, rolled = -self._sides * self._separation / 2, self._signs * self._radii
        shares = np.array([0.5 / np.count_nonzero(self._sides == side) for side in self._sides])
        from_twist = np.stack((1 / rolled, lever / rolled))
        return Wheels(joints, from_twist, np.column_stack((shares * rolled, shares * rolled / lever)))
