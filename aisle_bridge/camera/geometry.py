"""A scene's meshes, materials and lights as plain arrays, whichever engine loaded them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

type Vec3 = tuple[float, float, float]


@dataclass(frozen=True, kw_only=True, eq=False)
class Mesh:
    """Triangles of one material, in the frame of the link that carries them."""

    link: int
    fixed: bool
    """A hint that the link seldom moves. It may still move."""
    vertices: NDArray[np.float32]
    """[n, 3]."""
    normals: NDArray[np.float32]
    """[n, 3]."""
    colors: NDArray[np.float32]
    """[n, 4], sRGB and opacity in 0..1. They multiply the texture."""
    faces: NDArray[np.int32]
    """[m, 3], anticlockwise from outside."""
    texture: NDArray[np.uint8] | None = None
    """[height, width, 4], sRGB and opacity. It repeats."""
    uvs: NDArray[np.float32] | None = None
    """[n, 2], with a texture: (0, 0) is its top left corner and (1, 1) its bottom right."""
    roughness: float = 1.0
    metallic: float = 0.0
    emissive: Vec3 = (0.0, 0.0, 0.0)
    double_sided: bool = False

    @property
    def mean_color(self) -> list[float]:
        """sRGB and opacity in 0..1, for a viewer that takes one colour for a mesh."""
        color = self.colors.mean(axis=0) * (1 if self.texture is None else self.texture.mean(axis=(0, 1)) / 255)
        return [float(part) for part in color]


@dataclass(frozen=True, kw_only=True)
class Light:
    """A directional light has only a direction, a point light only a position, and a spot light both."""

    radiance: Vec3
    direction: Vec3 | None = None
    position: Vec3 | None = None
    cutoff_deg: float = 45.0
    """A spot light's half angle."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Geometry:
    n_links: int
    meshes: tuple[Mesh, ...]
    lights: tuple[Light, ...]
    ambient: Vec3
    background: Vec3
    """sRGB in 0..1."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Look:
    """The colours and the light of one episode, in place of the geometry's own."""

    colors: Mapping[int, Vec3]
    """sRGB by link, for all of that link's meshes. Their textures and opacity stay."""
    ambient: Vec3
    lights: tuple[Light, ...]
