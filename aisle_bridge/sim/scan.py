"""A planar range scan against the fixed objects' outlines, seen from above."""

from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from aisle_bridge.sim.description.schema import Object, SceneConfig

CIRCLE_EDGES = 128


class Scanner:
    """Points of the plane are complex numbers here."""

    def __init__(self, scene: SceneConfig) -> None:
        assert scene.mobile
        scan = scene.mobile.scan
        self._range_max = scan.range_max
        self._rays = np.exp(1j * np.linspace(scan.angle_min, scan.angle_max, scan.n))
        self._outlines = [_outline(body) for body in scene.objects.values() if body.fixed]

    def ranges(self, x: float, y: float, yaw: float) -> NDArray[np.float64]:
        ranges, turn = np.full(len(self._rays), self._range_max), (self._rays * np.exp(1j * yaw)).conj()[:, None]
        for outline in self._outlines:
            # Seen from a ray, which is then the positive real axis, an edge is hit where it changes sides.
            corners = (outline - complex(x, y)) * turn
            a, b = corners[:, :-1], corners[:, 1:]
            ray, edge = np.nonzero((a.imag > 0) != (b.imag > 0))
            a, b = a[ray, edge], b[ray, edge]
            distance = (a.real * b.imag - b.real * a.imag) / (b.imag - a.imag)
            np.minimum.at(ranges, ray, np.where(distance >= 0, distance, np.inf))
        return ranges


def _outline(body: Object) -> NDArray[np.complex128]:
    """Its corners in order, with the first one again at the end."""
    assert body.size and body.pos
    if body.box:
        points = np.array(list(product((-1, 1), repeat=3)))
    else:
        angles = np.linspace(0, 2 * np.pi, CIRCLE_EDGES, endpoint=False)
        points = np.array([(np.cos(angle), np.sin(angle), end) for angle in angles for end in (-1, 1)])
    rotation = Rotation.from_euler("xyz", (0, 0, 0) if body.sphere else body.rpy)
    flat = (rotation.apply(points * body.size / 2) + body.pos)[:, :2]
    order = ConvexHull(flat).vertices
    return np.asarray(flat[[*order, order[0]]] @ (1, 1j))
