"""Keeps simplified meshes on disk, since simplifying a robot takes longer than all the rest of the renderer's start."""

import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile

import numba
import numpy as np
from llvmlite.binding import get_host_cpu_name
from xxhash import xxh3_128

from aisle_bridge.camera.kernel import source_hash
from aisle_bridge.camera.layout import Floats, Ints
from aisle_bridge.camera.simplify import SimplifiedMesh

MIN_FACES = 1000
"""A smaller mesh is simplified about as quickly as a file is read."""

type Simplifier = Callable[[Floats, Ints, Ints], list[SimplifiedMesh]]


def cached(simplify: Simplifier, positions: Floats, faces: Ints, patches: Ints) -> list[SimplifiedMesh]:
    """What `simplify` returns for these arrays. A cache that is damaged or cannot be written only costs time."""
    if len(faces) < MIN_FACES:
        return simplify(positions, faces, patches)
    path = _path(positions, faces, patches)
    with suppress(OSError, BadZipFile, EOFError, ValueError), np.load(path) as file:
        arrays, size = list(file.values()), len(SimplifiedMesh._fields)
        return [SimplifiedMesh(float(arrays[i]), *arrays[i + 1 : i + size]) for i in range(0, len(arrays), size)]
    levels = simplify(positions, faces, patches)
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete_on_close=False) as partial:
            np.savez(partial, *(array for level in levels for array in level))
            partial.close()
            Path(partial.name).replace(path)
    return levels


def _path(*arrays: Floats | Ints) -> Path:
    # Machines may share a home folder, and another processor or compiler may round differently.
    code = source_hash("aisle_bridge.camera.levels")
    key = xxh3_128(f"{code} {numba.__version__} {get_host_cpu_name()}".encode())
    for array in arrays:
        key.update(str(array.shape).encode())
        key.update(np.ascontiguousarray(array))
    home = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
    return home / "aisle_bridge" / "meshes" / f"{key.hexdigest()}.npz"
