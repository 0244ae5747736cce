"""Samples a joint trajectory as ros2_control's trajectory controller does. It needs no ROS."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import BPoly


class Waypoint(NamedTuple):
    seconds: float
    positions: Sequence[float]
    velocities: Sequence[float] = ()
    accelerations: Sequence[float] = ()


class JointSpline:
    """A segment is linear, cubic or quintic: it matches the derivatives that both of its ends give."""

    def __init__(self, start: Waypoint, points: Sequence[Waypoint]) -> None:
        """`start` is where the joints are now. Points that are not after it are passed over. Raises ValueError."""
        n = len(start.positions)
        for index, point in enumerate(points):
            for name, values in zip(Waypoint._fields[1:], point[1:], strict=True):
                if len(values) != n and (len(values) or name == "positions"):
                    raise ValueError(f"point {index} has {len(values)} {name} for {n} joint(s)")
                if not np.isfinite(values).all():
                    raise ValueError(f"the {name} of point {index} hold NaN or infinity")
        for index, (before, after) in enumerate(pairwise(points), 1):
            if after.seconds <= before.seconds:
                raise ValueError(f"the time_from_start of point {index} is not after that of point {index - 1}")
        passed = [point for point in points if point.seconds <= start.seconds]
        self._points = [*(passed[-1:] or [start]), *points[len(passed) :]]
        self._times = [point.seconds for point in self._points]
        self._segment: tuple[int, BPoly] | None = None
        self.end = self._times[-1]

    def at(self, seconds: float, derivative: int = 0) -> NDArray[np.float64]:
        """The positions, or their derivative. After its end, the trajectory rests at its last point."""
        if seconds >= self.end:
            last = np.array(self._points[-1].positions, np.float64)
            return np.zeros_like(last) if derivative else last
        index = max(bisect_right(self._times, seconds), 1)
        if not self._segment or self._segment[0] != index:
            ends = self._points[index - 1 : index + 1]
            order = min(1 + bool(len(end.velocities)) * (1 + bool(len(end.accelerations))) for end in ends)
            known = np.array([end[1 : 1 + order] for end in ends], float)
            self._segment = index, BPoly.from_derivatives(self._times[index - 1 : index + 1], known)
        return np.asarray(self._segment[1](seconds, derivative))
