"""A table of numbers in a temporary file. A recording can only be read in order, and may not fit in memory."""

import os
import tempfile

import numpy as np
from numpy.typing import ArrayLike, NDArray


class RowFile:
    """Rows of `width` numbers, which can be written and read in any order."""

    def __init__(self, width: int) -> None:
        self._file, self._row_bytes = tempfile.TemporaryFile(), 8 * width  # noqa: SIM115

    def write(self, index: int, rows: ArrayLike) -> None:
        """Writes one row, or several that follow each other."""
        content = np.asarray(rows, np.float64).tobytes()
        if os.pwrite(self._file.fileno(), content, index * self._row_bytes) < len(content):
            raise OSError(f"the disk of {tempfile.gettempdir()} is full")

    def read(self, index: int) -> NDArray[np.float64]:
        return np.frombuffer(os.pread(self._file.fileno(), self._row_bytes, index * self._row_bytes))

    def close(self) -> None:
        self._file.close()
