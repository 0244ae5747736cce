"""The dry-run's worker: tries a command and the stop after it, as fast as it can."""

import math
import os
from collections.abc import Mapping, Sequence
from typing import Any

from aisle_bridge.e1.child import Channel
from aisle_bridge.e1.driver.status import heading_rad, tilt_deg
from aisle_bridge.e1.emulation.body import E1Body
from aisle_bridge.e1.emulation.gait import PERIOD_S
from aisle_bridge.e1.emulation.robot import FALLEN_DEG

SETTLE_S, MAX_STOP_S = 0.4, 4.0
REST_S, REST_M, REST_RAD = 0.5, 0.02, math.radians(3)
"""At rest, the pelvis stays within these for this long."""
NICENESS = 5

type Sample = tuple[float, float, float, float, float]


def trial(
    body: E1Body, x: float, yaw: float, duration_s: float, joints: Sequence[float], orientation: Sequence[float]
) -> dict[str, Any]:
    """The path as time, x, y, heading and tilt, whether it ends at rest, and how far a foot has moved."""
    settling, commanded, stopping, resting = (
        math.ceil(s / PERIOD_S) for s in (SETTLE_S, duration_s, MAX_STOP_S, REST_S)
    )
    body.stand(joints, orientation)
    feet, rested = body.feet(), False
    path: list[Sample] = [(-SETTLE_S, 0.0, 0.0, 0.0, tilt_deg(orientation))]
    for step in range(-settling, commanded + stopping):
        body.walk(*((x, yaw) if 0 <= step < commanded else (0, 0)))
        heading = path[-1][3] + math.remainder(heading_rad(body.orientation) - path[-1][3], math.tau)
        path.append(
            end := ((step + 1) * PERIOD_S, body.position[0], body.position[1], heading, tilt_deg(body.orientation))
        )
        rested = step >= commanded + resting and all(
            math.dist(each[1:3], end[1:3]) < REST_M and abs(each[3] - heading) < REST_RAD for each in path[-resting:]
        )
        if rested or end[4] > FALLEN_DEG:
            break
    stepped_m = max(map(math.dist, feet, body.feet()))
    return {"path": [[round(value, 4) for value in each] for each in path], "rested": rested, "stepped_m": stepped_m}


def main(channel: Channel, options: Mapping[str, Any]) -> None:
    os.nice(NICENESS)  # a stop must not wait for a dry-run
    body = E1Body(options["policy"])
    channel.send(warm=True)
    while channel.open:
        for request in channel.receive(None):
            channel.send(**trial(body, **request))
    body.close()
