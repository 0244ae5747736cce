"""The decorators with which numba compiles this package's functions."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, cast

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from xxhash import xxh32_hexdigest

_PRIVATE = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}

inline = njit(forceinline=True, **_PRIVATE)
"""For small helpers of a kernel, which are inlined. They cannot allocate, so numba skips reference counting in them."""

subroutine = njit(**_PRIVATE)
"""For a kernel's long loops, which compile sooner and run faster when they are not inlined."""


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compiles a function that Python calls: cached on disk, and run without the GIL."""
    # numba notices a change to the function's own file only, so the cache's name covers the files that it imports.
    function.__qualname__ += "_" + source_hash(function.__module__)
    dispatcher = njit(nogil=True, error_model="numpy")(function)
    dispatcher._cache = _QuickCache(function)
    return cast(F, dispatcher)


class _QuickCache(FunctionCache):
    """numba's cache imports all of numba's compiler, and SciPy, before it loads anything. Loading needs neither."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        return self._load_overload(sig, target_context)


@cache
def source_hash(module: str) -> str:
    """A hash of a module of this package, by its full name, and of the package's modules that it imports from."""
    path = Path(__file__).parents[2].joinpath(*module.split("."))
    source = (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_text("utf-8")
    imported = re.findall(r"^from (aisle_bridge\.[\w.]+) import", source, re.MULTILINE)
    return xxh32_hexdigest((source + "".join(map(source_hash, imported))).encode())
