"""Keeps simplified meshes on disk, since simplifying a robot takes longer than all the rest of the renderer's start."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite.binding import get_host_cpu_name
from numpy.typing import NDArray

from aisle_bridge.array_cache import cached_arrays
from aisle_bridge.camera.kernel import source_hash
from aisle_bridge.camera.layout import Floats, Ints
from aisle_bridge.camera.simplify import SimplifiedMesh

MIN_FACES = 1000
"""A smaller mesh is simplified about as quickly as a file is read."""

type Simplifier = Callable[[Floats, Ints, Ints], list[SimplifiedMesh]]


def cached(simplify: Simplifier, positions: Floats, faces: Ints, patches: Ints) -> list[SimplifiedMesh]:
    """What `simplify` returns for these arrays."""
    if len(faces) < MIN_FACES:
        return simplify(positions, faces, patches)

    def flattened() -> list[NDArray[Any]]:
        return [np.asarray(part) for level in simplify(positions, faces, patches) for part in level]

    # Machines may share a home folder, and another processor or compiler may round differently.
    setup = source_hash("aisle_bridge.camera.levels"), numba.__version__, get_host_cpu_name()
    arrays, size = cached_arrays("meshes", (*setup, positions, faces, patches), flattened), len(SimplifiedMesh._fields)
    return [SimplifiedMesh(float(arrays[i]), *arrays[i + 1 : i + size]) for i in range(0, len(arrays), size)]
