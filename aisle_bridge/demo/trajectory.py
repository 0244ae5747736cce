"""Times waypoints, and follows them with one joint command a turn."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from aisle_bridge.demo import franka
from aisle_bridge.lockstep import Message, Participant

SPEED, RAMP_S = 0.35, 0.45
"""A leg takes the ramp time, and its length at this speed in m/s."""
LEAD_S = 0.1
"""The arm's kv / kp: a PD controller trails a moving target by this long."""
SAG_GAIN = 4.0
"""How fast, per second, the error that gravity leaves is integrated away."""
GRIPPER_PERIOD_S, FEEDBACK_PERIOD_S = 0.04, 0.5


class Track:
    """Straight legs between waypoints, each from rest to rest with least jerk."""

    def __init__(
        self, joints: NDArray[np.float32], waypoints: NDArray[np.float64], phases: Sequence[str], dt: float
    ) -> None:
        here, legs = np.append(franka.tips_at(joints), 1 - joints[-2:].sum() / franka.STROKE), []
        self.phases: list[str] = []
        for there, phase in zip(waypoints, phases, strict=True):
            steps = round((RAMP_S + float(np.linalg.norm(there[:3] - here[:3])) / SPEED) / dt)
            share = np.linspace(0, 1, steps + 1)[1:, None]
            legs.append(here + (there - here) * share**3 * (10 - 15 * share + 6 * share**2))
            self.phases += [phase] * steps
            here = there
        path = np.concatenate(legs)
        self.grip = path[:, 3:].clip(0, 1)
        self._wanted = np.column_stack(
            (franka.joints_for(path[:, :3]), np.tile((1 - self.grip) * franka.STROKE / 2, 2))
        )
        arm = np.arange(len(joints)) < franka.ARM_JOINTS
        self._commands = self._wanted + arm * LEAD_S * np.gradient(self._wanted, dt, axis=0)
        self._gain, self._sag = arm * SAG_GAIN * dt, np.zeros(len(joints))
        self.step = 0

    @property
    def finished(self) -> bool:
        return self.step == len(self.phases)

    def advance(self, joints: NDArray[np.float32]) -> NDArray[np.float64]:
        """The next joint command, given where the joints are."""
        self._sag += self._gain * (self._wanted[max(self.step - 1, 0)] - joints)
        self.step += 1
        return np.asarray(self._commands[self.step - 1] + self._sag)


class Trajectory(Participant):
    """Also gives the goal's feedback. It stops at a reset, and when the guard objects."""

    def __init__(self) -> None:
        self.track: Track | None = None
        self.goal: Message | None = None
        self.phase, self.turns = "idle", 0

    def on_start(self) -> None:
        self.dt = self.info["dt"]
        self.gripper_turns, self.feedback_turns = (
            max(1, round(s / self.dt)) for s in (GRIPPER_PERIOD_S, FEEDBACK_PERIOD_S)
        )

    def on_goal(self, goal: Message) -> None:
        self.goal, self.phase, self.turns = goal, "look", 0

    def on_joint_state(self, state: Message) -> None:
        self.joints = state.data

    def on_reset_done(self, done: Message) -> None:
        self.track = self.goal = None

    def on_violation(self, violation: Message) -> None:
        self.track, self.phase = None, "halted"

    def on_waypoints(self, waypoints: Message) -> None:
        self.track = Track(self.joints, waypoints.data, waypoints.meta["phases"], self.dt)

    def on_turn(self) -> None:
        if (track := self.track) and not track.finished:
            self.phase = track.phases[track.step]
            if track.step % self.gripper_turns == 0:
                self.send("gripper_cmd", track.grip[track.step])
            self.send("joint_cmd", track.advance(self.joints))
        if self.goal and self.turns % self.feedback_turns == 0:
            self.send("feedback", goal_id=self.goal.meta["goal_id"], t=self.time - self.goal.time, phase=self.phase)
        self.turns += 1
