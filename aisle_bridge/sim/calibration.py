"""Where each camera sits. The renderers, `bridge_info` and ROS all read the same rig."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from aisle_bridge.camera.model import Lens
from aisle_bridge.optics import look_at
from aisle_bridge.sim.description.robot_schema import prefix_of
from aisle_bridge.sim.description.schema import SceneConfig
from aisle_bridge.sim.description.values import TOOL
from aisle_bridge.sim.physics import Floats, Mount
from aisle_bridge.sim.transforms import Transform, from_wxyz, pose

CALIBRATION_VERSION = 1
_CV_TO_GL = np.diag([1.0, -1.0, -1.0, 1.0])  # its own inverse


@dataclass(frozen=True, kw_only=True)
class Rig:
    lens: Lens
    link: int | None
    """The link that carries the camera, or None if the world does."""
    mount: Transform
    """From the camera to that link or the world, in OpenCV axes: +Z forward, +X right, +Y down."""

    def opengl_pose(self, link_pos: Floats, link_quat: Floats) -> Transform:
        frame = self.mount @ _CV_TO_GL
        return frame if self.link is None else from_wxyz(link_pos[self.link], link_quat[self.link]) @ frame

    @property
    def quat_xyzw(self) -> list[float]:
        return [float(part) for part in Rotation.from_matrix(self.mount[:3, :3]).as_quat(canonical=True)]

    def describe(self) -> dict[str, Any]:
        lens, where = self.lens, {"pos": self.mount[:3, 3].tolist(), "quat_xyzw": self.quat_xyzw}
        return {
            "resolution": [lens.width, lens.height],
            "fov_deg": lens.fov_deg,
            "intrinsics": {"fx": lens.fx, "fy": lens.fy, "cx": lens.cx, "cy": lens.cy},
        } | ({"cam_to_base": where, "depth_scale_m": 1.0} if self.link is None else {"cam_to_ee": where})


def lenses_of(scene: SceneConfig) -> dict[str, Lens]:
    return {name: Lens(*camera.resolution, camera.fov_deg) for name, camera in scene.cameras.items()}


def mounts_of(scene: SceneConfig, links: Mapping[str, int]) -> dict[str, Mount]:
    """Each link and each robot's tool, by name."""
    mounts = {name: Mount(link, np.eye(4)) for name, link in links.items()}
    for name, robot in scene.all_robots.items():
        if tool := robot.tool:
            mounts[prefix_of(name) + TOOL] = Mount(links[prefix_of(name) + tool.link], pose(tool.pos, tool.rpy))
    return mounts


def rigs_of(scene: SceneConfig, mounts: Mapping[str, Mount]) -> dict[str, Rig]:
    rigs = {}
    for name, lens in lenses_of(scene).items():
        camera = scene.cameras[name]
        frame = pose(camera.pos, camera.rpy)
        if camera.look_at is not None:
            frame[:3, :3] = look_at(camera.pos, camera.look_at)
        link, offset = mounts[camera.mount] if camera.mount else (None, np.eye(4))
        rigs[name] = Rig(lens=lens, link=link, mount=offset @ frame)
    return rigs
