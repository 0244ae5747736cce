"""What every renderer takes and returns."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from aisle_bridge.camera.geometry import Look
from aisle_bridge.errors import AisleError


class RenderError(AisleError):
    """A scene, a lens or a pose that a renderer cannot draw."""

    code = "RENDER"


@dataclass(frozen=True)
class Lens:
    """A pinhole camera with square pixels. Intrinsics follow OpenCV: the first pixel's centre is (0, 0)."""

    width: int
    height: int
    fov_deg: float
    """The vertical field of view."""
    near: float = 0.02
    far: float = 20.0

    def __post_init__(self) -> None:
        if min(self.width, self.height) < 1 or not 0 < self.fov_deg < 180 or not 0 < self.near < self.far < math.inf:
            raise RenderError(f"{self} needs a positive size, 0 < fov_deg < 180 and 0 < near < far")

    @property
    def fx(self) -> float:
        return self.fy

    @property
    def fy(self) -> float:
        return self.height / 2 / math.tan(math.radians(self.fov_deg) / 2)

    @property
    def cx(self) -> float:
        return (self.width - 1) / 2

    @property
    def cy(self) -> float:
        return (self.height - 1) / 2


class CameraFrame(NamedTuple):
    """The images asked for, C-contiguous. The renderer never writes to them again."""

    rgb: NDArray[np.uint8] | None
    """[height, width, 3]."""
    depth: NDArray[np.float32] | None
    """[height, width], metres along the optical axis; 0 where there is nothing."""
    seg: NDArray[np.int32] | None
    """[height, width], the link's index in the scene plus 1; 0 where there is nothing."""


class CameraShot(NamedTuple):
    """A camera's pose, as `Renderer.render` takes it, and which of its images are wanted."""

    pose: NDArray[np.float64]
    rgb: bool
    depth: bool
    seg: bool


class Renderer(Protocol):
    def render(
        self,
        camera: str,
        pose: NDArray[np.float64],
        link_pos: NDArray[np.float32],
        link_quat: NDArray[np.float32],
        *,
        rgb: bool,
        depth: bool,
        seg: bool,
        look: Look | None = None,
    ) -> CameraFrame:
        """Draws one env.

        `pose` is the 4x4 camera-to-world transform in OpenGL axes (the camera looks along -Z, +Y is up).
        `link_pos` [n_links, 3] and `link_quat` [n_links, 4], wxyz, hold every link of the scene.
        """

    def render_all(
        self,
        shots: Mapping[str, CameraShot],
        link_pos: NDArray[np.float32],
        link_quat: NDArray[np.float32],
        look: Look | None = None,
    ) -> dict[str, CameraFrame]:
        """The same for several cameras, by their names."""
        return {
            camera: self.render(camera, pose, link_pos, link_quat, rgb=rgb, depth=depth, seg=seg, look=look)
            for camera, (pose, rgb, depth, seg) in shots.items()
        }
