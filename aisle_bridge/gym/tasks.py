"""Tasks, which give an episode its reward and its end. Every array has a row for each env."""

from collections.abc import Callable, Mapping
from math import inf
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from aisle_bridge.demo.judge import Judge
from aisle_bridge.errors import AisleError

type ReadPort = Callable[[str], NDArray[Any]]
"""Gives the present value of any port that is no camera's, `oracle_state` included."""


class Outcome(NamedTuple):
    rewards: NDArray[np.float64]
    terminated: NDArray[np.bool_]
    infos: Mapping[int, dict[str, Any]] = {}
    """For the envs that have any."""


class Task:
    """Rewards nothing and never ends. Derive yours from it; `info` is the scene's `bridge_info`."""

    def __init__(self, info: Mapping[str, Any]) -> None:
        self.n_envs: int = info["n_envs"]
        self.goal_spaces: dict[str, spaces.Space[Any]] = {}
        """What the task adds to one env's observation."""
        self.goals: dict[str, NDArray[Any]] = {}
        """The present values of these additions."""

    def reset(self, env: int, seed: int) -> None:
        """An episode has begun."""

    def judge(self, read: ReadPort, time: float) -> Outcome:
        """Called after each step, with the simulated seconds."""
        return Outcome(np.zeros(self.n_envs), np.zeros(self.n_envs, bool))


class PickAndPlace(Task):
    """The demo's task under the demo's rules: 1 for standing the box `target` in the tray, and otherwise 0."""

    def __init__(self, info: Mapping[str, Any]) -> None:
        super().__init__(info)
        if info["embodiment"] != "franka" or "tray" not in info["fixtures"] or not info["objects"]:
            raise AisleError("pick and place needs a Franka, boxes and a tray; for other scenes use AisleScene-v0")
        self._judge = Judge(info)
        self.goal_spaces["target"] = spaces.Discrete(len(self._judge.names))
        self.goals["target"] = np.zeros(self.n_envs, np.int64)

    def reset(self, env: int, seed: int) -> None:
        target = self.goals["target"][env] = seed % len(self._judge.names)
        self._judge.begin(env, target, inf)

    def judge(self, read: ReadPort, time: float) -> Outcome:
        rewards, terminated, infos = np.zeros(self.n_envs), np.zeros(self.n_envs, bool), {}
        for env, verdict in self._judge.verdicts(read("oracle_state"), read("gripper_state"), time).items():
            rewards[env], terminated[env] = verdict == "success", True
            infos[env] = {"verdict": verdict, "is_success": verdict == "success"}
        return Outcome(rewards, terminated, infos)
