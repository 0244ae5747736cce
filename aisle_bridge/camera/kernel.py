"""The decorators with which numba compiles the renderer's functions."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from numba import njit
from xxhash import xxh32_hexdigest

_PRIVATE = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}

inline = njit(forceinline=True, **_PRIVATE)
"""For small helpers of a kernel, which are inlined. They cannot allocate, so numba skips reference counting in them."""

subroutine = njit(**_PRIVATE)
"""For a kernel's long loops, which compile sooner and run faster when they are not inlined."""


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compiles a function that Python calls: cached on disk, and run without the GIL."""
    # numba notices a change to the function's own file only, so the cache's name covers the files that it imports.
    function.__qualname__ += "_" + _fingerprint(function.__module__.rpartition(".")[2])
    compiled: F = njit(cache=True, nogil=True, error_model="numpy")(function)
    return compiled


@cache
def _fingerprint(module: str) -> str:
    source = Path(__file__).with_name(f"{module}.py").read_text("utf-8")
    imported = re.findall(r"^from aisle_bridge\.camera\.(\w+) import", source, re.MULTILINE)
    return xxh32_hexdigest((source + "".join(map(_fingerprint, imported))).encode())
