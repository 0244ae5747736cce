"""Keeps a quadruped's trunk level on a slope, by its IMU."""

import numpy as np

from aisle_bridge.lockstep import Message, Participant

HIPS = np.array([(0.19, 0.14), (0.19, -0.14), (-0.19, 0.14), (-0.19, -0.14)])
SEGMENT, HEIGHT, KP, KV = 0.213, 0.28, 80, 2.0
STANCE = np.array([(0.25 * side, 0.1, 0) for side in np.sign(HIPS[:, 1])])
"""The feet stand wide, and under the trunk's centre of mass."""


def up_in_own_axes(quaternion: np.ndarray) -> np.ndarray:
    x, y, z, w = quaternion
    return np.array([2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)])


class Leveller(Participant):
    """Shortens the legs under the corners that are too high, and turns the legs' lengths into efforts."""

    def on_reset_done(self, done: Message) -> None:
        self.lengths = np.full(4, HEIGHT)

    def on_imu(self, imu: Message) -> None:
        too_high = HIPS @ up_in_own_axes(imu.data[:4])[:2]
        self.lengths = np.clip(self.lengths - 2 * self.info["dt"] * too_high, 0.15, 0.38)

    def on_joint_state(self, state: Message) -> None:
        self.positions = state.data

    def on_joint_velocity(self, velocity: Message) -> None:
        thighs = np.arccos(self.lengths / (2 * SEGMENT))
        targets = (STANCE + np.outer(thighs, (0, 1, -2))).ravel()
        self.send("joint_cmd", KP * (targets - self.positions) - KV * velocity.data)


class Judge(Participant):
    def on_reset_done(self, done: Message) -> None:
        self.began = self.time

    def on_base_state(self, state: Message) -> None:
        if self.time - self.began >= 2.5:
            tilt = float(np.arccos(min(up_in_own_axes(state.data[3:7])[2], 1)))
            stands = tilt < 0.03 and state.data[2] > 0.5 and np.hypot(*state.data[:2]) < 0.2
            verdict = {"status": "success"} if stands else {"status": "fail", "failure": "not_level"}
            self.send("episode_result", **verdict, metrics={"tilt_rad": tilt})
