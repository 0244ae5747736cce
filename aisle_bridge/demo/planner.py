"""Chooses a grasp from above, and the waypoints that carry a box to the tray."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from aisle_bridge.demo import franka
from aisle_bridge.lockstep import Message, Participant

GRASP_DEPTH, PALM_CLEARANCE, FINGER_CLEARANCE = 0.035, 0.005, 0.011
CLEARANCE = 0.03
"""Between all that moves sideways and the boxes under it."""
SQUEEZE = 0.012
"""How much narrower than a box the fingers are told to be, which sets their force."""
DROP = 0.002


class Box(NamedTuple):
    top: NDArray[np.float64]
    """The middle of its top face."""
    size: NDArray[np.float64]


def carry(boxes: Mapping[str, Box], name: str, spot: NDArray[np.float64]) -> dict[str, list[float]]:
    """Waypoints by phase that stand a box on a spot: the fingertips' position, then the gripper command."""
    (x, y, top), (_, width, height) = boxes[name]
    under_palm = [
        box.top[2] for box in boxes.values() if (abs(box.top[:2] - (x, y)) < franka.HALF_HAND + box.size[:2] / 2).all()
    ]
    grasp = max(top - GRASP_DEPTH, max(under_palm) + PALM_CLEARANCE - (franka.FINGERTIPS - franka.PALM))
    hanging = height - (top - grasp)
    # Boxes on a higher board stand behind the lower ones, out of the way.
    over = max(box.top[2] for box in boxes.values() if box.top[2] - box.size[2] < top) + CLEARANCE
    ajar, shut = (max(0.0, 1 - gap / franka.STROKE) for gap in (width + 2 * FINGER_CLEARANCE, width - SQUEEZE))
    to_x, to_y, down = spot[0], spot[1], spot[2] + hanging + DROP
    transit = max(over + hanging, down + CLEARANCE)
    return {
        "approach": [x, y, over, ajar],
        "descend": [x, y, grasp, ajar],
        "grasp": [x, y, grasp, shut],
        "lift": [x, y, transit, shut],
        "carry": [to_x, to_y, transit, shut],
        "lower": [to_x, to_y, down, shut],
        "release": [to_x, to_y, down, ajar],
        "retreat": [to_x, to_y, spot[2] + height + CLEARANCE, ajar],
    }


class Planner(Participant):
    def __init__(self, tray: str = "tray") -> None:
        self.tray = tray

    def on_boxes(self, found: Message) -> None:
        sizes = {body["name"]: np.array(body["size"]) for body in self.info["objects"]}
        boxes = {name: Box(top, sizes[name]) for name, top in zip(found.meta["names"], found.data, strict=True)}
        tray = self.info["fixtures"][self.tray]
        waypoints = carry(boxes, found.meta["target"], np.add(tray["pos"], (0, 0, tray["size"][2] / 2)))
        self.send("waypoints", list(waypoints.values()), phases=list(waypoints))
