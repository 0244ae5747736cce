"""The memory layout of the arrays that the renderer's kernels share."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float32]
type Ints = NDArray[np.int32]
type Records = NDArray[np.void]
type Record = Any

PART = np.dtype(
    [
        ("link", "i8"),
        ("centre", "f8", 3),  # of the bounding box, in the link's frame
        ("extent", "f8", 3),  # half its size
        ("first_level", "i8"),
        ("n_levels", "i8"),
        ("first_mip", "i8"),
        ("n_mips", "i8"),  # 0 without a texture
        ("roughness", "f4"),
        ("metallic", "f4"),
        ("emissive", "f4", 3),
        ("paint", "f4", 3),  # linear
        ("repainted", "?"),  # has the colour `paint`, and not those of its vertices
        ("matte", "?"),  # looks the same from every side
        ("per_pixel", "?"),  # is lit at each pixel, never at its corners
        ("blended", "?"),
        ("fixed", "?"),
    ],
    align=True,
)
"""The triangles of one link that share a material."""

LEVEL = np.dtype([("error", "f8"), ("vertex", "i8"), ("n_vertices", "i8"), ("face", "i8"), ("n_faces", "i8")])
"""A part at one level of detail, finest first. Its faces count vertices from its own first."""

MIP = np.dtype([("start", "i8"), ("width", "i8"), ("height", "i8")])
"""A texture at one size. Its sides are powers of two, and it is stored with its first column and row repeated last."""

LIGHT = np.dtype(
    [("radiance", "f4", 3), ("back", "f4", 3), ("position", "f4", 3), ("cos_cutoff", "f4"), ("kind", "i8")],
    align=True,
)
"""A light. `back` is the unit vector opposite to the direction in which it shines."""
DIRECTIONAL, POINT, SPOT = range(3)

# Rows of PackedScene.vertices. COLOR is linear.
POSITION, NORMAL, COLOR, OPACITY, UV, N_ATTRIBUTES = 0, 3, 6, 9, 10, 12
# Rows of Scratch.lit: a colour in 0..255. A textured part stores two squared colours instead: what a white texel
# adds, and the glow that a black one keeps.
LIT, GLOW, N_LIT = 0, 3, 4

TILE_WIDTH, TILE_HEIGHT = 4, 2
"""The pixels that are drawn at once, one a lane."""


class PackedScene(NamedTuple):
    """A scene's geometry, packed into the arrays that the kernels read."""

    parts: Records
    levels: Records
    vertices: Floats
    faces: Ints
    """A row for each corner."""
    mips: Records
    texels: Ints
    lights: Records
    ambient: tuple[float, float, float]
    background: int


class Canvas(NamedTuple):
    """Pixels, by [row of tiles, tile, lane].

    A pixel's segment id takes no room of its own. Its low byte is the top byte of the colour, and in a scene of over
    255 links its other bits replace the last bits of the inverse depth.
    """

    inv_depth: Ints
    """The bits of the float 1 / depth, which sort as the float does."""
    color: Ints
    """Red in the lowest byte."""
    touched: Ints
    """For each row of tiles, the first and the last that may have been drawn on."""
    id_mask: int
    """The bits of the inverse depth that belong to the segment id."""


class Scratch(NamedTuple):
    """Working memory for the part that is being drawn."""

    pixels: Floats
    """For each vertex, x and y. NaN before the near plane."""
    values: Ints
    """For each vertex, its inverse depth and its colour as the canvas holds them."""
    lit: Floats
    needed: NDArray[np.bool_]
    """For each WIDTH vertices, whether a visible face has one of them."""
    visible: Ints
    """The faces that may cover a pixel, a row for each corner."""
    lights: Records
    """The lights, in the part's frame."""
    boxes: Ints
    floats: Floats
    ints: Ints
    """These three hold WIDTH triangles that are set up to be filled. raster.py names their rows."""


class Projection(NamedTuple):
    """A `Lens` as a tuple, which numba can read."""

    width: int
    height: int
    focal: float
    cx: float
    cy: float
    near: float
    far: float


type Row = tuple[float, float, float, float]
type Affine = tuple[Row, Row, Row]
type Triple = tuple[float, float, float]
type Corners = tuple[int, int, int]


class PlacedPart(NamedTuple):
    """A part with the pose and the level of detail that it has in one frame."""

    part: Record
    level: Record
    to_clip: Affine
    """Maps the part's frame to (x w, y w, w), for the pixel (x, y) at depth w."""
    eye: Triple
    up: Triple
    """The camera's position and the world's up axis, in the part's frame."""
