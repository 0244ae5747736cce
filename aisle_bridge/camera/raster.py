"""Turns a part's visible faces into pixels.

Most faces of a robot are plain and a few pixels large. Those are set up WIDTH at a time, and filled by additions alone
with colours that are linear in the image. The others go to `fill_with_perspective`.
"""

from typing import Any

import numpy as np

from aisle_bridge.camera.canvas import put_pixels, tile_offsets, with_segment
from aisle_bridge.camera.faces import MARGIN, corner_pairs, pixel_range, signed_area
from aisle_bridge.camera.kernel import inline, subroutine
from aisle_bridge.camera.lanes import (
    WIDTH,
    Lanes,
    Lanes3,
    absolute,
    as_float,
    as_int,
    floor,
    high_bytes,
    load,
    maximum,
    minimum,
    round_to_int,
    select,
    store,
    to_float,
    to_int,
)
from aisle_bridge.camera.layout import TILE_HEIGHT, TILE_WIDTH, Canvas, PackedScene, PlacedPart, Projection, Scratch
from aisle_bridge.camera.perspective import fill_with_perspective

MAX_TILES = 160
MAX_SIDE = 100
MAX_SLIMNESS = 500
MAX_GROWTH = 2e-4
"""A small triangle's limits: in tiles, in pixels, as length over height, and as a share of its size. Within them, the
errors of a colour add up to under half a level, so it cannot wrap round."""

# Scratch.boxes has a row for each of these, in tiles. N_TILES is 0 unless the triangle is small.
LEFT, TOP, RIGHT, BOTTOM, N_TILES = range(5)
# Scratch.floats and Scratch.ints hold linear functions of the pixel: the floats are the three corners' weights and the
# inverse depth, and the ints are red with blue, and green with the id, in 256ths. Each function has a row for its value
# at the box's first pixel, and for its steps to the next pixel, row of pixels, tile and row of tiles.
START, ACROSS, DOWN, NEXT, WRAP, N_TERMS = range(6)


@subroutine
def draw_faces(
    packed: PackedScene, placed: PlacedPart, projection: Projection, canvas: Canvas, scratch: Scratch, count: int
) -> None:
    part, boxes = placed.part, scratch.boxes
    plain, seg = not (part.n_mips or part.blended or part.per_pixel), part.link + 1
    left, top, right, bottom = canvas.color.shape[1], len(canvas.color), -1, -1
    for first in range(0, count, WIDTH):
        _set_up(projection, scratch, first, seg)
        for i in range(min(WIDTH, count - first)):
            if plain and _get(boxes, N_TILES, i):
                box = _box(scratch, i)
                # The constant 0 makes the compiler emit a shorter loop for scenes of few links.
                if canvas.id_mask:
                    _fill_small(canvas, scratch, i, canvas.id_mask, seg)
                else:
                    _fill_small(canvas, scratch, i, 0, 0)
            else:
                box = fill_with_perspective(packed, placed, projection, canvas, scratch, first + i)
            left, top, right, bottom = min(left, box[0]), min(top, box[1]), max(right, box[2]), max(bottom, box[3])
    for y in range(top, bottom + 1):
        canvas.touched[y, 0], canvas.touched[y, 1] = min(canvas.touched[y, 0], left), max(canvas.touched[y, 1], right)


@inline
def _set_up(projection: Projection, scratch: Scratch, first: int, seg: int) -> None:
    xs, ys = corner_pairs(scratch.pixels, scratch.visible, first)
    left, right = _tile_range(xs, projection.width, TILE_WIDTH)
    top, bottom = _tile_range(ys, projection.height, TILE_HEIGHT)
    x1, y1, x2, y2 = xs[1] - xs[0], ys[1] - ys[0], xs[2] - xs[0], ys[2] - ys[0]
    area, n_tiles = signed_area(xs, ys), (right - left + 1) * (bottom - top + 1)
    side = maximum(absolute(x1) + absolute(y1), absolute(x2) + absolute(y2))
    small = (area * -MAX_SLIMNESS > side * (side + TILE_WIDTH)) & (side <= MAX_SIDE) & (n_tiles <= MAX_TILES)
    for row, value in enumerate((left, top, right, bottom, select(small, n_tiles, 0.0))):
        store(scratch.boxes, row * WIDTH, to_int(value))

    scale, x, y = 1 / area, left * TILE_WIDTH - xs[0], top * TILE_HEIGHT - ys[0]
    ux, uy, vx, vy = y2 * scale, (xs[0] - xs[2]) * scale, (ys[0] - ys[1]) * scale, x1 * scale
    u, v = (x * ux + y * uy, ux, uy), (x * vx + y * vy, vx, vy)
    back = (left - right) * TILE_WIDTH
    _store_function(scratch.floats, 0, _grown(u), back)
    _store_function(scratch.floats, 1, _grown(v), back)
    _store_function(scratch.floats, 2, _grown((1 - u[0] - v[0], 0 - ux - vx, 0 - uy - vy)), back)
    inv_depth, color = corner_pairs(scratch.values, scratch.visible, first)
    inv_depth = as_float(inv_depth[0]), as_float(inv_depth[1]), as_float(inv_depth[2])
    _store_function(scratch.floats, 3, _through(inv_depth, u, v), back)
    r, g, b = (
        _channel(color, 0xFF, 256.0, u, v),
        _channel(color, 0xFF00, 1.0, u, v),
        _channel(color, 0xFF0000, 1 / 256, u, v),
    )
    red_blue = r[0] + (b[0] << 16) + 0x800080, r[1] + (b[1] << 16), r[2] + (b[2] << 16)
    _store_function(scratch.ints, 0, red_blue, to_int(back))
    _store_function(scratch.ints, 1, (g[0] + ((seg << 24) + 0x80), g[1], g[2]), to_int(back))


@inline
def _tile_range(values: Lanes3, size: int, tile: int) -> tuple[Lanes, Lanes]:
    first, last = pixel_range(values, size)
    return floor(first * (1 / tile)), floor(last * (1 / tile))


@inline
def _grown(weight: Lanes3) -> Lanes3:
    return weight[0] + minimum(MARGIN * (absolute(weight[1]) + absolute(weight[2])), MAX_GROWTH), weight[1], weight[2]


@inline
def _through(values: Lanes3, u: Lanes3, v: Lanes3) -> Lanes3:
    """The function with these values at the corners, given those of the second and third corner's weights."""
    a, b = values[1] - values[0], values[2] - values[0]
    return values[0] + a * u[0] + b * v[0], a * u[1] + b * v[1], a * u[2] + b * v[2]


@inline
def _channel(color: Lanes3, mask: int, scale: float, u: Lanes3, v: Lanes3) -> Lanes3:
    values = to_float(color[0] & mask) * scale, to_float(color[1] & mask) * scale, to_float(color[2] & mask) * scale
    start, across, down = _through(values, u, v)
    return round_to_int(start), round_to_int(across), round_to_int(down)


@inline
def _store_function(table: Any, index: int, function: Lanes3, back: Lanes) -> None:
    start, across, down = function
    at = index * N_TERMS * WIDTH
    store(table, at + START * WIDTH, start)
    store(table, at + ACROSS * WIDTH, across)
    store(table, at + DOWN * WIDTH, down)
    store(table, at + NEXT * WIDTH, across * TILE_WIDTH)
    store(table, at + WRAP * WIDTH, across * back + down * TILE_HEIGHT)


@inline
def _fill_small(canvas: Canvas, scratch: Scratch, i: int, id_mask: int, seg: int) -> None:
    floats, ints, (left, top, right, _) = scratch.floats, scratch.ints, _box(scratch, i)
    x, y = tile_offsets()
    red_blue, green_id = _first(ints, 0, i, x, y), _first(ints, 1, i, x, y)
    x, y = to_float(x), to_float(y)
    u, v, w = _first(floats, 0, i, x, y), _first(floats, 1, i, x, y), _first(floats, 2, i, x, y)
    inv_depth = _first(floats, 3, i, x, y)
    tile, column, skip = top * canvas.color.shape[1] + left, left, canvas.color.shape[1] - (right - left + 1)
    # One loop, not two, since the end of each costs a mispredicted branch.
    for _ in range(_get(scratch.boxes, N_TILES, i)):
        kept = with_segment(inv_depth, id_mask, seg)
        # Negative where any weight is, or where something is as near.
        loses = as_int(u) | as_int(v) | as_int(w) | ((load(canvas.inv_depth, tile * WIDTH) - kept) ^ -1)
        put_pixels(canvas, tile * WIDTH, loses >= 0, kept, high_bytes(red_blue, green_id))
        wraps = np.int64(column == right)
        tile, column = tile + 1 + (skip & -wraps), column + 1 - ((right - left + 1) & -wraps)
        step = NEXT + wraps
        u, v = u + _get(floats, step, i), v + _get(floats, N_TERMS + step, i)
        w, inv_depth = w + _get(floats, 2 * N_TERMS + step, i), inv_depth + _get(floats, 3 * N_TERMS + step, i)
        red_blue, green_id = red_blue + _get(ints, step, i), green_id + _get(ints, N_TERMS + step, i)


@inline
def _first(table: Any, index: int, i: int, x: Lanes, y: Lanes) -> Lanes:
    """A function's values in the first tile."""
    row = index * N_TERMS
    return _get(table, row + START, i) + x * _get(table, row + ACROSS, i) + y * _get(table, row + DOWN, i)


@inline
def _box(scratch: Scratch, i: int) -> tuple[np.int64, ...]:
    left, top = np.int64(_get(scratch.boxes, LEFT, i)), np.int64(_get(scratch.boxes, TOP, i))
    return left, top, np.int64(_get(scratch.boxes, RIGHT, i)), np.int64(_get(scratch.boxes, BOTTOM, i))


@inline
def _get(table: Any, row: int, lane: int) -> Any:
    return table[np.uint64(row * WIDTH + lane)]
