"""Loads mesh files, and splits them into the convex parts that both engines collide with."""

from collections.abc import Sequence
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import ConvexHull, QhullError

from aisle_bridge.array_cache import cached_arrays
from aisle_bridge.sim.description.source import RobotFileError
from aisle_bridge.sim.physics import Doubles
from aisle_bridge.sim.transforms import pose

type Split = Literal["never", "if hollow", "always"]

HOLLOW = 1.15
"""A mesh is hollow if its hull holds this many times its volume."""
_FORMATS = (".stl", ".obj", ".dae", ".gltf", ".glb", ".ply", ".off")
_SHEET_THICKNESS = 1e-4


def load_meshes(path: Path, scale: Sequence[float], y_up: bool = False) -> list[Any]:
    """A trimesh for each material. With `y_up`, a glTF file is stood up from its format's +Y to +Z."""
    turn = pose((0, 0, 0), (np.pi / 2, 0, 0)) if y_up and path.suffix.lower() in (".gltf", ".glb") else np.eye(4)
    return [mesh.copy().apply_transform(np.diag([*scale, 1]) @ turn) for mesh in _loaded(path, path.stat().st_mtime_ns)]


def triangles_of(meshes: Sequence[Any]) -> tuple[Doubles, NDArray[np.int64]]:
    starts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes)])
    faces = [mesh.faces + start for mesh, start in zip(meshes, starts, strict=False)]
    return np.vstack([mesh.vertices for mesh in meshes]), np.vstack(faces)


def convex_parts(vertices: Doubles, faces: NDArray[np.int64], split: Split) -> Sequence[Doubles]:
    """The corners of each part."""
    if split == "never":
        return [hull_corners(vertices)]
    inputs = split, version("coacd"), vertices, faces
    return cached_arrays(
        "convex_parts", inputs, lambda: _split(vertices, faces, 1.001 if split == "always" else HOLLOW)
    )


def hull_corners(vertices: Doubles) -> Doubles:
    try:
        return np.asarray(vertices[ConvexHull(vertices).vertices])
    except QhullError:  # a flat mesh has no inside, so it gets a little
        thickened = (vertices[:, None] + _SHEET_THICKNESS * np.vstack((np.eye(3), -np.eye(3)))).reshape(-1, 3)
        return np.asarray(thickened[ConvexHull(thickened).vertices])


@lru_cache(64)
def _loaded(path: Path, _changed: int) -> list[Any]:
    import trimesh

    if path.suffix.lower() not in _FORMATS:
        raise RobotFileError(f"{path} is no mesh that can be read; the formats are: {', '.join(_FORMATS)}")
    try:
        scene = trimesh.load_scene(path, file_type=path.suffix.lower()[1:])
        meshes = [mesh for mesh in scene.dump() if isinstance(mesh, trimesh.Trimesh) and len(mesh.faces)]
        if path.suffix.lower() == ".dae":
            meshes = [mesh.convert_units("meters") if mesh.units else mesh for mesh in meshes]
    except Exception as error:  # its importers let through whatever their libraries raise for a broken file
        raise RobotFileError(
            f"{path} cannot be read: {type(error).__name__}: {' '.join(str(error).split())}"
        ) from error
    if not meshes:
        raise RobotFileError(f"{path} holds no triangles")
    return meshes


def _split(vertices: Doubles, faces: NDArray[np.int64], hollow: float) -> list[Doubles]:
    import coacd
    import trimesh

    def is_convex(piece: Any) -> bool:
        return bool(ConvexHull(hull_corners(piece.vertices)).volume <= hollow * abs(piece.volume) + 1e-12)

    whole = trimesh.Trimesh(vertices, faces)
    if is_convex(whole):
        return [hull_corners(whole.vertices)]
    # Furniture is often drawn as separate convex boards, which need no search.
    pieces = whole.split(only_watertight=False, repair=False)
    if len(pieces) <= 64 and all(piece.is_watertight and is_convex(piece) for piece in pieces):
        return [hull_corners(piece.vertices) for piece in pieces]
    coacd.set_log_level("error")
    found = coacd.run_coacd(
        coacd.Mesh(whole.vertices, whole.faces), 0.1, preprocess_resolution=30, resolution=1000, mcts_iterations=100
    )
    return [hull_corners(corners) for corners, _ in found]
