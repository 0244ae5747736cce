"""Any scene as a Gymnasium environment. Importing this registers `AisleScene-v0` and `AislePickAndPlace-v0`."""

import gymnasium

from aisle_bridge.gym.envs import SceneEnv, SceneVectorEnv
from aisle_bridge.gym.tasks import Outcome, PickAndPlace, Task

__all__ = ["Outcome", "PickAndPlace", "SceneEnv", "SceneVectorEnv", "Task"]

for _id, _task in {"AisleScene-v0": Task, "AislePickAndPlace-v0": PickAndPlace}.items():
    gymnasium.register(
        _id,
        entry_point=f"{__name__}:SceneEnv",
        vector_entry_point=f"{__name__}:SceneVectorEnv",
        max_episode_steps=2000,
        kwargs={"task": _task},
    )
