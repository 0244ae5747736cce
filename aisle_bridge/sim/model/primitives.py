"""The triangles with which simple shapes are drawn."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from aisle_bridge.sim.physics import Doubles

_AROUND, _UP = 32, 8


class Surface(NamedTuple):
    vertices: Doubles
    normals: Doubles
    faces: NDArray[np.int64]
    uvs: Doubles | None = None


def primitive_surface(kind: str, size: Sequence[float]) -> Surface:
    """`size` is MuJoCo's: radii and half lengths."""
    if kind == "box":
        return _cube()._replace(vertices=_cube().vertices * size[:3])
    radius, half = size[0], size[1] if kind in ("cylinder", "capsule") else 0
    if kind == "cylinder":
        rims = [(0, -half, 0, -1), (radius, -half, 0, -1), (radius, -half, 1, 0)]
        return _turned(np.array([*rims, *((r, -z, out, -up) for r, z, out, up in reversed(rims))]))
    angles = np.linspace(0, np.pi / 2, _UP + 1)
    cap = np.column_stack((radius * np.cos(angles), half + radius * np.sin(angles), np.cos(angles), np.sin(angles)))
    surface = _turned(np.vstack((cap[::-1] * (1, -1, 1, -1), cap if half else cap[1:])))
    if kind != "ellipsoid":
        return surface
    stretch = np.divide(size[:3], radius)
    return surface._replace(vertices=surface.vertices * stretch, normals=unit(surface.normals / stretch))


def grid_surface(points: Doubles) -> Surface:
    """From [rows, columns, 3], with its front where the rows go up and the columns go right."""
    index = np.arange(points.shape[0] * points.shape[1]).reshape(points.shape[:2])
    a, b, c, d = (corner.ravel() for corner in (index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]))
    vertices, faces = points.reshape(-1, 3), np.vstack((np.column_stack((a, b, c)), np.column_stack((a, c, d))))
    return Surface(vertices, smooth_normals(vertices, faces), faces)


def smooth_normals(vertices: Doubles, faces: NDArray[np.int64]) -> Doubles:
    """The faces around a vertex count by their areas."""
    corners = vertices[faces]
    areas = np.repeat(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), 3, axis=0)
    return unit(np.column_stack([np.bincount(faces.ravel(), axis, len(vertices)) for axis in areas.T]))


def unit(vectors: Doubles) -> Doubles:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30))


@cache
def _cube() -> Surface:
    square = np.array([[(-1, -1, 1), (1, -1, 1)], [(-1, 1, 1), (1, 1, 1)]], float)
    sides = [
        grid_surface(np.roll(square * flip, turn, axis=2)) for turn in range(3) for flip in ((1, 1, 1), (-1, 1, -1))
    ]
    faces = np.vstack([side.faces + 4 * index for index, side in enumerate(sides)])
    return Surface(np.vstack([side.vertices for side in sides]), np.vstack([side.normals for side in sides]), faces)


def _turned(profile: Doubles) -> Surface:
    """Spins rows of (radius, height, and the normal's two parts), from the bottom up, about Z."""
    angles = np.arange(_AROUND + 1) % _AROUND * (2 * np.pi / _AROUND)
    cos, sin, ones = np.cos(angles), np.sin(angles), np.ones_like(angles)
    points, normals = (
        np.stack((np.outer(out, cos), np.outer(out, sin), np.outer(up, ones)), -1)
        for out, up in (profile.T[:2], profile.T[2:])
    )
    vertices, _, faces, _ = grid_surface(points)
    corners = vertices[faces]
    areas = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1)
    return Surface(vertices, normals.reshape(-1, 3), faces[areas > 1e-9 * areas.max()])
