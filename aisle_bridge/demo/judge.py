"""The rules of pick and place, for any number of envs at once."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aisle_bridge.demo.franka import STROKE

REST_S, REST_M = 0.3, 0.001
"""A box is at rest once it has moved less than this far in this long."""
TOUCH_M, LIFTED_M, DISTURBED_M = 0.005, 0.01, 0.02


class Judge:
    """A success is the named box at rest in the tray with the fingers off it, and every other box in its place."""

    def __init__(self, info: Mapping[str, Any], tray: str = "tray") -> None:
        fixture, n_envs = info["fixtures"][tray], info["n_envs"]
        self.names = [body["name"] for body in info["objects"]]
        self._sizes = np.array([body["size"] for body in info["objects"]])
        self._tray, self._tray_half = np.array(fixture["pos"]), np.array(fixture["size"]) / 2
        self._rest_z = self._tray[2] + self._tray_half[2] + self._sizes.max(axis=1) / 2 + TOUCH_M
        self._envs, self._target = np.arange(n_envs), np.zeros(n_envs, np.intp)
        self._open, self._lifted = np.zeros((2, n_envs), bool)
        self._deadline, self._still_since, self._loose_below = np.zeros((3, n_envs))
        self._start_pos, self._rest_pos = np.zeros((n_envs, len(self.names), 3), np.float32), np.zeros((n_envs, 3))
        self._just_begun: list[int] = []

    def begin(self, env: int, target: int, deadline: float) -> None:
        """Opens an episode. The next poses that it sees count as the boxes' starting places."""
        self._target[env], self._deadline[env] = target, deadline
        self._loose_below[env] = 1 - (self._sizes[target, 1] + TOUCH_M) / STROKE
        self._open[env], self._lifted[env] = True, False
        self._just_begun.append(env)

    def verdicts(self, poses: NDArray[np.float32], gripper: NDArray[np.float32], time: float) -> dict[int, str]:
        """`success` or a failure, once, for each env whose episode ends with this oracle and gripper state."""
        centres, own = poses.reshape(len(self._envs), -1, 7)[..., :3], (self._envs, self._target)
        box = centres[own]
        if new := self._just_begun:
            self._start_pos[new], self._rest_pos[new], self._still_since[new] = centres[new], box[new], time
            self._just_begun = []
        unsettled = (abs(box - self._rest_pos).max(axis=1) > REST_M) | (gripper.ravel() > self._loose_below)
        np.copyto(self._rest_pos, box, where=unsettled[:, None])
        self._still_since[unsettled] = time
        shift = centres - self._start_pos
        self._lifted |= shift[own][:, 2] > LIFTED_M
        # Axis by axis, because numpy reduces a short last axis slowly.
        far = abs(shift) > DISTURBED_M
        moved = far[..., 0] | far[..., 1] | far[..., 2]
        put_down = moved[own] & (self._still_since <= time - REST_S + 1e-9)
        moved[own] = False
        ended = put_down | (self._deadline <= time + 1e-9)
        if not (np.count_nonzero(ended) or np.count_nonzero(moved)):
            return {}
        in_tray = self._in_tray(centres)
        wrong, disturbed = (moved & in_tray).any(axis=1), moved.any(axis=1)
        found = {}
        # A collision waits for the end, since a box on the move may yet be a wrong one on its way to the tray.
        for env in np.flatnonzero(self._open & (ended | wrong)).tolist():
            if disturbed[env]:
                found[env] = "wrong_object" if wrong[env] else "collision"
            elif put_down[env]:
                found[env] = "success" if in_tray[env, self._target[env]] else "dropped"
            else:
                found[env] = "timeout" if self._lifted[env] else "never_grasped"
            self._open[env] = False
        return found

    def _in_tray(self, centres: NDArray[np.float32]) -> NDArray[np.bool_]:
        over = abs(centres[..., :2] - self._tray[:2]) < self._tray_half[:2]
        return np.asarray(over[..., 0] & over[..., 1] & (centres[..., 2] < self._rest_z))
