"""The demo's first node: it asks for a reset, sets a goal and waits for the verdict, once for each episode."""

import logging
from typing import Literal

from aisle_bridge.errors import AisleError
from aisle_bridge.lockstep import Message, Participant

log = logging.getLogger(__name__)


class EpisodeClient(Participant):
    """Episode i has the run's seed plus i, and that seed also chooses the box to pick."""

    def __init__(self, timeout_s: float = 20.0, reset_mode: Literal[0, 1] = 0) -> None:
        self.timeout_s, self.reset_mode = timeout_s, reset_mode
        self.episode = 0
        self.idle = True

    def on_reset_done(self, done: Message) -> None:
        seed, boxes = done.meta["seed"], self.info["objects"]
        target = boxes[seed % len(boxes)]["name"]
        goal_id = f"{target}-{seed}"
        task = f"Put the {target} box in the tray."
        self.send("goal", goal_id=goal_id, task=task, tier="T1", target_med=target, timeout_s=self.timeout_s, seed=seed)

    def on_reset_refused(self, refusal: Message) -> None:
        raise AisleError(f"the reset was refused: {refusal.meta['error']}")

    def on_feedback(self, feedback: Message) -> None:
        log.debug("feedback: %s", feedback.meta_json)

    def on_episode_result(self, result: Message) -> None:
        self.episode += 1
        self.idle = True

    def on_turn(self) -> None:
        if not self.idle:
            return
        if self.episode == self.run.episodes:
            self.shutdown()
        else:
            seed = (self.run.seed + self.episode) % 2**32
            self.send("reset", [seed, self.reset_mode if self.episode else 0], request_id=f"episode-{self.episode}")
            self.idle = False
