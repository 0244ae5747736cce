"""Where each camera sits. The renderers, `bridge_info` and ROS all read the same rig."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.transform import Rotation

from aisle_bridge.camera.model import Lens
from aisle_bridge.errors import suggest
from aisle_bridge.optics import look_at
from aisle_bridge.sim.config import TOOL, Camera, SceneConfig, SceneFile
from aisle_bridge.sim.physics import Floats

type Transform = NDArray[np.float64]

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
        pose = self.mount @ _CV_TO_GL
        if self.link is None:
            return pose
        return transform(link_pos[self.link], Rotation.from_quat(link_quat[self.link], scalar_first=True)) @ pose

    @property
    def quat_xyzw(self) -> list[float]:
        return [float(part) for part in Rotation.from_matrix(self.mount[:3, :3]).as_quat(canonical=True)]

    def describe(self) -> dict[str, Any]:
        lens, pose = self.lens, {"pos": self.mount[:3, 3].tolist(), "quat_xyzw": self.quat_xyzw}
        return {
            "resolution": [lens.width, lens.height],
            "fov_deg": lens.fov_deg,
            "intrinsics": {"fx": lens.fx, "fy": lens.fy, "cx": lens.cx, "cy": lens.cy},
        } | ({"cam_to_base": pose, "depth_scale_m": 1.0} if self.link is None else {"cam_to_ee": pose})


def transform(pos: ArrayLike, rotation: Rotation) -> Transform:
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = rotation.as_matrix(), pos
    return matrix


def lenses_of(scene: SceneConfig) -> dict[str, Lens]:
    return {name: Lens(*camera.resolution, camera.fov_deg) for name, camera in scene.cameras.items()}


def rigs_of(file: SceneFile, links: list[str]) -> dict[str, Rig]:
    tool, rigs = file.config.robot.tool, {}
    for name, lens in lenses_of(file.config).items():
        camera = file.config.cameras[name]
        link, mount = camera.mount, _optical_frame(camera)
        at: tuple[str, ...] = ("cameras", name, "mount")
        if link == TOOL and tool:
            link, at = tool.link, ("robot", "tool", "link")
            mount = transform(tool.pos, Rotation.from_euler("xyz", tool.rpy)) @ mount
        if link and link not in links:
            raise file.error(at, f"the robot has no link '{link}'; {suggest(link, links)}")
        rigs[name] = Rig(lens=lens, link=links.index(link) if link else None, mount=mount)
    return rigs


def _optical_frame(camera: Camera) -> Transform:
    frame = transform(camera.pos, Rotation.identity())
    if camera.look_at is not None:
        frame[:3, :3] = look_at(camera.pos, camera.look_at)
    return frame
