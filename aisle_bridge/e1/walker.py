"""The vendor's walking policy as a lockstep participant, for the built-in scene `e1`."""

import os
from pathlib import Path

import numpy as np

from aisle_bridge.e1.driver.config import policy_path
from aisle_bridge.e1.emulation.gait import Floats, Gait
from aisle_bridge.errors import AisleError
from aisle_bridge.lockstep.messages import Message
from aisle_bridge.lockstep.participant import Participant

POLICY_VARIABLE = "AISLE_E1_POLICY"


class Walker(Participant):
    """Holds the stick at `x` and `yaw`, or where the optional input `stick` last put it. It drives one env."""

    def __init__(self, x: float = 0.0, yaw: float = 0.0, policy: Path | None = None) -> None:
        if not (policy or os.environ.get(POLICY_VARIABLE)):
            raise AisleError(f"Set {POLICY_VARIABLE} or the param `policy` to policy/policy_walk.onnx in the E1's SDK.")
        self._gait = Gait(str(policy_path(policy or Path(os.environ[POLICY_VARIABLE]))))
        self._stick, self._episodes = (x, yaw), 0
        self._sensed: dict[str, Floats] = {}

    def on_imu(self, message: Message) -> None:
        self._sensed["imu"] = message.data

    def on_joint_state(self, message: Message) -> None:
        self._sensed["joints"] = message.data

    def on_joint_velocity(self, message: Message) -> None:
        self._sensed["speeds"] = message.data

    def on_reset_done(self, message: Message) -> None:
        self._gait.reset((self.run.seed, self._episodes))
        self._episodes += 1
        self._sensed = {}

    def on_stick(self, message: Message) -> None:
        x, yaw = np.clip(message.data, -1, 1).tolist()
        self._stick = x, yaw

    def on_turn(self) -> None:
        match self._sensed:
            case {"imu": imu, "joints": joints, "speeds": speeds}:
                self.send("joint_cmd", self._gait.targets(*self._stick, imu[:4], imu[4:7], joints, speeds))
