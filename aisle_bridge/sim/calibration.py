"""Where each camera sits. The renderers, `bridge_info` and ROS all read the same rig."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.transform import Rotation

from aisle_bridge.camera.model import Lens
from aisle_bridge.optics import look_at
from aisle_bridge.sim.description.schema import TOOL, Camera, SceneConfig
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


def rigs_of(scene: SceneConfig, links: list[str]) -> dict[str, Rig]:
    tool, rigs = scene.robot.tool, {}
    for name, lens in lenses_of(scene).items():
        camera = scene.cameras[name]
        link, mount = camera.mount, _optical_frame(camera)
        if link == TOOL and tool:
            link, mount = tool.link, transform(tool.pos, Rotation.from_euler("xyz", tool.rpy)) @ mount
        rigs[name] = Rig(lens=lens, link=links.index(link) if link else None, mount=mount)
    return rigs


def _optical_frame(camera: Camera) -> Transform:
    frame = transform(camera.pos, Rotation.identity())
    if camera.look_at is not None:
        frame[:3, :3] = look_at(camera.pos, camera.look_at)
    return frame
