"""The arrays that the kernels share."""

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
        ("coarse_area", "f4"),  # a triangle whose box has more pixels is lit at each pixel, not at its corners
        ("matte", "?"),  # looks the same from every side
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
    [("radiance", "f4", 3), ("direction", "f4", 3), ("position", "f4", 3), ("cos_cutoff", "f4"), ("kind", "i8")],
    align=True,
)
AMBIENT, SUN, BULB, SPOT = range(4)

# Rows of Model.vertices.
POSITION, NORMAL, COLOR, OPACITY, UV, N_ATTRIBUTES = 0, 3, 6, 9, 10, 12
# Rows of Canvas.projected. CLIP is (x w, y w, w) for the pixel (x, y) at depth w. PIXEL is NaN before the near plane.
# LIT is the colour, 0..255. A textured part has squares instead: of its glow when black, and of what white adds.
CLIP, PIXEL, LIT, GLOW, N_PROJECTED = 0, 3, 5, 8, 9


class Model(NamedTuple):
    parts: Records
    levels: Records
    vertices: Floats
    faces: NDArray[np.uint32]
    mips: Records
    texels: Ints
    lights: Records


class Canvas(NamedTuple):
    """A camera's working memory. Rows of pixels are padded to whole lanes."""

    nearness: Floats
    """1 / depth."""
    color: Ints
    """Red in the lowest byte."""
    seg: Ints
    touched: Ints
    """For each row, the first and the last column that may have been drawn on."""
    projected: Floats
    """The vertices of the part being drawn."""
    facing: Ints
    """Its faces that may show."""


class Optics(NamedTuple):
    width: int
    height: int
    focal: float
    cx: float
    cy: float
    near: float
    far: float
