"""The last node before the bridge: no command passes it outside the joints' limits."""

import math

import numpy as np

from aisle_bridge.lockstep import Message, Participant


class LimitGuard(Participant):
    """Clamps a target to its joint's range and to `max_speed` from the last one, and reports that it had to."""

    def __init__(self, max_speed: float = 2.175) -> None:
        self.max_speed = max_speed

    def on_start(self) -> None:
        joints = self.info["joints"]
        self.home = self.last = np.array([joint["home"] for joint in joints], float)
        self.low, self.high = (
            np.array([open_end if joint["limits"][side] is None else joint["limits"][side] for joint in joints])
            for side, open_end in enumerate((-math.inf, math.inf))
        )
        self.stride = self.max_speed * self.info["dt"]
        self.start, self.moved_at = self.home, -1.0

    def on_gripper_cmd(self, command: Message) -> None:
        if command.data.shape == (1,) and 0 <= command.data[0] <= 1:
            self.send("gripper_cmd", command.data)
        else:
            self.send("violation", port="gripper_cmd", cause="it is not one number from 0 to 1")

    def on_joint_cmd(self, command: Message) -> None:
        wanted = command.data
        if wanted.shape != self.last.shape or not math.isfinite(wanted.sum()):
            self.send("violation", port="joint_cmd", cause=f"it is not {self.last.size} finite numbers")
            return
        if self.time != self.moved_at:  # several commands in one turn share one stride
            self.start, self.moved_at = self.last, self.time
        low, high = np.maximum(self.low, self.start - self.stride), np.minimum(self.high, self.start + self.stride)
        self.last = np.minimum(np.maximum(wanted, low), high)
        self.send("joint_cmd", self.last)
        if (excess := abs(self.last - wanted)).max() > 1e-6:
            joint = self.info["joints"][excess.argmax()]["name"]
            self.send("violation", port="joint_cmd", cause=f"{joint} is beyond its range or speed")

    def on_teleported(self, done: Message) -> None:
        self.start = self.last = self.home
