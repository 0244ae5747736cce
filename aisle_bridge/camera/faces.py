"""Finds the faces of a part that may cover a pixel: on a detailed mesh, under a third of them."""

import numpy as np

from aisle_bridge.camera.kernel import inline, subroutine
from aisle_bridge.camera.lanes import (
    WIDTH,
    Lanes,
    Lanes3,
    bits,
    floor,
    gather_pairs,
    maximum,
    minimum,
    select,
    store_pairs,
)
from aisle_bridge.camera.layout import N_LIT, POSITION, Floats, Ints, PackedScene, PlacedPart, Projection, Scratch
from aisle_bridge.camera.surface import apply, load_rows

MARGIN = 1e-3
"""Pixels. Triangles grow by about this much, so that rounding leaves no hole between two."""
MIN_AREA = 1e-6


def new_scratch(packed: PackedScene) -> Scratch:
    n_vertices, n_faces = (packed.levels[count].max(initial=0) + WIDTH for count in ("n_vertices", "n_faces"))
    return Scratch(
        pixels=np.zeros((n_vertices, 2), np.float32),
        values=np.zeros((n_vertices, 2), np.int32),
        lit=np.zeros((N_LIT, n_vertices), np.float32),
        needed=np.zeros(n_vertices // WIDTH, np.bool_),
        visible=np.zeros((3, n_faces), np.int32),
        lights=packed.lights.copy(),
        boxes=np.zeros(5 * WIDTH, np.int32),
        floats=np.zeros(20 * WIDTH, np.float32),
        ints=np.zeros(10 * WIDTH, np.int32),
    )


@subroutine
def project(packed: PackedScene, placed: PlacedPart, projection: Projection, scratch: Scratch) -> None:
    first = placed.level.vertex
    for i in range(0, placed.level.n_vertices, WIDTH):
        x, y, w = apply(placed.to_clip, load_rows(packed.vertices, POSITION, first + i), 1.0)
        scale = select(w >= projection.near, 1 / w, np.nan)
        store_pairs(scratch.pixels, 2 * i, x * scale, y * scale)
        scratch.needed[np.uint64(i // WIDTH)] = False


@subroutine
def list_visible(packed: PackedScene, placed: PlacedPart, projection: Projection, scratch: Scratch) -> int:
    """Fills the scratch's `visible` and `needed`, and counts the faces. It has no branch for the CPU to mispredict."""
    first, n_faces, count = placed.level.face, placed.level.n_faces, 0
    for i in range(0, n_faces, WIDTH):
        # The last lanes may hold faces of the next level. Their vertices are stale, but lie within the scratch.
        xs, ys = corner_pairs(scratch.pixels, packed.faces, first + i)
        area = signed_area(xs, ys)
        (left, right), (top, bottom) = pixel_range(xs, projection.width), pixel_range(ys, projection.height)
        covers = (area < -MIN_AREA) & (left <= right) & (top <= bottom)
        # A face that passes the near plane has a NaN area, and a corner that is a number.
        shows = bits(covers) | (~bits(area >= area) & bits(minimum(minimum(xs[0], xs[1]), xs[2]) < np.inf))
        shows &= (1 << min(n_faces - i, WIDTH)) - 1
        for face in range(WIDTH):
            scratch.visible[0, np.uint64(count)] = i + face
            count += shows >> face & 1
    for i in range(count):
        face = first + scratch.visible[0, i]
        for corner in range(3):
            vertex = scratch.visible[corner, i] = packed.faces[corner, np.uint64(face)]
            scratch.needed[np.uint64(vertex) // np.uint64(WIDTH)] = True
    scratch.visible[0, count] = 0  # Whole lanes are read later, so the entry after the last must be a vertex too.
    return count


@inline
def corner_pairs(pairs: Floats | Ints, faces: Ints, first: int) -> tuple[Lanes3, Lanes3]:
    """The two values that a vertex has in `pairs`, for each corner of WIDTH faces."""
    corners = load_rows(faces, 0, first)
    a, b, c = gather_pairs(pairs, corners[0], 2), gather_pairs(pairs, corners[1], 2), gather_pairs(pairs, corners[2], 2)
    return (a[0], b[0], c[0]), (a[1], b[1], c[1])


@inline
def signed_area(xs: Lanes3, ys: Lanes3) -> Lanes:
    """Twice the area: negative for a triangle that faces the camera, NaN for one that passes the near plane."""
    return (xs[1] - xs[0]) * (ys[2] - ys[0]) - (xs[2] - xs[0]) * (ys[1] - ys[0])


@inline
def pixel_range(values: Lanes3, size: int) -> tuple[Lanes, Lanes]:
    """The first and the last pixel centre between the corners, along one axis of the image."""
    low, high = minimum(minimum(values[0], values[1]), values[2]), maximum(maximum(values[0], values[1]), values[2])
    return maximum(0 - floor(MARGIN - low), 0), minimum(floor(high + MARGIN), size - 1)
