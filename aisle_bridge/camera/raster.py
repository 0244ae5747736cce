"""Turns a part's projected triangles into pixels.

Edges are tested in homogeneous coordinates, so a triangle that passes the camera needs no cutting: three functions,
each linear in the pixel, are all positive inside it. Their sum is 1 / depth, and their shares of the sum are the
perspective-correct weights of the corners.
"""

import numpy as np

from aisle_bridge.camera.kernel import inline
from aisle_bridge.camera.lanes import WIDTH, Lanes, any_of, load, minimum, ramp, select, store
from aisle_bridge.camera.layout import CLIP, LIT, PIXEL, Canvas, Floats, Model, Optics
from aisle_bridge.camera.surface import Placed, Triple, corner_values, interpolate, pack, paint

type Box = tuple[int, int, int, int]
"""First column, first row, last column, last row."""

OVERLAP = 4e-6
"""Triangles grow by this share of their size, so that rounding leaves no hole between two."""
MARGIN = np.float32(1e-3)
WIDE = 4 * WIDTH


@inline
def draw_faces(model: Model, placed: Placed, optics: Optics, canvas: Canvas) -> None:
    part, level = placed.part, placed.level
    plain = part.n_mips == 0 and not part.blended
    left, top, right, bottom = optics.width, optics.height, -1, -1
    for i in range(_list_facing(model, placed, optics, canvas)):
        corners = _corners(model, level.face + canvas.facing[i])
        box = _bounds(canvas.projected, corners, optics)
        if box[0] > box[2] or box[1] > box[3]:
            continue
        left, top, right, bottom = min(left, box[0]), min(top, box[1]), max(right, box[2]), max(bottom, box[3])
        per_pixel = (box[2] - box[0] + 1) * (box[3] - box[1] + 1) > part.coarse_area
        # The constant gives the common case a copy of the loop with nothing else in it.
        if plain and not per_pixel:
            _fill(model, placed, optics, canvas, corners, box, True, False)
        else:
            _fill(model, placed, optics, canvas, corners, box, False, per_pixel)
    for y in range(top, bottom + 1):
        canvas.touched[y, 0], canvas.touched[y, 1] = min(canvas.touched[y, 0], left), max(canvas.touched[y, 1], right)


@inline
def _corners(model: Model, face: int) -> tuple[int, int, int]:
    return model.faces[face, 0], model.faces[face, 1], model.faces[face, 2]


@inline
def _list_facing(model: Model, placed: Placed, optics: Optics, canvas: Canvas) -> int:
    """Lists the faces that are not turned away, without a branch, and counts them."""
    count = 0
    for face in range(placed.level.n_faces):
        corners = _corners(model, placed.level.face + face)
        x, y = corner_values(canvas.projected, PIXEL, corners), corner_values(canvas.projected, PIXEL + 1, corners)
        canvas.facing[np.uint64(count)] = face
        count += not (x[1] - x[0]) * (y[2] - y[0]) >= (x[2] - x[0]) * (y[1] - y[0])
    return count


@inline
def _bounds(projected: Floats, corners: tuple[int, int, int], optics: Optics) -> Box:
    """The pixels round the piece of a triangle that is beyond the near plane."""
    x, y = corner_values(projected, PIXEL, corners), corner_values(projected, PIXEL + 1, corners)
    left, top, right, bottom = min(x), min(y), max(x), max(y)
    if np.isnan(x[0] + x[1] + x[2]):
        left, top, right, bottom = _cut_bounds(projected, corners, optics.near)
    width, height, zero, one = np.float32(optics.width), np.float32(optics.height), np.float32(0), np.float32(1)
    return (
        int(np.ceil(_clamp(left - MARGIN, zero, width))),
        int(np.ceil(_clamp(top - MARGIN, zero, height))),
        int(np.floor(_clamp(right + MARGIN, -one, width - one))),
        int(np.floor(_clamp(bottom + MARGIN, -one, height - one))),
    )


@inline
def _clamp(value: float, low: float, high: float) -> float:
    """NaN becomes `low`."""
    value = value if value > low else low
    return value if value < high else high


@inline
def _cut_bounds(projected: Floats, corners: tuple[int, int, int], near: float) -> tuple[float, float, float, float]:
    xs, ys = corner_values(projected, CLIP, corners), corner_values(projected, CLIP + 1, corners)
    ws = corner_values(projected, CLIP + 2, corners)
    left, top, right, bottom = np.inf, np.inf, -np.inf, -np.inf
    for a in range(3):
        for b in range(3):
            if ws[a] >= near and (a == b or ws[b] < near):
                t = 0.0 if a == b else (ws[a] - near) / (np.float64(ws[a]) - ws[b])
                w = ws[a] if a == b else near
                x, y = (xs[a] * (1 - t) + xs[b] * t) / w, (ys[a] * (1 - t) + ys[b] * t) / w
                left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
    return np.float32(left - 1), np.float32(top - 1), np.float32(right + 1), np.float32(bottom + 1)


@inline
def _edges(projected: Floats, corners: tuple[int, int, int], x: int, y: int) -> tuple[bool, Triple, Triple, Triple]:
    """Whether a triangle faces the camera; its three functions at pixel (x, y); their steps in x; and in y."""
    a, b = _from_pixel(projected, corners[0], x, y), _from_pixel(projected, corners[1], x, y)
    c = _from_pixel(projected, corners[2], x, y)
    p, q, r = _cross(b, c), _cross(c, a), _cross(a, b)
    volume = a[2] * p[2] + b[2] * q[2] + c[2] * r[2]
    scale = 1 / volume
    return (
        volume < 0,
        (np.float32(p[2] * scale), np.float32(q[2] * scale), np.float32(r[2] * scale)),
        (np.float32(p[0] * scale), np.float32(q[0] * scale), np.float32(r[0] * scale)),
        (np.float32(p[1] * scale), np.float32(q[1] * scale), np.float32(r[1] * scale)),
    )


@inline
def _from_pixel(projected: Floats, vertex: int, x: int, y: int) -> Triple:
    w = np.float64(projected[CLIP + 2, vertex])
    return projected[CLIP, vertex] - x * w, projected[CLIP + 1, vertex] - y * w, w


@inline
def _cross(a: Triple, b: Triple) -> Triple:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inline
def _span(at_start: Triple, steps: Triple, last: int) -> tuple[int, int]:
    """The columns of a row, from 0 to `last`, outside of which some edge function is negative."""
    low, high = 0.0, float(last)
    for edge in range(3):
        crossing = -at_start[edge] / steps[edge]
        if steps[edge] > 0:
            low = _clamp(crossing - 1, low, last + WIDTH)
        elif steps[edge] < 0:
            high = _clamp(crossing + 1, -1.0, high)
    return int(low) & -WIDTH, int(high)


@inline
def _fill(
    model: Model,
    placed: Placed,
    optics: Optics,
    canvas: Canvas,
    corners: tuple[int, int, int],
    box: Box,
    plain: bool,
    per_pixel: bool,
) -> None:
    left, top, last = box[0] & -WIDTH, box[1], box[2] - (box[0] & -WIDTH)
    facing, origin, dx, dy = _edges(canvas.projected, corners, left, top)
    if not facing or min(corner_values(canvas.projected, CLIP + 2, corners)) > optics.far:
        return
    reds, greens = corner_values(canvas.projected, LIT, corners), corner_values(canvas.projected, LIT + 1, corners)
    blues = corner_values(canvas.projected, LIT + 2, corners)
    nearest, stride, seg = 1 / optics.near, canvas.color.shape[1], placed.part.link + 1
    for row in range(box[3] - top + 1):
        y = np.float32(row)
        start = origin[0] + y * dy[0], origin[1] + y * dy[1], origin[2] + y * dy[2]
        column, end = _span(start, dx, last) if last >= WIDE else (0, last)
        while column <= end:
            x: Lanes = ramp() + column
            at = (top + row) * stride + left + column
            column += WIDTH
            e0, e1, e2 = start[0] + x * dx[0], start[1] + x * dx[1], start[2] + x * dx[2]
            nearness, before = e0 + e1 + e2, load(canvas.nearness, at)
            inside = minimum(minimum(e0, e1), e2) >= nearness * -OVERLAP
            wins = inside & (nearness > before) & (nearness <= nearest)
            if not plain and not any_of(wins):
                continue
            depth, under = 1 / nearness, load(canvas.color, at)
            weights = e0 * depth, e1 * depth, e2 * depth
            if plain:
                color = pack(interpolate(reds, weights), interpolate(greens, weights), interpolate(blues, weights))
            else:
                slopes = (dx[0] * depth, dx[1] * depth, dx[2] * depth), (dy[0] * depth, dy[1] * depth, dy[2] * depth)
                color = paint(model, placed, canvas.projected, corners, weights, slopes, inside, under, per_pixel)
            store(canvas.nearness, at, select(wins, nearness, before))
            store(canvas.color, at, select(wins, color, under))
            store(canvas.seg, at, select(wins, seg, load(canvas.seg, at)))
