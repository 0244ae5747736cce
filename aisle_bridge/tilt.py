"""A robot's tilt, for the gate and for the emulator, whose interpreter has only the standard library."""

import math
from collections.abc import Sequence


def tilt_deg(orientation: Sequence[float]) -> float:
    """The angle between the body's z axis and the vertical, from a quaternion as x, y, z, w. It is 0 for all zeros."""
    x, y, z, w = orientation
    return math.degrees(2 * math.atan2(math.hypot(x, y), math.hypot(z, w)))
