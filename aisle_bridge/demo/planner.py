"""Chooses a grasp from above, and the waypoints that carry a box to the tray."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from aisle_bridge.demo import franka
from aisle_bridge.lockstep import Message, Participant

GRASP_DEPTH, PALM_CLEARANCE, FINGER_CLEARANCE = 0.035, 0.005, 0.011
CLEARANCE = 0.03
"""The gap between the boxes and anything that moves sideways over them."""
SQUEEZE = 0.012
"""How much narrower than a box the fingers are told to be, which sets their force."""
DROP = 0.002


class Box(NamedTuple):
    top: NDArray[np.float64]
    """The middle of its top face."""
    size: NDArray[np.float64]
    yaw: float = 0.0


def carry(boxes: Sequence[Box], index: int, spot: NDArray[np.float64], lowest: float = 0.0) -> dict[str, list[float]]:
    """Waypoints, by phase, that pick up a box and stand it on `spot`, carrying it no lower than `lowest`.

    Each is the fingertips' position, their yaw and the gripper command.
    """
    (x, y, top), (_, width, height), yaw = boxes[index]
    neighbour = max(_neighbour_height(boxes, boxes[index].top), _neighbour_height(boxes, np.add(spot, (0, 0, height))))
    grasp = top - min(GRASP_DEPTH, franka.FINGERTIPS - franka.PALM - PALM_CLEARANCE - neighbour)
    hanging = height - (top - grasp)
    # Boxes on a higher board stand behind the lower ones, out of the way.
    over = max(box.top[2] for box in boxes if box.top[2] - box.size[2] < top) + CLEARANCE
    opened, shut = (max(0.0, 1 - gap / franka.STROKE) for gap in (width + 2 * FINGER_CLEARANCE, width - SQUEEZE))
    to_x, to_y, down = spot[0], spot[1], spot[2] + hanging + DROP
    transit = max(over + hanging, down + CLEARANCE, lowest)
    return {
        "approach": [x, y, over, yaw, opened],
        "descend": [x, y, grasp, yaw, opened],
        "grasp": [x, y, grasp, yaw, shut],
        "lift": [x, y, transit, yaw, shut],
        "carry": [to_x, to_y, transit, 0, shut],
        "lower": [to_x, to_y, down, 0, shut],
        "release": [to_x, to_y, down, 0, opened],
        "retreat": [to_x, to_y, spot[2] + height + CLEARANCE, 0, opened],
    }


def _neighbour_height(boxes: Sequence[Box], top: NDArray[np.float64]) -> float:
    """How far the boxes under a palm at this point reach above that point."""
    near = [box for box in boxes if (abs(box.top - top)[:2] < franka.HALF_HAND + box.size[:2] / 2).all()]
    return float(max((box.top[2] - top[2] for box in near), default=0))


class Planner(Participant):
    def __init__(self, tray: str = "tray") -> None:
        self.tray = tray

    def on_boxes(self, found: Message) -> None:
        sizes = {body["name"]: np.array(body["size"]) for body in self.info["objects"]}
        names, tray = found.meta["names"], self.info["fixtures"][self.tray]
        boxes = [Box(top, sizes[name]) for name, top in zip(names, found.data, strict=True)]
        waypoints = carry(boxes, names.index(found.meta["target"]), np.add(tray["pos"], (0, 0, tray["size"][2] / 2)))
        self.send("waypoints", list(waypoints.values()), phases=list(waypoints))
