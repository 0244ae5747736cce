"""Follows a simulated robot after its stop, for the receipt to say where it came to rest."""

import math
import time
from collections import deque
from collections.abc import Callable

from aisle_bridge.intents.paths import PlanarPose, relative_to
from aisle_bridge.intents.records import EndPose

POLL_S = 0.02
REST_S, REST_M, REST_RAD = 0.5, 0.02, math.radians(3)
"""A robot is at rest when it stays within these for this long."""
MAX_STOP_S = 4.0


def end_pose(start: PlanarPose, end: PlanarPose, *, at_rest: bool) -> EndPose:
    forward_m, left_m, heading_rad = (round(value, 3) for value in relative_to(start, end))
    return EndPose(forward_m=forward_m, left_m=left_m, heading_rad=heading_rad, at_rest=at_rest)


def wait_for_rest(read: Callable[[], PlanarPose | None]) -> PlanarPose | None:
    """Where the robot stands still. None if it does not in time, or once `read` gives None."""
    recent: deque[PlanarPose] = deque(maxlen=round(REST_S / POLL_S))
    for _ in range(round(MAX_STOP_S / POLL_S)):
        time.sleep(POLL_S)
        if (pose := read()) is None:
            return None
        recent.append(pose)
        if len(recent) == recent.maxlen and all(is_near(each, pose) for each in recent):
            return pose
    return None


def is_near(first: PlanarPose, second: PlanarPose) -> bool:
    return math.dist(first[:2], second[:2]) < REST_M and abs(first[2] - second[2]) < REST_RAD
