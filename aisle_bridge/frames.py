"""A scene's links and cameras as a TF tree, named after REP 103 and 105. It needs no ROS."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from aisle_bridge.sim.physics import GROUND
from aisle_bridge.sim.scene import Scene

WORLD, ODOM, BASE = "world", "odom", "base_link"
IDENTITY = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0)
# From the optical axes (+Z forward, +X right) to the body's (+X forward, +Z up).
_OPTICAL = Rotation.from_quat((-0.5, 0.5, -0.5, 0.5))


def optical_frame(camera: str) -> str:
    return f"{camera}_camera_optical_frame"


def planar_state(before: tuple[int, Sequence[float]], now: tuple[int, Sequence[float]]) -> list[float]:
    """From two times with their x, y and yaw: the last pose, and the mean velocities between them."""
    (x, y, yaw), (last_x, last_y, last_yaw), seconds = now[1], before[1], (now[0] - before[0]) / 1e9 or math.inf
    forward = ((x - last_x) * math.cos(yaw) + (y - last_y) * math.sin(yaw)) / seconds
    turn = math.remainder(yaw - last_yaw, math.tau) / seconds
    return [x, y, 0, 0, 0, math.sin(yaw / 2), math.cos(yaw / 2), forward, 0, 0, 0, 0, turn]


class FrameTree:
    """Each link has a frame of its own name. A robot that travels hangs from `odom` and `base_link`."""

    def __init__(self, scene: Scene) -> None:
        links, config = scene.physics.links, scene.config
        still = {GROUND, WORLD, *(name for name, body in config.objects.items() if body.fixed)}
        self._moving = [index for index, link in enumerate(links) if link.name not in still]
        self._parents = np.array([links[index].parent for index in self._moving])
        self.edges = [
            (links[parent].name if parent >= 0 else WORLD, links[index].name)
            for index, parent in zip(self._moving, self._parents, strict=True)
        ]
        poses = scene.link_poses_xyzw()[0].tolist()
        self.static = [
            (WORLD, link.name, poses[index]) for index, link in enumerate(links) if link.name in still - {WORLD}
        ]
        if scene.contract.ports.keys() & {"base_pose", "base_state"}:
            at, root = next((at, child) for at, (_, child) in enumerate(self.edges) if child not in config.objects)
            self.static.append((WORLD, ODOM, IDENTITY))
            self.edges[at] = ODOM, root if BASE in scene.link_names else BASE
            if BASE not in scene.link_names:
                self.static.append((BASE, root, IDENTITY))
        for name, rig in scene.rigs.items():
            body = (Rotation.from_matrix(rig.mount[:3, :3]) * _OPTICAL.inv()).as_quat()
            parent = WORLD if rig.link is None else links[rig.link].name
            self.static.append((parent, f"{name}_camera_link", [*rig.mount[:3, 3].tolist(), *body.tolist()]))
            self.static.append(
                (f"{name}_camera_link", optical_frame(name), [0.0, 0.0, 0.0, *_OPTICAL.as_quat().tolist()])
            )

    def relative(self, poses: NDArray[np.float32]) -> NDArray[np.float64]:
        """The pose of each of `edges`, from a row for each link with its pose in the world."""
        world = np.vstack((poses, IDENTITY))  # the last row is what a parent of -1 picks
        above, own = world[self._parents], world[self._moving]
        back = Rotation.from_quat(above[:, 3:]).inv()
        return np.hstack((back.apply(own[:, :3] - above[:, :3]), (back * Rotation.from_quat(own[:, 3:])).as_quat()))
