"""The geometry of a dry-run: the path of a constant velocity, and the area that a path sweeps."""

import cmath
import math
from collections.abc import Sequence

from aisle_bridge.intents.records import Prediction, SweptArea

STEP_RAD = math.radians(5)
"""It divides a quarter turn, so that the samples of an arc include its extremes."""
MIN_SAMPLES = 8

type PlanarPose = tuple[float, float, float]
"""Metres forward, metres to the left, and the heading in radians to the left."""


def kinematic_prediction(distance_m: float, turn_rad: float, body_radius_m: float | None) -> Prediction:
    path = _arc(distance_m, turn_rad)
    area, (forward_m, left_m, _) = swept_area(path, body_radius_m), path[-1]
    summary = (
        f"Kinematic estimate: {forward_m:z.3f} m forward, {left_m:z.3f} m left, turning {math.degrees(turn_rad):z.1f} "
        f"degrees. {describe_area(area)} No physics was simulated: balance and obstacles are not checked."
    )
    return Prediction(
        method="kinematic",
        summary=summary,
        forward_m=forward_m,
        left_m=left_m,
        heading_rad=turn_rad,
        path=rounded(path),
        area=area,
    )


def swept_area(poses: Sequence[PlanarPose], body_radius_m: float | None) -> SweptArea:
    forward, left = ([0.0, *(pose[axis] for pose in poses)] for axis in (0, 1))
    reach = {"ahead_m": max(forward), "behind_m": -min(forward), "left_m": max(left), "right_m": -min(left)}
    return SweptArea(body_radius_m=body_radius_m, **{side: m + (body_radius_m or 0) for side, m in reach.items()})


def describe_area(area: SweptArea) -> str:
    body = "plus the robot's own size" if area.body_radius_m is None else "the robot's body included"
    return (
        f"Keep clear: {area.ahead_m:z.2f} m ahead, {area.behind_m:z.2f} m behind, {area.left_m:z.2f} m to the left "
        f"and {area.right_m:z.2f} m to the right, {body}."
    )


def relative_to(start: PlanarPose, pose: PlanarPose) -> PlanarPose:
    """`pose` in the frame of a robot that stands at `start`."""
    offset = complex(pose[0] - start[0], pose[1] - start[1]) * cmath.rect(1, -start[2])
    return offset.real, offset.imag, pose[2] - start[2]


def rounded(poses: Sequence[PlanarPose]) -> list[PlanarPose]:
    return [(round(forward, 3), round(left, 3), round(heading, 3)) for forward, left, heading in poses]


def _arc(distance_m: float, turn_rad: float) -> list[PlanarPose]:
    """Beyond a full circle the path repeats, so only the first lap and the last, partial one are sampled."""
    turned = abs(turn_rad)
    if turned < MIN_SAMPLES * STEP_RAD:
        shares = [index / MIN_SAMPLES for index in range(MIN_SAMPLES)]
    else:
        covered = turned if turned < math.tau else math.tau + turned % math.tau
        shares = [index * STEP_RAD / turned for index in range(math.ceil(covered / STEP_RAD))]
    poses = []
    for share in (*shares, 1):
        half = share * turn_rad / 2
        chord = cmath.rect(share * distance_m * (math.sin(half) / half if half else 1), half)
        poses.append((chord.real, chord.imag, share * turn_rad))
    return poses
