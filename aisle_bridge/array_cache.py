"""Keeps arrays that are slow to work out on disk. A cache that is damaged or cannot be written only costs time."""

import os
import tempfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_128


def cached_arrays(
    kind: str, inputs: Iterable[str | bytes | NDArray[Any]], make: Callable[[], Sequence[NDArray[Any]]]
) -> Sequence[NDArray[Any]]:
    """What `make` returns. `inputs` must hold everything that it depends on."""
    key = xxh3_128()
    for each in inputs:
        key.update(str(each.shape if isinstance(each, np.ndarray) else len(each)).encode())
        key.update(each.encode() if isinstance(each, str) else each if isinstance(each, bytes) else each.tobytes())
    home = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
    path = home / "aisle_bridge" / kind / f"{key.hexdigest()}.npz"
    with suppress(OSError, BadZipFile, EOFError, ValueError), np.load(path) as file:
        return list(file.values())
    arrays = make()
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete_on_close=False) as partial:
            np.savez(partial, *arrays)
            partial.close()
            Path(partial.name).replace(path)
    return arrays
