"""Fills a triangle of any size and material, with perspective.

Edges are tested in homogeneous coordinates, so a triangle that passes the camera needs no cutting: three functions,
each linear in the pixel, are all positive inside it. Their sum is 1 / depth, and their shares of the sum are the
perspective-correct weights of the corners.
"""

import numpy as np

from aisle_bridge.camera.canvas import put_pixels, tile_offsets, with_segment
from aisle_bridge.camera.faces import MARGIN
from aisle_bridge.camera.kernel import inline, subroutine
from aisle_bridge.camera.lanes import WIDTH, any_of, as_int, load, minimum, splat, to_float
from aisle_bridge.camera.layout import (
    POSITION,
    TILE_HEIGHT,
    TILE_WIDTH,
    UV,
    Canvas,
    Corners,
    PackedScene,
    PlacedPart,
    Projection,
    Scratch,
    Triple,
)
from aisle_bridge.camera.lighting import shader_of
from aisle_bridge.camera.surface import apply, corner_values, interpolate, paint, vertex_indices
from aisle_bridge.camera.texture import choose_mip
from aisle_bridge.camera.vectors import cross

type TileBox = tuple[int, int, int, int]
"""First column, first row, last column, last row."""
type Triangle = tuple[Triple, Triple, Triple]
"""Each corner's (x w, y w, w)."""
type Edges = tuple[Triple, Triple, Triple]
"""The three functions at a box's first pixel; their steps in x; their steps in y."""

OVERLAP = 4e-6
"""Triangles grow by this share of their size, so that rounding leaves no hole between two."""
COARSE_AREA = 600
"""A glossy triangle of more pixels is lit at each of them, not at its corners."""


@subroutine
def fill_with_perspective(
    packed: PackedScene, placed: PlacedPart, projection: Projection, canvas: Canvas, scratch: Scratch, face: int
) -> TileBox:
    """Draws a visible face, and returns the tiles that it may have touched."""
    corners = scratch.visible[0, face], scratch.visible[1, face], scratch.visible[2, face]
    triangle = _clip(packed, placed, corners[0]), _clip(packed, placed, corners[1]), _clip(packed, placed, corners[2])
    left, top, right, bottom = _bounds(triangle, projection)
    box = left // TILE_WIDTH, top // TILE_HEIGHT, right // TILE_WIDTH, bottom // TILE_HEIGHT
    volume, edges = _edges(triangle, box[0] * TILE_WIDTH, box[1] * TILE_HEIGHT)
    a, b, c = triangle[0][2], triangle[1][2], triangle[2][2]
    if left > right or top > bottom or not volume < 0 or min(a, b, c) > projection.far:
        return projection.width, projection.height, -1, -1
    large = -volume > 2 * COARSE_AREA * max(a * b * c, 0.0)
    per_pixel = placed.part.per_pixel or (large and not placed.part.matte)
    colors = scratch.values[corners[0], 1], scratch.values[corners[1], 1], scratch.values[corners[2], 1]
    # A constant `flat` makes the compiler emit a separate, shorter loop for this common case.
    if colors[0] == colors[1] == colors[2] and not (per_pixel or placed.part.n_mips or placed.part.blended):
        _fill(packed, placed, projection, canvas, scratch, corners, edges, box, True, False)
    else:
        _fill(packed, placed, projection, canvas, scratch, corners, edges, box, False, per_pixel)
    return box


@inline
def _clip(packed: PackedScene, placed: PlacedPart, vertex: int) -> Triple:
    at = placed.level.vertex + vertex
    position = packed.vertices[POSITION, at], packed.vertices[POSITION + 1, at], packed.vertices[POSITION + 2, at]
    corner: Triple = apply(placed.to_clip, position, 1.0)
    return corner


@inline
def _bounds(triangle: Triangle, projection: Projection) -> TileBox:
    """The bounding box, in pixels, of the piece of a triangle that is beyond the near plane."""
    left, top, right, bottom = np.inf, np.inf, -np.inf, -np.inf
    for i in range(3):
        a = triangle[i]
        for j in range(3):
            b = triangle[j]
            if a[2] >= projection.near and (i == j or b[2] < projection.near):
                t, w = (0.0, a[2]) if i == j else ((a[2] - projection.near) / (a[2] - b[2]), projection.near)
                x, y = (a[0] + t * (b[0] - a[0])) / w, (a[1] + t * (b[1] - a[1])) / w
                left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
    return (
        int(np.ceil(_clamp(left - MARGIN, 0.0, projection.width))),
        int(np.ceil(_clamp(top - MARGIN, 0.0, projection.height))),
        int(np.floor(_clamp(right + MARGIN, -1.0, projection.width - 1))),
        int(np.floor(_clamp(bottom + MARGIN, -1.0, projection.height - 1))),
    )


@inline
def _clamp(value: float, low: float, high: float) -> float:
    """NaN becomes `low`."""
    value = value if value > low else low
    return value if value < high else high


@inline
def _edges(triangle: Triangle, x: int, y: int) -> tuple[float, Edges]:
    """Twice the signed area in pixels times the corners' depths, and the functions from pixel (x, y) on."""
    a, b, c = _from_pixel(triangle[0], x, y), _from_pixel(triangle[1], x, y), _from_pixel(triangle[2], x, y)
    p, q, r = cross(b, c), cross(c, a), cross(a, b)
    volume = a[2] * p[2] + b[2] * q[2] + c[2] * r[2]
    scale = 1 / volume
    return volume, (
        (p[2] * scale, q[2] * scale, r[2] * scale),
        (p[0] * scale, q[0] * scale, r[0] * scale),
        (p[1] * scale, q[1] * scale, r[1] * scale),
    )


@inline
def _from_pixel(corner: Triple, x: int, y: int) -> Triple:
    return corner[0] - x * corner[2], corner[1] - y * corner[2], corner[2]


@inline
def _span(at_start: Triple, dx: Triple, dy: Triple, last: int) -> tuple[int, int]:
    """The tiles of a row, from 0 to `last`, outside of which some function is negative."""
    low, high = 0.0, float(last)
    for edge in range(3):
        crossing = (at_start[edge] + max(dy[edge], 0.0)) * (-1 / TILE_WIDTH / dx[edge])
        low = _clamp(crossing if dx[edge] > 0 else low, low, last + 1.0)
        high = _clamp(crossing + 0.1 if dx[edge] < 0 else high, -1.0, high)
    return int(low), int(np.floor(high))


@inline
def _over_depth(values: Triple, edges: Edges) -> Triple:
    """What has these values at the corners, divided by the depth: at the box's first pixel, and its two steps."""
    return interpolate(values, edges[0]), interpolate(values, edges[1]), interpolate(values, edges[2])


@inline
def _at(function: Triple, x: float, y: float) -> Triple:
    return function[0] + x * function[1] + y * function[2], function[1], function[2]


@inline
def _fill(
    packed: PackedScene,
    placed: PlacedPart,
    projection: Projection,
    canvas: Canvas,
    scratch: Scratch,
    corners: Corners,
    edges: Edges,
    box: TileBox,
    flat: bool,
    per_pixel: bool,
) -> None:
    (origin, dx, dy), (left, top, right, bottom) = edges, box
    shader, flat_color = shader_of(packed, placed, scratch.lights), scratch.values[corners[0], 1]
    nearest, seg = 1 / projection.near, placed.part.link + 1
    vertices = vertex_indices(placed, corners)
    us, vs = corner_values(packed.vertices, UV, vertices), corner_values(packed.vertices, UV + 1, vertices)
    us, vs, ones = _over_depth(us, edges), _over_depth(vs, edges), _over_depth((1.0, 1.0, 1.0), edges)
    across, down = tile_offsets()
    across, down = to_float(across), to_float(down)
    for row in range(bottom - top + 1):
        y = row * TILE_HEIGHT
        start = origin[0] + y * dy[0], origin[1] + y * dy[1], origin[2] + y * dy[2]
        first, last = _span(start, dx, dy, right - left)
        starts = start[0] + down * dy[0], start[1] + down * dy[1], start[2] + down * dy[2]
        # On a sliver the functions are steep, and their sum in single precision is too rough for a depth.
        start_sum = (ones[0] + y * ones[2]) + down * ones[2]
        for column in range(first, last + 1):
            x, at = across + column * TILE_WIDTH, ((top + row) * canvas.color.shape[1] + left + column) * WIDTH
            e0, e1, e2 = starts[0] + x * dx[0], starts[1] + x * dx[1], starts[2] + x * dx[2]
            total, inv_depth = e0 + e1 + e2, start_sum + x * ones[1]
            # The sign of each of these is set where its test fails.
            outside = as_int(minimum(minimum(e0, e1), e2) + inv_depth * OVERLAP)
            kept = with_segment(inv_depth, canvas.id_mask, seg)
            wins = (outside | as_int(nearest - inv_depth) | ((load(canvas.inv_depth, at) - kept) ^ -1)) >= 0
            if flat:
                put_pixels(canvas, at, wins, kept, splat(flat_color | (seg << 24)))
            elif any_of(wins):
                depth, under = 1 / total, load(canvas.color, at)
                weights = e0 * depth, e1 * depth, e2 * depth
                mip = 0
                if placed.part.n_mips:
                    middle = column * TILE_WIDTH + (TILE_WIDTH - 1) / 2, y + (TILE_HEIGHT - 1) / 2
                    mip = choose_mip(packed, placed.part, _at(us, *middle), _at(vs, *middle), _at(ones, *middle))
                color = paint(packed, placed, shader, scratch.lit, corners, weights, mip, under, per_pixel)
                put_pixels(canvas, at, wins, kept, (color & 0xFFFFFF) | (seg << 24))
