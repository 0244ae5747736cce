"""The behavioral reset: the arm puts the tray's box back on the shelf, by camera."""

import logging
import math
import random
from collections.abc import Generator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aisle_bridge.demo import franka
from aisle_bridge.demo.box_detector import BoxDetector, Detection
from aisle_bridge.demo.planner import Box, carry
from aisle_bridge.demo.track import Track
from aisle_bridge.errors import AisleError
from aisle_bridge.lockstep import Message

log = logging.getLogger(__name__)

ATTEMPTS, TRANSIT_Z, TOLERANCE_M = 3, 0.56, 0.05
FRAME_WAIT_S = 2.0
INPUTS = ("color", "depth", "joint_state")
TRAY, SHELF = "tray", {"lower_board": (0.32, 0.46), "upper_board": (0.56, 0.68)}
"""The band of each board, along x, that is open from above."""
MARGIN_M, GAP_M, SLOT_TRIES = 0.03, 0.04, 1000
"""Kept free at a band's edges, and between two boxes."""
MAX_RADIUS_M = 0.635
"""Further from its base, the arm is all but stretched out at transit height."""
POINTING_DOWN_RAD = 0.1

type JointCommands[T] = Generator[NDArray[np.float64], None, T]
"""Yields one joint command a turn."""


class _AttemptFailed(Exception):
    pass


class Restocker:
    """`latest` holds the latest message of each input. Raises AisleError if the scene or the inputs do not suit."""

    def __init__(self, info: Mapping[str, Any], latest: Mapping[str, Message]) -> None:
        if info["embodiment"] != "franka" or info["n_envs"] > 1 or not {TRAY, *SHELF} <= info["fixtures"].keys():
            raise AisleError("a behavioral reset needs the desk scene's Franka, shelf and tray, in a single env")
        if missing := [name for name in INPUTS if name not in latest]:
            raise AisleError(f"a behavioral reset needs {' and '.join(missing)}, and none has arrived")
        self._info, self._latest, self._dt = info, latest, info["dt"]
        self._detector = BoxDetector(info, [TRAY, *SHELF])
        self._home = np.array([joint["home"] for joint in info["joints"]], float)

    def run(self, seed: int) -> JointCommands[tuple[bool, int]]:
        """Ends at home, in bounded sim time. Returns whether the shelf is full again, and the number of attempts."""
        yield from self._go_home()
        for attempt in range(1, ATTEMPTS + 1):
            try:
                yield from self._attempt(random.Random((31 * seed + attempt) & 0x7FFFFFFF))
                return True, attempt
            except _AttemptFailed as cause:
                log.info("attempt %d at a behavioral reset failed: %s", attempt, cause)
        return False, ATTEMPTS

    def _attempt(self, rng: random.Random) -> JointCommands[None]:
        seen = yield from self._look()
        index = next((index for index, each in enumerate(seen) if each.on == TRAY), None)
        if index is None:
            raise _AttemptFailed("no box stands in the tray")
        taken = seen[index]
        slot = self._free_slot(taken.box, seen, rng)
        waypoints = carry([each.box for each in seen], index, slot, TRANSIT_Z)
        try:
            track = Track.through(self._joints, waypoints.items(), self._dt)
        except ValueError as error:
            raise _AttemptFailed(error) from None
        yield from self._follow(track)
        yield from self._go_home()
        shelved = [each for each in (yield from self._look()) if each.on in SHELF]
        top = np.add(slot, (0, 0, taken.box.size[2]))
        if not any(each.resembles(taken) and math.dist(each.box.top, top) <= TOLERANCE_M for each in shelved):
            raise _AttemptFailed("the box is not in its slot")
        if len(shelved) != len(self._info["objects"]):
            raise _AttemptFailed(f"{len(shelved)} of {len(self._info['objects'])} boxes stand on the shelf")

    def _free_slot(self, box: Box, seen: list[Detection], rng: random.Random) -> NDArray[np.float64]:
        """The point of a board on which the box is to stand."""
        inset = MARGIN_M + box.size[:2] / 2
        for _ in range(SLOT_TRIES):
            name, (near, far) = rng.choice(list(SHELF.items()))
            (_, middle, z), (_, width, thickness) = (self._info["fixtures"][name][key] for key in ("pos", "size"))
            low, high = np.add((near, middle - width / 2), inset), np.subtract((far, middle + width / 2), inset)
            slot = np.array([*map(rng.uniform, low, high), z + thickness / 2])
            crowded = any(
                (abs(each.box.top - slot) < (each.box.size + box.size) / 2 + GAP_M)[:2].all()
                for each in seen
                if each.on == name
            )
            if (low <= high).all() and math.hypot(*slot[:2]) <= MAX_RADIUS_M and not crowded:
                return slot
        raise _AttemptFailed("the shelf has no free slot")

    def _look(self) -> JointCommands[list[Detection]]:
        """Waits at home for fresh frames, and returns the boxes in them."""
        asked = self._latest["joint_state"].time
        for _ in range(round(FRAME_WAIT_S / self._dt)):
            yield self._home
            rgb, depth = self._latest["color"], self._latest["depth"]
            if min(rgb.time, depth.time) > asked:
                return self._detector.standing(rgb.data, depth.data)
        raise _AttemptFailed(f"no frame came in {FRAME_WAIT_S:g} s")

    def _go_home(self) -> JointCommands[None]:
        """A hand that points down lets go and rises first, so that it sweeps nothing off the shelf."""
        joints, clear_z = self._joints, franka.hand_at(self._home)[2]
        hand = x, y, z, yaw = franka.hand_at(joints)
        with suppress(ValueError):
            pointing_down = abs(franka.joints_for(hand[None]) - joints[: franka.ARM_JOINTS]).max() < POINTING_DOWN_RAD
            if pointing_down and z < clear_z:
                grip = franka.grip_at(joints)[0]
                loose = max(0.0, grip - 0.1)
                waypoints = {"release": [x, y, z, yaw, loose], "rise": [x, y, clear_z, yaw, loose]}
                yield from self._follow(Track.through(joints, waypoints.items(), self._dt))
        yield from self._follow(Track.to_joints(self._joints, self._home, self._dt))

    def _follow(self, track: Track) -> JointCommands[None]:
        while not track.finished:
            yield track.advance(self._joints)

    @property
    def _joints(self) -> NDArray[np.float32]:
        return self._latest["joint_state"].data
