"""Joins the meshes of a part and gives its vertices and faces at each level of detail."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from aisle_bridge.camera.geometry import Mesh
from aisle_bridge.camera.layout import NORMAL, POSITION, Floats, Ints
from aisle_bridge.camera.mesh_cache import cached
from aisle_bridge.camera.simplify import SimplifiedMesh, simplify


def is_patterned(mesh: Mesh) -> bool:
    """Whether its colour varies. Sliding its vertices would smear the pattern, so it is never simplified."""
    return mesh.texture is not None or bool((mesh.colors != mesh.colors[0]).any())


def levels_of_detail(meshes: Sequence[Mesh]) -> Iterator[tuple[float, Floats, Ints]]:
    """Yields (error, vertices with one attribute a column, faces), starting with the meshes as they are."""
    offsets = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes)])
    faces = np.concatenate([mesh.faces + np.int32(offset) for mesh, offset in zip(meshes, offsets, strict=False)])
    vertices = np.concatenate([_attributes(mesh) for mesh in meshes])
    yield 0.0, vertices, faces
    if is_patterned(meshes[0]):
        return

    # Meshes are simplified as one surface, or cracks would open between them. Each colour is a patch of it.
    palette, patch_of_mesh = np.unique([mesh.colors[0] for mesh in meshes], axis=0, return_inverse=True)
    patches = np.repeat(patch_of_mesh, [len(mesh.faces) for mesh in meshes]).astype(np.int32)
    for coarse in cached(_simplify_welded, vertices[:, POSITION:NORMAL], faces, patches):
        normals = _unit(coarse.normals)
        columns = coarse.points, normals, linear_colors(palette)[coarse.patches], np.zeros((len(normals), 2))
        yield coarse.error, np.concatenate(columns, axis=1, dtype=np.float32), coarse.faces


def _simplify_welded(positions: Floats, faces: Ints, patches: Ints) -> list[SimplifiedMesh]:
    firsts, point_of = _distinct(positions)
    return list(simplify(positions[firsts], point_of[faces], patches))


def _attributes(mesh: Mesh) -> Floats:
    uvs = np.zeros((len(mesh.vertices), 2)) if mesh.uvs is None else mesh.uvs
    colors = (
        linear_colors(mesh.colors)
        if is_patterned(mesh)
        else np.broadcast_to(linear_colors(mesh.colors[:1]), mesh.colors.shape)
    )
    return np.concatenate([mesh.vertices, _unit(mesh.normals), colors, uvs], axis=1, dtype=np.float32)


def _unit(vectors: NDArray[np.floating]) -> NDArray[np.floating]:
    units: NDArray[np.floating] = vectors / np.sqrt(np.einsum("ij,ij->i", vectors, vectors) + 1e-30)[:, None]
    return units


def linear_colors(colors: Floats) -> Floats:
    """Converts rows of sRGB and opacity. Opacity stays as it is."""
    colors = colors.clip(0, 1)
    rgb = colors[:, :3]
    rgb[:] = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    return colors


def _distinct(rows: Floats) -> tuple[NDArray[np.intp], Ints]:
    """Where each distinct row is first found, in order, and each row's place in that list."""
    order = np.lexsort(rows.T)
    ordered = rows[order]
    is_new = np.r_[True, (ordered[1:] != ordered[:-1]).any(axis=1)]
    places = np.empty(len(rows), np.int32)
    places[order] = np.cumsum(is_new) - 1
    return order[is_new], places
