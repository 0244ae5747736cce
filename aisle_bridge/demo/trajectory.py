"""Follows waypoints with one joint command a turn."""

from aisle_bridge.demo.track import Track
from aisle_bridge.lockstep import Message, Participant

GRIPPER_PERIOD_S, FEEDBACK_PERIOD_S = 0.04, 0.5


class Trajectory(Participant):
    """Also sends feedback on the goal. It stops at a reset, and when the guard reports a violation."""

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
        self.track = Track.through(self.joints, zip(waypoints.meta["phases"], waypoints.data, strict=True), self.dt)

    def on_turn(self) -> None:
        if (track := self.track) and not track.finished:
            self.phase = track.phases[track.step]
            if track.step % self.gripper_turns == 0:
                self.send("gripper_cmd", track.grip[track.step])
            self.send("joint_cmd", track.advance(self.joints))
        if self.goal and self.turns % self.feedback_turns == 0:
            self.send("feedback", goal_id=self.goal.meta["goal_id"], t=self.time - self.goal.time, phase=self.phase)
        self.turns += 1
