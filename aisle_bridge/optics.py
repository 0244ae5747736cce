"""The look-at rule, which the scene aims cameras by and consumers check a calibration against."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def look_at(pos: ArrayLike, aim: ArrayLike) -> NDArray[np.float64]:
    """The rotation of a level camera, in OpenCV axes: its columns point right, down and forward."""
    forward = np.subtract(aim, pos, dtype=float)
    forward /= np.linalg.norm(forward)
    right = np.cross(forward, (0, 0, 1))
    length = np.linalg.norm(right)
    # Straight up or down, no direction is level in particular, so the image's right is +X.
    right, forward = (right / length, forward) if length > np.finfo(np.float32).eps else (np.eye(3)[0], forward.round())
    return np.column_stack((right, np.cross(forward, right), forward))
