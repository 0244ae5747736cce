"""Judges an episode from the true poses, which no other node may see."""

from aisle_bridge.demo.judge import Judge
from aisle_bridge.lockstep import Message, Participant


class Verifier(Participant):
    def __init__(self, tray: str = "tray") -> None:
        self.tray = tray
        self.goal: Message | None = None

    def on_start(self) -> None:
        self.judge = Judge(self.info, self.tray)

    def on_goal(self, goal: Message) -> None:
        self.goal, meta = goal, goal.meta
        self.judge.begin(0, self.judge.names.index(meta["target_med"]), self.time + meta["timeout_s"])

    def on_gripper_state(self, state: Message) -> None:
        self.gripper = state

    def on_oracle_state(self, oracle: Message) -> None:
        if (goal := self.goal) and (verdict := self.judge.verdicts(oracle.data, self.gripper.data, self.time).get(0)):
            self.send(
                "episode_result",
                status="success" if verdict == "success" else "fail",
                failure=None if verdict == "success" else verdict,
                t_end=round(self.time - goal.time, 9),
                verifier="oracle",
                goal_id=goal.meta["goal_id"],
                seed=goal.meta["seed"],
            )
            self.goal = None
