"""Draws a frame: places each part, skips it if it is out of view, and picks its level of detail."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from aisle_bridge.camera.canvas import OutputImages, clear, copy_out, restore, save
from aisle_bridge.camera.faces import list_visible, project
from aisle_bridge.camera.kernel import inline, kernel
from aisle_bridge.camera.layout import Affine, Canvas, Floats, PackedScene, PlacedPart, Projection, Record, Row, Scratch
from aisle_bridge.camera.lighting import to_local, transform_lights
from aisle_bridge.camera.raster import draw_faces
from aisle_bridge.camera.surface import light_vertices

MAX_ERROR_PIXELS = 0.2
"""How far a simplified surface may be from the real one, as the camera sees it."""

IGNORE, SAVE, RESTORE = range(3)
"""What a frame does with the layer, which is a second canvas that holds only the fixed parts."""


class FrameJob(NamedTuple):
    """One camera's frame. `parts` are drawn in their order, and begin with the fixed ones."""

    projection: Projection
    canvas: Canvas
    scratch: Scratch
    layer: Canvas
    layer_use: int
    parts: NDArray[np.int64]
    pose: NDArray[np.float64]
    images: OutputImages


@kernel
def draw_frames(
    packed: PackedScene, jobs: tuple[FrameJob, FrameJob], count: int, n_fixed: int, link_pos: Floats, link_quat: Floats
) -> int:
    """Draws the first `count` jobs. If one has an invalid pose, it draws nothing and returns its index, or else -1.

    Two frames share a call, since a thread can wait long to get the GIL back between calls: Genesis steps with it held.
    There are always two jobs, because numba would compile again for each length of a tuple.
    """
    for index in range(count):
        if not _poses_are_valid(jobs[index].pose, link_pos, link_quat):
            return index
    for index in range(count):
        _draw_frame(packed, jobs[index], n_fixed, link_pos, link_quat)
    return -1


@inline
def _draw_frame(packed: PackedScene, job: FrameJob, n_fixed: int, link_pos: Floats, link_quat: Floats) -> None:
    projection, canvas, scratch, layer, layer_use, parts, pose, images = job
    if layer_use == RESTORE:
        restore(canvas, layer)
    else:
        clear(canvas, projection, packed.background)
    eye = pose[0, 3], pose[1, 3], pose[2, 3]
    # The rows of the map from the world to (x w, y w, w).
    w_row = _view_row(pose, 2, -1.0, 0.0)
    x_row, y_row = (
        _view_row(pose, 0, projection.focal, projection.cx),
        _view_row(pose, 1, -projection.focal, projection.cy),
    )
    for index in range(n_fixed if layer_use == RESTORE else 0, len(parts)):
        part = packed.parts[parts[index]]
        to_world = _placement(link_pos, link_quat, part.link)
        to_clip = _compose(x_row, to_world), _compose(y_row, to_world), _compose(w_row, to_world)
        if _in_view(part, to_clip, projection):
            distance = max(_range(part, to_clip[2])[0], projection.near)
            level = _level(packed, part, MAX_ERROR_PIXELS * distance / projection.focal)
            placed = PlacedPart(part, level, to_clip, to_local(to_world, eye), to_world[2][:3])
            transform_lights(packed.lights, to_world, scratch.lights)
            project(packed, placed, projection, scratch)
            count = list_visible(packed, placed, projection, scratch)
            light_vertices(packed, placed, scratch)
            draw_faces(packed, placed, projection, canvas, scratch, count)
        if layer_use == SAVE and index == n_fixed - 1:
            save(canvas, layer)
    copy_out(canvas, projection, images)


@inline
def _poses_are_valid(pose: NDArray[np.float64], link_pos: Floats, link_quat: Floats) -> bool:
    """Whether all is finite and no quaternion is zero. A part at such a pose would just vanish."""
    valid = True
    for i in range(16):
        valid &= math.isfinite(pose[i >> 2, i & 3])
    for link in range(len(link_pos)):
        size = 0.0
        for axis in range(4):
            size += abs(link_quat[link, axis])
            valid &= math.isfinite(link_pos[link, axis % 3])
        valid &= 0 < size < math.inf
    return valid


@inline
def _view_row(pose: NDArray[np.float64], axis: int, scale: float, centre: float) -> Row:
    x = scale * pose[0, axis] - centre * pose[0, 2]
    y = scale * pose[1, axis] - centre * pose[1, 2]
    z = scale * pose[2, axis] - centre * pose[2, 2]
    return x, y, z, -(x * pose[0, 3] + y * pose[1, 3] + z * pose[2, 3])


@inline
def _placement(pos: Floats, quat: Floats, link: int) -> Affine:
    w, x, y, z = (
        np.float64(quat[link, 0]),
        np.float64(quat[link, 1]),
        np.float64(quat[link, 2]),
        np.float64(quat[link, 3]),
    )
    s = 2 / (w * w + x * x + y * y + z * z)
    return (
        (1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w), np.float64(pos[link, 0])),
        (s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w), np.float64(pos[link, 1])),
        (s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y), np.float64(pos[link, 2])),
    )


@inline
def _compose(row: Row, inner: Affine) -> Row:
    a, b, c = inner
    return (
        row[0] * a[0] + row[1] * b[0] + row[2] * c[0],
        row[0] * a[1] + row[1] * b[1] + row[2] * c[1],
        row[0] * a[2] + row[1] * b[2] + row[2] * c[2],
        row[0] * a[3] + row[1] * b[3] + row[2] * c[3] + row[3],
    )


@inline
def _range(part: Record, row: Row) -> tuple[float, float]:
    """The least and the most that an affine function takes in a part's bounding box."""
    middle, reach = row[3], 0.0
    for axis in range(3):
        middle += row[axis] * part.centre[axis]
        reach += abs(row[axis]) * part.extent[axis]
    return middle - reach, middle + reach


@inline
def _in_view(part: Record, to_clip: Affine, projection: Projection) -> bool:
    x, y, w = to_clip
    nearest, farthest = _range(part, w)
    return bool(
        farthest >= projection.near
        and nearest <= projection.far
        and _overlaps(part, x, w, projection.width)
        and _overlaps(part, y, w, projection.height)
    )


@inline
def _overlaps(part: Record, row: Row, w: Row, size: int) -> bool:
    past_end = row[0] - size * w[0], row[1] - size * w[1], row[2] - size * w[2], row[3] - size * w[3]
    return bool(_range(part, row)[1] >= 0 and _range(part, past_end)[0] <= 0)


@inline
def _level(packed: PackedScene, part: Record, tolerance: float) -> Record:
    index = part.first_level + part.n_levels - 1
    while packed.levels[index].error > tolerance:
        index -= 1
    return packed.levels[index]
