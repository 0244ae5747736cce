"""The last node before the bridge: no command passes it outside the joints' limits."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aisle_bridge.lockstep import Message, Participant


class LimitGuard(Participant):
    """Clamps a target to its joint's range and to `max_speed` from the last one, and reports that it had to.

    The handlers rely on a turn's inputs being handled in the order of their names.
    """

    def __init__(self, max_speed: float = 2.175) -> None:
        self.max_speed = max_speed

    def on_start(self) -> None:
        joints = self.info["joints"]
        self.home = self.last = np.array([joint["home"] for joint in joints], float)
        self.low, self.high = (
            np.array([open_end if joint["limits"][side] is None else joint["limits"][side] for joint in joints])
            for side, open_end in enumerate((-math.inf, math.inf))
        )
        self.max_step = self.max_speed * self.info["dt"]
        self.start, self.moved_at, self.overridden_at = self.home, -1.0, -1.0

    def on_after_teleport(self, done: Message) -> None:
        self.start = self.last = self.home

    def on_behavioral_cmd(self, command: Message) -> None:
        """The reset service moves the arm in this turn, within the same limits. The controller is ignored meanwhile."""
        self.overridden_at = self.time
        self._move(command.data)

    def on_gripper_cmd(self, command: Message) -> None:
        if self.time == self.overridden_at:
            return
        if command.data.shape == (1,) and 0 <= command.data[0] <= 1:
            self.send("gripper_cmd", command.data)
        else:
            self.send("violation", port="gripper_cmd", cause="it is not one number from 0 to 1")

    def on_joint_cmd(self, command: Message) -> None:
        if self.time != self.overridden_at and (cause := self._move(command.data)):
            self.send("violation", port="joint_cmd", cause=cause)

    def _move(self, wanted: NDArray[Any]) -> str | None:
        """Passes on as much of a command as is safe, and says why if that is not all."""
        if wanted.shape == self.last.shape:
            if self.time != self.moved_at:  # several commands in one turn share one max_step
                self.start, self.moved_at = self.last, self.time
            inside = (abs(wanted - self.start) <= self.max_step) & (wanted >= self.low) & (wanted <= self.high)
            if np.count_nonzero(inside) == inside.size:
                self.last = wanted
                self.send("joint_cmd", wanted)
                return None
        if wanted.shape != self.last.shape or not np.isfinite(wanted).all():
            return f"it is not {self.last.size} finite numbers"
        self.last = wanted.clip(self.start - self.max_step, self.start + self.max_step).clip(self.low, self.high)
        self.send("joint_cmd", self.last)
        if (excess := abs(self.last - wanted)).max() > 1e-6:
            return f"{self.info['joints'][excess.argmax()]['name']} is beyond its range or speed"
        return None
