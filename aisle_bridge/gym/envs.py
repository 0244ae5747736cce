"""Gymnasium's two interfaces. Keyword arguments that they do not name are the driver's."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from aisle_bridge.errors import AisleError, suggest
from aisle_bridge.gym.driver import SceneDriver

type SceneObservation = dict[str, Any]
type Array = NDArray[Any]

_RENDERING: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 100}


def _checked(render_mode: str | None) -> str | None:
    if render_mode not in (None, "rgb_array"):
        raise AisleError(f"render_mode is '{render_mode}', and the only one is 'rgb_array'")
    return render_mode


def _check_options(options: dict[str, Any] | None, known: Sequence[str] = ()) -> None:
    for name in options or ():
        if name not in known:
            raise ValueError(f"reset has no option '{name}'; {suggest(name, known)}")


def _scene_seed(seed: int | None, generator: np.random.Generator) -> int:
    """A given seed lays the scene out as it does in a graph. Later episodes draw theirs."""
    return int(generator.integers(2**32)) if seed is None else seed % 2**32


class SceneEnv(gymnasium.Env[SceneObservation, Array]):
    metadata = _RENDERING

    def __init__(self, render_mode: str | None = None, **settings: Any) -> None:
        self.render_mode, self.driver = _checked(render_mode), SceneDriver(1, **settings)
        self.observation_space, self.action_space = self.driver.observation_space, self.driver.action_space
        self.metadata = self.metadata | {"render_fps": 1 / self.driver.step_s}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[SceneObservation, dict[str, Any]]:
        _check_options(options)
        super().reset(seed=seed)
        self.driver.begin()
        self.driver.reset({0: (seed := _scene_seed(seed, self.np_random))})
        return self.driver.observe(0), {"seed": seed}

    def step(self, action: Array) -> tuple[SceneObservation, float, bool, bool, dict[str, Any]]:
        rewards, terminated, infos = self.driver.step(np.asarray(action)[None])
        return self.driver.observe(0), float(rewards[0]), bool(terminated[0]), False, infos.get(0, {})

    def render(self) -> Any:
        return self.driver.picture(0) if self.render_mode else None

    def close(self) -> None:
        self.driver.close()


class SceneVectorEnv(VectorEnv[SceneObservation, Array, Array]):
    """All envs in one batched scene. An env whose episode has ended is reset by the next step."""

    metadata = _RENDERING | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self, num_envs: int, max_episode_steps: int | None = None, render_mode: str | None = None, **settings: Any
    ) -> None:
        self.num_envs, self.render_mode, self.driver = (
            num_envs,
            _checked(render_mode),
            SceneDriver(num_envs, **settings),
        )
        self.single_observation_space = self.driver.observation_space
        self.single_action_space = self.driver.action_space
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.metadata = self.metadata | {"render_fps": 1 / self.driver.step_s}
        self._max_steps = max_episode_steps if max_episode_steps and max_episode_steps > 0 else np.inf
        self._steps, self._ended = np.zeros(num_envs, np.int64), np.zeros(num_envs, bool)
        # One for each env, so that how often one env is reset does not change the seeds of another.
        self._generators = [np.random.default_rng() for _ in range(num_envs)]

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[SceneObservation, dict[str, Any]]:
        """Env i gets `seed + i`. With `options={"reset_mask": mask}`, only those envs are reset."""
        _check_options(options, ["reset_mask"])
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
            seed = range(int(seed), int(seed) + self.num_envs)
        seeds = [None] * self.num_envs if seed is None else [each if each is None else int(each) for each in seed]
        mask = np.asarray((options or {}).get("reset_mask", np.ones(self.num_envs, bool)))
        if len(seeds) != self.num_envs or mask.shape != (self.num_envs,) or mask.dtype != bool:
            raise ValueError(f"a list of seeds and a boolean reset_mask each need {self.num_envs} entries")
        if "reset_mask" not in (options or {}):
            self.driver.begin()
        infos = self._reset({env: seeds[env] for env in np.flatnonzero(mask).tolist()})
        return self.driver.observe(slice(None)), infos

    def step(self, actions: Array) -> tuple[SceneObservation, Array, Array, Array, dict[str, Any]]:
        rewards, terminated, found = self.driver.step(actions)
        going = ~self._ended
        self._steps += 1
        infos = self._reset(dict.fromkeys(np.flatnonzero(self._ended).tolist()))
        for env, info in found.items():
            if going[env]:
                self._add_info(infos, info, env)
        terminated, truncated = terminated & going, self._steps >= self._max_steps
        self._ended = terminated | truncated
        return self.driver.observe(slice(None)), np.where(going, rewards, 0.0), terminated, truncated, infos

    def render(self) -> Any:
        return tuple(map(self.driver.picture, range(self.num_envs))) if self.render_mode else None

    def close_extras(self, **_: Any) -> None:
        self.driver.close()

    def _reset(self, given: dict[int, int | None]) -> dict[str, Any]:
        infos: dict[str, Any] = {}
        if given:
            for env, seed in given.items():
                if seed is not None:
                    self._generators[env] = seeding.np_random(seed)[0]
            seeds = {env: _scene_seed(seed, self._generators[env]) for env, seed in given.items()}
            self.driver.reset(seeds)
            self._steps[list(seeds)], self._ended[list(seeds)] = 0, False
            for env, seed in seeds.items():
                self._add_info(infos, {"seed": seed}, env)
        return infos
