"""Draws a frame: places each part, skips it if it is out of view, and picks its level of detail."""

import math

import numpy as np
from numpy.typing import NDArray

from aisle_bridge.camera.canvas import Images, export, restore, save, wipe
from aisle_bridge.camera.faces import list_shown, project
from aisle_bridge.camera.kernel import inline, kernel
from aisle_bridge.camera.layout import Affine, Canvas, Floats, Model, Optics, Placed, Record, Row, Scratch
from aisle_bridge.camera.lighting import carry_lights, to_local
from aisle_bridge.camera.raster import draw_faces
from aisle_bridge.camera.surface import light_vertices

MAX_ERROR_PIXELS = 0.2
"""How far a simplified surface may be from the real one, as the camera sees it."""

IGNORE, SAVE, RESTORE = range(3)
"""What a frame does with the layer: a canvas that holds the fixed parts alone."""


@kernel
def draw_frame(
    model: Model,
    optics: Optics,
    canvas: Canvas,
    scratch: Scratch,
    layer: Canvas,
    layer_use: int,
    parts: NDArray[np.int64],
    n_fixed: int,
    pose: NDArray[np.float64],
    link_pos: Floats,
    link_quat: Floats,
    images: Images,
) -> bool:
    """Draws `parts`, fixed ones first, unless a pose is unsound.

    It is all one call, since a thread can wait long to get the GIL back.
    """
    if not _are_sound(pose, link_pos, link_quat):
        return False
    if layer_use == RESTORE:
        restore(canvas, layer)
    else:
        wipe(canvas, optics, model.background)
    eye = pose[0, 3], pose[1, 3], pose[2, 3]
    # The rows of the map from the world to (x w, y w, w).
    w_row = _view_row(pose, 2, -1.0, 0.0)
    x_row, y_row = _view_row(pose, 0, optics.focal, optics.cx), _view_row(pose, 1, -optics.focal, optics.cy)
    for index in range(n_fixed if layer_use == RESTORE else 0, len(parts)):
        part = model.parts[parts[index]]
        to_world = _placement(link_pos, link_quat, part.link)
        to_clip = _compose(x_row, to_world), _compose(y_row, to_world), _compose(w_row, to_world)
        if _in_view(part, to_clip, optics):
            distance = max(_range(part, to_clip[2])[0], optics.near)
            level = _level(model, part, MAX_ERROR_PIXELS * distance / optics.focal)
            placed = Placed(part, level, to_clip, to_local(to_world, eye), to_world[2][:3])
            carry_lights(model.lights, to_world, scratch.lights)
            project(model, placed, optics, scratch)
            count = list_shown(model, placed, optics, scratch)
            light_vertices(model, placed, scratch)
            draw_faces(model, placed, optics, canvas, scratch, count)
        if layer_use == SAVE and index == n_fixed - 1:
            save(canvas, layer)
    export(canvas, optics, images)
    return True


@inline
def _are_sound(pose: NDArray[np.float64], link_pos: Floats, link_quat: Floats) -> bool:
    """Whether all is finite and no quaternion is zero. A part at such a pose would just vanish."""
    sound = True
    for i in range(16):
        sound &= math.isfinite(pose[i >> 2, i & 3])
    for link in range(len(link_pos)):
        size = 0.0
        for axis in range(4):
            size += abs(link_quat[link, axis])
            sound &= math.isfinite(link_pos[link, axis % 3])
        sound &= 0 < size < math.inf
    return sound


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
def _in_view(part: Record, to_clip: Affine, optics: Optics) -> bool:
    x, y, w = to_clip
    nearest, farthest = _range(part, w)
    return bool(
        farthest >= optics.near
        and nearest <= optics.far
        and _overlaps(part, x, w, optics.width)
        and _overlaps(part, y, w, optics.height)
    )


@inline
def _overlaps(part: Record, row: Row, w: Row, size: int) -> bool:
    past_end = row[0] - size * w[0], row[1] - size * w[1], row[2] - size * w[2], row[3] - size * w[3]
    return bool(_range(part, row)[1] >= 0 and _range(part, past_end)[0] <= 0)


@inline
def _level(model: Model, part: Record, tolerance: float) -> Record:
    index = part.first_level + part.n_levels - 1
    while model.levels[index].error > tolerance:
        index -= 1
    return model.levels[index]
