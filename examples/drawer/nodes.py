"""Opens a drawer, by inverse kinematics."""

import numpy as np
from scipy.spatial.transform import Rotation

from aisle_bridge.lockstep import Message, Participant
from aisle_bridge.sim.kinematics import Kinematics

# Seconds, the tool's place from the closed drawer's handle, and the gripper's command.
PLAN = [(1.0, (0, 0, 0.12), 0), (1.6, (0, 0, 0), 0), (1.9, (0, 0, 0), 0), (2.2, (0, 0, 0), 1), (3.2, (-0.18, 0, 0), 1)]


class Opener(Participant):
    def on_start(self) -> None:
        self.arm = Kinematics(self.info)

    def on_reset_done(self, done: Message) -> None:
        self.began, self.path = self.time, []

    def on_handle(self, pose: Message) -> None:
        if not self.path:
            self.plan(pose.data[:3], Rotation.from_quat(pose.data[3:]))
        times, *columns = np.transpose(self.path)
        *joints, grip = (np.interp(self.time - self.began, times, column) for column in columns)
        self.send("joint_cmd", joints)
        self.send("gripper_cmd", [grip])

    def plan(self, handle: np.ndarray, turn: Rotation) -> None:
        """The tool points down, and goes from one place to the next along a straight line."""
        down, joints = (turn * Rotation.from_euler("x", np.pi)).as_quat(), self.arm.home
        times, places, grips = zip(*PLAN, strict=True)
        self.path = [[0, *joints, 0]]
        for time in np.arange(times[0], times[-1] + 0.01, 0.1):
            place = [np.interp(time, times, axis) for axis in np.transpose(places)]
            joints = self.arm.solve(handle + turn.apply(place), down, start=joints).joints
            self.path.append([time, *joints, np.interp(time, times, grips)])


class Judge(Participant):
    def on_oracle_joints(self, joints: Message) -> None:
        if joints.data[0] > 0.15:
            self.send("episode_result", status="success")
