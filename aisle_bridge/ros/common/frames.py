"""A scene's links and cameras as a TF tree, named after REP 103 and 105."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from geometry_msgs.msg import Quaternion, Transform, TransformStamped, Vector3
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation
from tf2_msgs.msg import TFMessage

from aisle_bridge.ros.common.joints import header
from aisle_bridge.sim.physics import GROUND
from aisle_bridge.sim.scene import Scene

WORLD, ODOM, BASE = "world", "odom", "base_link"
IDENTITY = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0)
# From the optical axes (+Z forward, +X right) to the body's (+X forward, +Z up).
_OPTICAL = Rotation.from_quat((-0.5, 0.5, -0.5, 0.5))


def optical_frame(camera: str) -> str:
    return f"{camera}_camera_optical_frame"


def transform(time_ns: int, parent: str, child: str, pose: Sequence[float]) -> Any:
    """`pose` is a position, then a quaternion xyzw."""
    x, y, z, qx, qy, qz, qw = pose
    moved = Transform(translation=Vector3(x=x, y=y, z=z), rotation=Quaternion(x=qx, y=qy, z=qz, w=qw))
    return TransformStamped(header=header(time_ns, parent), child_frame_id=child, transform=moved)


class FrameTree:
    """Each link has a frame of its own name. A robot that travels hangs from `odom` and `base_link`."""

    def __init__(self, scene: Scene) -> None:
        links, config = scene.physics.links, scene.config
        still = {GROUND, WORLD, *(name for name, body in config.objects.items() if body.fixed)}
        self._moving = [index for index, link in enumerate(links) if link.name not in still]
        self._parents = np.array([links[index].parent for index in self._moving])
        self._edges = [
            (links[parent].name if parent >= 0 else WORLD, links[index].name)
            for index, parent in zip(self._moving, self._parents, strict=True)
        ]
        poses = scene.link_poses_xyzw()[0].tolist()
        self._static = [
            (WORLD, link.name, poses[index]) for index, link in enumerate(links) if link.name in still - {WORLD}
        ]
        if scene.contract.ports.keys() & {"base_pose", "base_state"}:
            at, root = next((at, child) for at, (_, child) in enumerate(self._edges) if child not in config.objects)
            self._static.append((WORLD, ODOM, IDENTITY))
            self._edges[at] = ODOM, root if BASE in scene.link_names else BASE
            if BASE not in scene.link_names:
                self._static.append((BASE, root, IDENTITY))
        for name, rig in scene.rigs.items():
            body = (Rotation.from_matrix(rig.mount[:3, :3]) * _OPTICAL.inv()).as_quat()
            parent = WORLD if rig.link is None else links[rig.link].name
            self._static.append((parent, f"{name}_camera_link", [*rig.mount[:3, 3].tolist(), *body.tolist()]))
            self._static.append(
                (f"{name}_camera_link", optical_frame(name), [0.0, 0.0, 0.0, *_OPTICAL.as_quat().tolist()])
            )

    def static(self, time_ns: int) -> Any:
        return TFMessage(transforms=[transform(time_ns, *edge) for edge in self._static])

    def moving(self, time_ns: int, poses: NDArray[np.float32]) -> Any:
        """`poses` has a row for each link, in the world."""
        world = np.vstack((poses, IDENTITY))  # the last row is what a parent of -1 picks
        above, own = world[self._parents], world[self._moving]
        back = Rotation.from_quat(above[:, 3:]).inv()
        relative = np.hstack((back.apply(own[:, :3] - above[:, :3]), (back * Rotation.from_quat(own[:, 3:])).as_quat()))
        edges = zip(self._edges, relative.tolist(), strict=True)
        return TFMessage(transforms=[transform(time_ns, *edge, pose) for edge, pose in edges])
