"""Reads the cameras' calibration from `bridge_info`, and refuses one that the demo was not written for."""

import math
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, FiniteFloat, ValidationError

from aisle_bridge.errors import AisleError
from aisle_bridge.optics import look_at

OVERHEAD_POS, OVERHEAD_AIM, WRIST_POS = (0.55, 0.0, 1.20), (0.55, 0.0, 0.20), (0.0, 0.0, 0.05)
MAX_OFFSET_M, MAX_TURN_DEG = 0.02, 1.0


class _Intrinsics(BaseModel):
    fx: FiniteFloat
    fy: FiniteFloat
    cx: FiniteFloat
    cy: FiniteFloat


class _Pose(BaseModel):
    pos: tuple[FiniteFloat, FiniteFloat, FiniteFloat]
    quat_xyzw: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]

    @property
    def rotation(self) -> NDArray[np.float64]:
        """As a matrix. Importing SciPy for this would add a tenth to the demo's start."""
        *axis, w = self.quat_xyzw
        skew = np.cross(np.eye(3), axis)
        return np.asarray(np.eye(3) + 2 * (w * skew + skew @ skew), np.float64)


class _Camera(BaseModel):
    resolution: tuple[int, int]
    fov_deg: FiniteFloat
    intrinsics: _Intrinsics

    def is_nominal(self, width: int, height: int, fov_deg: float) -> bool:
        focal, found = height / 2 / math.tan(math.radians(fov_deg) / 2), self.intrinsics
        wanted = (width, height, fov_deg, focal, focal, (width - 1) / 2, (height - 1) / 2)
        return np.allclose((*self.resolution, self.fov_deg, found.fx, found.fy, found.cx, found.cy), wanted, 1e-12, 0)


class Overhead(_Camera):
    cam_to_base: _Pose
    depth_scale_m: FiniteFloat

    def points(self, pixels: NDArray[np.intp], depth: NDArray[np.float32]) -> NDArray[np.float64]:
        """Where in the base frame these pixels of a depth image are, given their flat indices."""
        row, column = np.divmod(pixels, self.resolution[0])
        lens, z = self.intrinsics, depth.ravel()[pixels] * self.depth_scale_m
        rays = np.column_stack(((column - lens.cx) / lens.fx * z, (row - lens.cy) / lens.fy * z, z))
        return np.asarray(np.einsum("ij,nj->ni", self.cam_to_base.rotation, rays) + self.cam_to_base.pos)


class _Wrist(_Camera):
    cam_to_ee: _Pose


class _Calibration(BaseModel):
    calibration_version: Literal[1]
    overhead: Overhead
    wrist: _Wrist


def overhead_camera(info: Mapping[str, Any]) -> Overhead:
    try:
        block = _Calibration.model_validate(info.get("calibration"))
    except ValidationError as error:
        raise AisleError(f"the calibration is absent or malformed: {error}") from None
    if cause := _mismatch(block.overhead, block.wrist):
        raise AisleError(f"the calibration is refused: {cause}")
    return block.overhead


def _mismatch(overhead: Overhead, wrist: _Wrist) -> str | None:
    pose = overhead.cam_to_base
    if abs(math.hypot(*pose.quat_xyzw) - 1) > 1e-6:
        return "the overhead quaternion is not of unit length"
    if not overhead.is_nominal(640, 480, 55) or overhead.depth_scale_m != 1 or not wrist.is_nominal(320, 240, 70):
        return "a camera's resolution, field of view, intrinsics or depth scale is not the nominal one"
    if wrist.cam_to_ee != _Pose(pos=WRIST_POS, quat_xyzw=(0, 0, 0, 1)):
        return "the wrist mount is not the nominal one"
    if np.abs(np.subtract(pose.pos, OVERHEAD_POS)).max() > MAX_OFFSET_M:
        return f"the overhead camera is over {MAX_OFFSET_M} m from {OVERHEAD_POS} on an axis"
    cosine = (np.trace(pose.rotation.T @ look_at(pose.pos, OVERHEAD_AIM)) - 1) / 2
    if cosine < math.cos(math.radians(MAX_TURN_DEG)):
        return f"the overhead camera is turned over {MAX_TURN_DEG:g} degree from its aim at {OVERHEAD_AIM}"
    return None
