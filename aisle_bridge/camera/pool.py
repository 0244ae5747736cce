"""Reuses an image's memory once nothing refers to the image."""

import ctypes
import math
import weakref
from collections import deque
from collections.abc import Buffer

import numpy as np
from numpy.typing import NDArray

SPARE_BYTES = 32
"""Room after the last pixel, since the kernels write whole lanes."""
MAX_KEPT = 4


class ImagePool[T: np.generic]:
    """Avoids page faults: malloc returns large blocks to the system, and touching new ones can outlast a frame."""

    def __init__(self, shape: tuple[int, ...], dtype: type[T]) -> None:
        self._shape, self._dtype = shape, dtype
        self._bytes = math.prod(shape) * np.dtype(dtype).itemsize + SPARE_BYTES
        self._in_use: deque[tuple[Buffer, weakref.ref[NDArray[T]]]] = deque(maxlen=MAX_KEPT)
        self._nothing = np.empty((0, *shape[1:]), dtype)

    def take(self, wanted: bool) -> NDArray[T]:
        """An image of unspecified content, or one of no rows if none is wanted. For one thread at a time."""
        if not wanted:
            return self._nothing
        # Not a bytearray, which is zeroed while the GIL is held. Not a plain array either: a view of the image would
        # then refer to that array and not to the image, and the weak reference below would miss it.
        memory = self._free_memory() or (ctypes.c_char * self._bytes).from_buffer(np.empty(self._bytes, np.uint8))
        # Every view and memoryview of the image keeps this array alive.
        image: NDArray[T] = np.ndarray(self._shape, self._dtype, memory)
        self._in_use.appendleft((memory, weakref.ref(image)))
        return image

    def _free_memory(self) -> Buffer | None:
        for index, (memory, image) in enumerate(self._in_use):
            if image() is None:
                del self._in_use[index]
                return memory
        return None
