"""The colour of a part, at its vertices and at the pixels of its triangles."""

import numpy as np

from aisle_bridge.camera.kernel import inline, subroutine
from aisle_bridge.camera.lanes import (
    WIDTH,
    Lanes,
    Lanes3,
    as_int,
    load,
    minimum,
    splat,
    sqrt,
    store,
    store_pairs,
    to_float,
    to_int,
)
from aisle_bridge.camera.layout import (
    COLOR,
    GLOW,
    LIT,
    NORMAL,
    OPACITY,
    POSITION,
    UV,
    Affine,
    Corners,
    Floats,
    PackedScene,
    PlacedPart,
    Scratch,
    Triple,
)
from aisle_bridge.camera.lighting import Shader, normalised, shade, shader_of, srgb_to_linear
from aisle_bridge.camera.texture import mix, sample

ROUNDER = 2.0**23
"""Added to a float, it leaves the nearest integer in the low bits."""


@subroutine
def light_vertices(packed: PackedScene, placed: PlacedPart, scratch: Scratch) -> None:
    """Gives the vertices of the visible faces their inverse depth and their colour."""
    shader, first, textured = shader_of(packed, placed, scratch.lights), placed.level.vertex, placed.part.n_mips > 0
    for i in range(0, placed.level.n_vertices, WIDTH):
        if not scratch.needed[np.uint64(i // WIDTH)]:
            continue
        at = first + i
        position, normal = load_rows(packed.vertices, POSITION, at), load_rows(packed.vertices, NORMAL, at)
        r, g, b = shade(shader, _color(placed, load_rows(packed.vertices, COLOR, at)), normal, position)
        if textured:
            # Light is affine in the texel and sRGB is nearly a square root, so two samples give every texel's colour.
            black = shade(shader, (splat(0.0), splat(0.0), splat(0.0)), normal, position)
            glow = minimum(black[0], minimum(black[1], black[2]))
            glow = glow * glow
            store(scratch.lit, GLOW * scratch.lit.shape[1] + i, glow)
            _store_rows(scratch.lit, LIT, i, (r * r - glow, g * g - glow, b * b - glow))
        else:
            r, g, b = minimum(r, 255), minimum(g, 255), minimum(b, 255)
            _store_rows(scratch.lit, LIT, i, (r, g, b))
            store_pairs(scratch.values, 2 * i, as_int(1 / apply(placed.to_clip, position, 1.0)[2]), pack(r, g, b))


@inline
def vertex_indices(placed: PlacedPart, corners: Corners) -> Corners:
    """From a level's own count of vertices to the packed scene's."""
    first = placed.level.vertex
    return first + corners[0], first + corners[1], first + corners[2]


@inline
def corner_values(rows: Floats, row: int, corners: Corners) -> Triple:
    return rows[row, np.uint64(corners[0])], rows[row, np.uint64(corners[1])], rows[row, np.uint64(corners[2])]


@inline
def interpolate(values: Triple, weights: Lanes3) -> Lanes:
    return weights[0] * values[0] + weights[1] * values[1] + weights[2] * values[2]


@inline
def pack(r: Lanes, g: Lanes, b: Lanes) -> Lanes:
    """Channels in 0..255 as one integer."""
    return (as_int(r + ROUNDER) & 255) | (as_int(g + ROUNDER) << 8) | (as_int(b + ROUNDER) << 16)


@inline
def paint(
    packed: PackedScene,
    placed: PlacedPart,
    shader: Shader,
    lit: Floats,
    corners: Corners,
    weights: Lanes3,
    mip: int,
    under: Lanes,
    per_pixel: bool,
) -> Lanes:
    """Packed colours of a triangle's pixels, over `under`."""
    part, vertices = placed.part, vertex_indices(placed, corners)
    texel = splat(-1)
    if part.n_mips:
        us, vs = corner_values(packed.vertices, UV, vertices), corner_values(packed.vertices, UV + 1, vertices)
        texel = sample(packed.texels, packed.mips[mip], interpolate(us, weights), interpolate(vs, weights))
    tr, tg, tb = _channel(texel, 0), _channel(texel, 1), _channel(texel, 2)

    if per_pixel:
        r, g, b = _color(placed, _blend_rows(packed.vertices, COLOR, vertices, weights))
        normal = _blend_rows(packed.vertices, NORMAL, vertices, weights)
        position = _blend_rows(packed.vertices, POSITION, vertices, weights)
        r, g, b = shade(
            shader,
            (r * srgb_to_linear(tr), g * srgb_to_linear(tg), b * srgb_to_linear(tb)),
            normalised(normal),
            position,
        )
    else:
        r, g, b = _blend_rows(lit, LIT, corners, weights)
        if part.n_mips:
            glow = interpolate(corner_values(lit, GLOW, corners), weights)
            r, g, b = sqrt(glow + r * tr * tr), sqrt(glow + g * tg * tg), sqrt(glow + b * tb * tb)
    color = pack(minimum(r, 255), minimum(g, 255), minimum(b, 255))
    if part.blended:
        opacity = interpolate(corner_values(packed.vertices, OPACITY, vertices), weights) * _channel(texel, 3)
        color = mix(under, color, to_int(256 * opacity + 0.5))
    return color


@inline
def _color(placed: PlacedPart, own: Lanes3) -> Lanes3:
    part = placed.part
    return (splat(part.paint[0]), splat(part.paint[1]), splat(part.paint[2])) if part.repainted else own


@inline
def _channel(packed: Lanes, index: int) -> Lanes:
    return to_float((packed >> (8 * index)) & 255) * (1 / 255)


@inline
def apply(matrix: Affine, vector: Lanes3, w: float) -> Lanes3:
    (a, b, c), (x, y, z) = matrix, vector
    return (
        a[3] * w + x * a[0] + y * a[1] + z * a[2],
        b[3] * w + x * b[0] + y * b[1] + z * b[2],
        c[3] * w + x * c[0] + y * c[1] + z * c[2],
    )


@inline
def load_rows(rows: Floats, first: int, column: int) -> Lanes3:
    n = rows.shape[1]
    return load(rows, first * n + column), load(rows, (first + 1) * n + column), load(rows, (first + 2) * n + column)


@inline
def _store_rows(rows: Floats, first: int, column: int, values: Lanes3) -> None:
    for i in range(3):
        store(rows, (first + i) * rows.shape[1] + column, values[i])


@inline
def _blend_rows(rows: Floats, first: int, corners: Corners, weights: Lanes3) -> Lanes3:
    return (
        interpolate(corner_values(rows, first, corners), weights),
        interpolate(corner_values(rows, first + 1, corners), weights),
        interpolate(corner_values(rows, first + 2, corners), weights),
    )
