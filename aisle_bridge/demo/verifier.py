"""Judges an episode from the true poses, which no other node may see."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from aisle_bridge.demo.franka import STROKE
from aisle_bridge.lockstep import Message, Participant

REST_S, REST_M = 0.3, 0.001
"""A box is at rest once it has moved less than this far in this long."""
TOUCH_M, LIFTED_M, DISTURBED_M = 0.005, 0.01, 0.02


class Verifier(Participant):
    """A success is the named box at rest in the tray with the fingers off it, and every other box in its place."""

    def __init__(self, tray: str = "tray") -> None:
        self.tray = tray
        self.goal: dict[str, Any] | None = None

    def on_start(self) -> None:
        tray = self.info["fixtures"][self.tray]
        self.tray_pos, self.tray_half = np.array(tray["pos"]), np.array(tray["size"]) / 2
        self.names = [body["name"] for body in self.info["objects"]]
        self.sizes = np.array([body["size"] for body in self.info["objects"]])
        self.rest_z = self.tray_pos[2] + self.tray_half[2] + self.sizes.max(axis=1) / 2 + TOUCH_M

    def on_goal(self, goal: Message) -> None:
        meta = goal.meta
        self.goal = {"goal_id": meta["goal_id"], "seed": meta["seed"]}
        self.target, self.began, self.timeout_s = self.names.index(meta["target_med"]), self.time, meta["timeout_s"]
        self.first: NDArray[np.float32] | None = None
        self.lifted = False

    def on_gripper_state(self, state: Message) -> None:
        self.gripper = state

    def on_oracle_state(self, oracle: Message) -> None:
        if self.goal and (verdict := self._judge(oracle.data.reshape(-1, 7)[:, :3])):
            status, failure = ("success", None) if verdict == "success" else ("fail", verdict)
            self.send(
                "episode_result",
                status=status,
                failure=failure,
                t_end=round(self.time - self.began, 9),
                verifier="oracle",
                **self.goal,
            )
            self.goal = None

    def _judge(self, centres: NDArray[np.float32]) -> str | None:
        box, target = centres[self.target], self.target
        if self.first is None:
            self.first, self.anchor, self.still_since = centres, box, self.time
        opening = (1 - self.gripper.data[0]) * STROKE
        if abs(box - self.anchor).max() > REST_M or opening < self.sizes[target, 1] + TOUCH_M:
            self.anchor, self.still_since = box, self.time
        at_rest = self.time - self.still_since >= REST_S
        self.lifted |= box[2] > self.first[target, 2] + LIFTED_M
        moved = abs(centres - self.first).max(axis=1) > DISTURBED_M
        others = [index for index in np.flatnonzero(moved).tolist() if index != target]
        if any(self._in_tray(centres, index) for index in others):
            return "wrong_object"
        # Judged once the gripper has let go, since a box on the move may yet be a wrong one on its way to the tray.
        if at_rest and moved[target]:
            return "collision" if others else "success" if self._in_tray(centres, target) else "dropped"
        if self.time - self.began >= self.timeout_s:
            return "collision" if others else "timeout" if self.lifted else "never_grasped"
        return None

    def _in_tray(self, centres: NDArray[np.float32], index: int) -> bool:
        over = (abs(centres[index, :2] - self.tray_pos[:2]) < self.tray_half[:2]).all()
        return bool(over and centres[index, 2] < self.rest_z[index])
