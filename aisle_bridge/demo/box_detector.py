"""Finds upright boxes in the overhead camera's colour and depth, with neither segmentation nor true poses."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aisle_bridge.demo.calibration import overhead_camera
from aisle_bridge.demo.perception import MIN_PIXELS, TOP_FACE_M
from aisle_bridge.demo.planner import Box

MEASURING_M = 0.004
"""How far a length may be off: under two pixels."""
SAME_HUE = 0.08
"""The most that a channel's share of a box's colour changes from place to place."""
_YAWS = np.radians(np.arange(-45, 45, 0.5))


class Detection(NamedTuple):
    box: Box
    on: str
    """The fixture that it stands on."""
    hue: NDArray[np.float64]
    """The shares of red, green and blue in its top face."""

    def resembles(self, other: "Detection") -> bool:
        return bool(abs(self.hue - other.hue).max() < SAME_HUE)


class BoxDetector:
    def __init__(self, info: Mapping[str, Any], fixtures: list[str]) -> None:
        self._camera = overhead_camera(info)
        self._fixtures = {name: info["fixtures"][name] for name in fixtures}
        heights = [body["size"][2] for body in info["objects"]]
        self._lowest, self._highest = min(heights) - MEASURING_M, max(heights) + MEASURING_M

    def standing(self, rgb: NDArray[np.uint8], depth: NDArray[np.float32]) -> list[Detection]:
        """Each patch over a fixture that is as high as an upright box. One that has toppled is too low."""
        from scipy import ndimage  # Slow to import, and only a behavioral reset gets here.

        points, found = self._camera.points(np.arange(depth.size), depth), []
        for name, fixture in self._fixtures.items():
            x, y, z = (points - fixture["pos"]).T
            length, width, thickness = fixture["size"]
            height = z - thickness / 2
            over = (abs(x) < length / 2) & (abs(y) < width / 2) & (height > self._lowest) & (height < self._highest)
            patches, count = ndimage.label(over.reshape(self._camera.resolution[::-1]))
            for patch in range(1, count + 1):
                pixels = np.flatnonzero(patches == patch)
                face = pixels[height[pixels] > height[pixels].max() - TOP_FACE_M]
                if face.size >= MIN_PIXELS:
                    colour = rgb.reshape(-1, 3)[face].mean(axis=0) + 1
                    box = _box_under(points[face], float(np.median(height[face])))
                    found.append(Detection(box, name, colour / colour.sum()))
        return found


def _box_under(face: NDArray[np.float64], height: float) -> Box:
    """The smallest rectangle around a top face, with its narrow side along y."""
    turned = np.outer(face[:, 0] + 1j * face[:, 1], np.exp(-1j * _YAWS))
    best = (np.ptp(turned.real, axis=0) * np.ptp(turned.imag, axis=0)).argmin()
    x, y, yaw = turned[:, best].real, turned[:, best].imag, float(_YAWS[best])
    middle = complex(x.min() + x.max(), y.min() + y.max()) / 2 * np.exp(1j * yaw)
    length, width = np.ptp(x), np.ptp(y)
    if width > length + MEASURING_M:
        length, width, yaw = width, length, yaw - math.copysign(math.pi / 2, yaw)
    return Box(np.array([middle.real, middle.imag, np.median(face[:, 2])]), np.array([length, width, height]), yaw)
