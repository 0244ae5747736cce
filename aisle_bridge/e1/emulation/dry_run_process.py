"""The dry-run's worker: tries a command and the stop after it, as fast as it can."""

import math
import os
from collections.abc import Mapping, Sequence
from typing import Any

from aisle_bridge.deadman.child import ChildChannel
from aisle_bridge.e1.driver.status import heading_rad
from aisle_bridge.e1.emulation.body import E1Body
from aisle_bridge.e1.emulation.gait import PERIOD_S
from aisle_bridge.e1.emulation.robot import FALLEN_DEG
from aisle_bridge.intents.end_pose import MAX_STOP_S, REST_S, is_near
from aisle_bridge.tilt import tilt_deg

SETTLE_S = 0.4
NICENESS = 5

type TimedPose = tuple[float, float, float, float, float]


def trial(
    body: E1Body, x: float, yaw: float, duration_s: float, joints: Sequence[float], orientation: Sequence[float]
) -> dict[str, Any]:
    """The path as time, x, y, heading and tilt, whether it ends at rest, and how far a foot has moved."""
    settling, commanded, stopping, resting = (
        math.ceil(s / PERIOD_S) for s in (SETTLE_S, duration_s, MAX_STOP_S, REST_S)
    )
    body.stand(joints, orientation)
    feet, rested = body.feet(), False
    path: list[TimedPose] = [(-SETTLE_S, 0.0, 0.0, 0.0, tilt_deg(orientation))]
    for step in range(-settling, commanded + stopping):
        body.walk(*((x, yaw) if 0 <= step < commanded else (0, 0)))
        heading = path[-1][3] + math.remainder(heading_rad(body.orientation) - path[-1][3], math.tau)
        path.append(
            end := ((step + 1) * PERIOD_S, body.position[0], body.position[1], heading, tilt_deg(body.orientation))
        )
        rested = step >= commanded + resting and all(is_near(each[1:4], end[1:4]) for each in path[-resting:])
        if rested or end[4] > FALLEN_DEG:
            break
    stepped_m = max(map(math.dist, feet, body.feet()))
    return {"path": [[round(value, 4) for value in each] for each in path], "rested": rested, "stepped_m": stepped_m}


def main(channel: ChildChannel, options: Mapping[str, Any]) -> None:
    os.nice(NICENESS)  # a stop must not wait for a dry-run
    body = E1Body(options["policy"])
    channel.send(warm=True)
    while channel.open:
        for request in channel.receive(None):
            channel.send(**trial(body, **request))
    body.close()
