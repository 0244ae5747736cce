"""Lets Stable-Baselines3 train on the envs of one scene. It has its own vector interface, and not Gymnasium's."""

from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv
from gymnasium.vector.utils import iterate
from numpy.typing import NDArray
from stable_baselines3.common.vec_env import VecEnv


class SB3VecEnv(VecEnv):
    """Wraps what `gymnasium.make_vec` returns, with or without Gymnasium's vector wrappers around it."""

    def __init__(self, envs: VectorEnv[Any, Any, Any]) -> None:
        self.envs = envs
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)

    def reset(self) -> Any:
        observations, infos = self.envs.reset(seed=self._seeds, options=self._options[0])  # type: ignore[arg-type]
        self.reset_infos = self._by_env(infos)
        self._reset_seeds()
        self._reset_options()
        return observations

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def step_wait(self) -> Any:
        """Stable-Baselines3 expects an env to be reset in the very step in which its episode ends."""
        observations, rewards, terminated, truncated, batched = self.envs.step(self._actions)
        infos, ended = self._by_env(batched), terminated | truncated
        if ended.any():
            last = list(iterate(self.envs.observation_space, observations))
            observations, batched = self.envs.reset(options={"reset_mask": ended.copy()})
            fresh = self._by_env(batched)
            for env in np.flatnonzero(ended):
                infos[env] |= {"terminal_observation": last[env], "TimeLimit.truncated": not terminated[env]}
                self.reset_infos[env] = fresh[env]
        return observations, rewards.astype(np.float32), ended, infos

    def close(self) -> None:
        self.envs.close()

    def get_images(self) -> Any:
        return self.envs.render()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self.envs.unwrapped, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        setattr(self._all_envs(indices), attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> list[Any]:
        return [getattr(self._all_envs(indices), method_name)(*args, **kwargs)] * self.num_envs

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def _all_envs(self, indices: Any) -> Any:
        if indices is not None:
            raise ValueError("the envs are one object, so an attribute or a method is for all of them")
        return self.envs.unwrapped

    def _by_env(self, infos: dict[str, Any]) -> list[dict[str, Any]]:
        """Gymnasium has an array for each key, and under `_key` a mask of the envs that have a value."""
        each: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for key, values in infos.items():
            rows = self._by_env(values) if isinstance(values, dict) else values
            for env in np.flatnonzero(infos.get(f"_{key}", ())):
                each[env][key] = rows[env]
        return each
