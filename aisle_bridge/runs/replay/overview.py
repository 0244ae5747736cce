"""A point of view from which the robot and what is near it can be seen."""

import math

import numpy as np
from numpy.typing import NDArray

from aisle_bridge.camera.model import Lens
from aisle_bridge.optics import look_at
from aisle_bridge.sim.scene import Scene

LENS = Lens(640, 480, 45, far=100)
DIRECTION = np.array([0.7, -0.55, 0.46])
"""From what is looked at to the eye: in front of the robot, to its right, and above it."""
NEARBY = 5.0
"""Objects count if they are within this many times the robot's size of it."""
TRAVEL_RADIUS = 1.5
"""Metres. At least this much is seen around a robot that travels, so that its way and its lidar's hits show."""


def viewpoint(scene: Scene) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The eye and the point that it looks at, for env 0 as it is now."""
    pos, base = scene.link_poses()[0][0].astype(float), scene.physics.base
    sizes = np.zeros(len(pos))
    for mesh in scene.physics.geometry().meshes:
        sizes[mesh.link] = max(sizes[mesh.link], np.linalg.norm(mesh.vertices, axis=1).max(initial=0))
    robot = np.isin(np.arange(len(pos)), [link for each in scene.physics.robots.values() for link in each.links])
    reach = np.linalg.norm(pos - pos[base], axis=1) + sizes
    seen = robot | (reach < NEARBY * reach[robot].max())
    aim = (pos[seen].min(axis=0) + pos[seen].max(axis=0)) / 2
    travels = scene.config.mobile or not all(each.fixed for each in scene.config.all_robots.values())
    radius = max((np.linalg.norm(pos[seen] - aim, axis=1) + sizes[seen]).max(), TRAVEL_RADIUS if travels else 0.05)
    return aim + DIRECTION * radius / math.tan(math.radians(LENS.fov_deg) / 2), aim


class OverviewCamera:
    """Looks from the scene's viewpoint, and travels with the robot's base."""

    def __init__(self, scene: Scene) -> None:
        from aisle_bridge.camera.fast import FastRenderer

        self._scene, self._renderer = scene, FastRenderer(scene.physics.geometry(), {"overview": LENS})
        eye, aim = viewpoint(scene)
        self._pose = np.eye(4)
        self._pose[:3, :3], self._pose[:3, 3] = look_at(eye, aim) * (1, -1, -1), eye  # in OpenGL's axes
        self._offset = eye[:2] - scene.link_poses()[0][0, scene.physics.base, :2]

    def render(self) -> NDArray[np.uint8]:
        pos, quat = (poses[0] for poses in self._scene.link_poses())
        self._pose[:2, 3] = pos[self._scene.physics.base, :2] + self._offset
        look = self._scene.physics.look(0)
        rgb = self._renderer.render("overview", self._pose, pos, quat, rgb=True, depth=False, seg=False, look=look).rgb
        assert rgb is not None
        return rgb
