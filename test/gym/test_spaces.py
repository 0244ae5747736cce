"""The spaces of scenes that have sensors, or commands without limits."""

from contextlib import closing

import gymnasium
import numpy as np
import pytest
from gymnasium.wrappers import RescaleAction

from aisle_bridge.gym import Outcome, Task


class FeelsGravity(Task):
    def judge(self, read, time):
        return Outcome(np.linalg.norm(read("depth_imu")[:, 7:], axis=1), np.zeros(self.n_envs, bool))


def test_the_default_observation_has_the_sensors_that_the_scene_declares_and_a_task_can_read_them(tmp_path):
    (scene := tmp_path / "scene.yaml").write_text("{extends: desk, sensors: {depth_imu: {type: imu, mount: link0}}}")
    with closing(gymnasium.make("AisleScene-v0", scene=scene, engine="mujoco", task=FeelsGravity)) as env:
        seen, _ = env.reset(seed=0)
        assert set(seen) == {"joint_state", "gripper_state", "poses", "depth_imu"}
        assert env.step(seen["joint_state"])[1] == pytest.approx(9.81, abs=1e-3)
        assert (env.observation_space["depth_imu"].low == -np.inf).all()


def test_a_base_without_a_speed_limit_has_finite_bounds_that_can_be_rescaled():
    with closing(RescaleAction(gymnasium.make("AisleScene-v0", scene="mobile", engine="mujoco"), -1, 1)) as env:
        env.reset(seed=0)
        for _ in range(2):
            seen, *_ = env.step(np.float32([0] * 9 + [-0.5, 0]))
        assert seen["base_pose"] == pytest.approx([-0.01, 0, 0])
