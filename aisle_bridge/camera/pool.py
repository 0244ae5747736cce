"""Memory for images, used again once nobody holds them."""

import ctypes
import math
import weakref
from collections import deque
from collections.abc import Buffer

import numpy as np
from numpy.typing import NDArray

SPARE_BYTES = 32
"""After the last pixel, since the kernels write whole lanes."""
MAX_KEPT = 4


class ImagePool[T: np.generic]:
    """The allocator gives large blocks back to the system, and touching new ones can take longer than a frame."""

    def __init__(self, shape: tuple[int, ...], dtype: type[T]) -> None:
        self._shape, self._dtype = shape, dtype
        self._bytes = math.prod(shape) * np.dtype(dtype).itemsize + SPARE_BYTES
        self._lent: deque[tuple[Buffer, weakref.ref[NDArray[T]]]] = deque(maxlen=MAX_KEPT)
        self._nothing = np.empty((0, *shape[1:]), dtype)

    def take(self, wanted: bool) -> NDArray[T]:
        """An image of unspecified content, or one of no rows if none is wanted. For one thread at a time."""
        if not wanted:
            return self._nothing
        # A bytearray would be cleared while the other threads wait, and views would look through a plain array.
        memory = self._unheld() or (ctypes.c_char * self._bytes).from_buffer(np.empty(self._bytes, np.uint8))
        # Every view and memoryview of the image keeps this array alive.
        image: NDArray[T] = np.ndarray(self._shape, self._dtype, memory)
        self._lent.appendleft((memory, weakref.ref(image)))
        return image

    def _unheld(self) -> Buffer | None:
        for index, (memory, image) in enumerate(self._lent):
            if image() is None:
                del self._lent[index]
                return memory
        return None
