import re
import warnings
from contextlib import ExitStack, closing
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from doubles import KinematicPhysics
from gymnasium.error import ClosedEnvironmentError, ResetNeeded
from gymnasium.utils.env_checker import check_env, data_equivalence

from aisle_bridge.demo.planner import Box, carry
from aisle_bridge.demo.track import Track
from aisle_bridge.errors import AisleError
from aisle_bridge.gym import Outcome, SceneEnv, Task

SCENE, PICK = "AisleScene-v0", "AislePickAndPlace-v0"
IMAGES = ["joint_state", "rgb_overhead", "depth_overhead", "seg_overhead", "rgb_wrist"]
LOW = np.float32([-0.2, 0.5, 0, -2.5, 0, 2.6, 0.8, 0.04, 0.04])


@pytest.fixture
def make(monkeypatch):
    """Makes environments on a shared Genesis scene, which outlives them, or else on the double."""

    def make(name, built=None, num_envs=None, **options):
        if built:
            renderer = built.renderer
            monkeypatch.setattr(built.physics, "close", lambda: None)
            monkeypatch.setattr(built.physics, "renderer", lambda: renderer)
        options["engine"] = (lambda file: built.physics) if built else KinematicPhysics
        env = gymnasium.make_vec(name, num_envs, **options) if num_envs else gymnasium.make(name, **options)
        return stack.enter_context(closing(env))

    with ExitStack() as stack:
        yield make


class TurnedFar(Task):
    """Ends when the first joint passes 1 rad."""

    def judge(self, read, time):
        angle = read("joint_state")[:, 0].astype(float)
        return Outcome(angle, angle > 1, {env: {"far": True} for env in np.flatnonzero(angle > 1).tolist()})


@pytest.mark.parametrize(("name", "observe"), [(SCENE, None), (PICK, IMAGES)])
def test_gymnasiums_checker_passes(make, desk, name, observe):
    env = make(name, desk, observe=observe, render_mode="rgb_array", turns_per_step=7).unwrapped
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        check_env(env)
    advice_on_units = "symmetric and normalized space|m..imum value is -?infinity"
    assert [str(each.message) for each in caught if not re.search(advice_on_units, str(each.message))] == []


def test_images_show_each_envs_own_scene_from_the_reset_on(make, desk, desks):
    envs = make(SCENE, desks, 3, observe=IMAGES, turns_per_step=7, render_mode="rgb_array")
    first, _ = envs.reset(seed=[4, 9, 4])
    later, *_ = envs.step(np.tile(LOW, (3, 1)))
    assert first in envs.observation_space and later in envs.observation_space
    assert first["rgb_overhead"].shape == (3, 480, 640, 3)
    for name in IMAGES[1:]:
        assert (first[name][0] == first[name][2]).all() and (first[name][0] != first[name][1]).any()
        assert (first[name][1] != later[name][1]).any()
    assert (envs.render()[1] == later["rgb_overhead"][1]).all()
    alone, _ = make(SCENE, desk, observe=IMAGES).reset(seed=9)
    assert (alone["rgb_overhead"] == first["rgb_overhead"][1]).all()


def test_a_policy_that_does_the_task_is_rewarded_and_one_that_drops_the_box_is_not(make, desks):
    envs = make(PICK, desks, 3)
    seen, _ = envs.reset(seed=1)
    assert seen["target"].tolist() == [1, 2, 3]
    sizes, tracks = np.array([body["size"] for body in envs.driver.info["objects"]]), []
    for env, spot in enumerate(([0.35, -0.45, 0.04], [0.35, 0.45, 0])):
        centres = seen["poses"][env].reshape(-1, 7)[:, :3]
        boxes = [Box(centre + size * (0, 0, 0.5), size) for centre, size in zip(centres, sizes, strict=True)]
        waypoints = carry(boxes, seen["target"][env], np.array(spot))
        tracks.append(Track.through(seen["joint_state"][env], waypoints.items(), 0.01))
    actions, endings = seen["joint_state"], []
    for _ in range(max(len(track.phases) for track in tracks)):
        for env, track in enumerate(tracks):
            if not track.finished:
                actions[env] = track.advance(seen["joint_state"][env])
        seen, rewards, terminated, truncated, infos = envs.step(actions)
        assert not truncated.any() and not rewards[~terminated].any()
        for env in np.flatnonzero(terminated):
            endings.append((env, rewards[env], infos["verdict"][env]))
            tracks[env].step = len(tracks[env].phases)
    assert sorted(endings) == [(0, 1, "success"), (1, 0, "dropped")]


def test_resetting_one_env_changes_nothing_that_another_observes(make, desks):
    envs = make(SCENE, desks, 3, max_episode_steps=70)

    def rollout(resets):
        seen, _ = envs.reset(seed=[3, 0, 8])
        for step in range(120):
            if step in resets:
                seen, _ = envs.reset(options={"reset_mask": np.array([True, False, False])})
            yield np.hstack((seen["joint_state"], seen["poses"]))
            seen, *_ = envs.step(seen["joint_state"] + (LOW - seen["joint_state"]).clip(-1.2, 1.2))

    undisturbed, disturbed = np.array([*rollout([])]), np.array([*rollout([5, 50, 51, 64, 100])])
    assert abs(undisturbed[70] - undisturbed[0])[1:, 9:].max() > 0.02, "an arm must hit a box"
    assert disturbed[:, 1:].tobytes() == undisturbed[:, 1:].tobytes()
    assert (disturbed[:, 0] != undisturbed[:, 0]).any()


def test_the_vector_env_does_what_gymnasiums_own_does_with_single_envs(make):
    options = {"task": TurnedFar, "max_episode_steps": 9, "observe": ["joint_state"], "turns_per_step": 2}
    ours, theirs = make(SCENE, None, 3, **options), make(SCENE, None, 3, vectorization_mode="sync", **options)
    assert (ours.observation_space, ours.action_space) == (theirs.observation_space, theirs.action_space)
    assert data_equivalence(ours.reset(seed=3), theirs.reset(seed=3), exact=True)
    ours.action_space.seed(0)
    endings = np.zeros(2)
    for _ in range(80):
        actions = ours.action_space.sample()
        result = ours.step(actions)
        assert data_equivalence(result, theirs.step(actions), exact=True)
        endings += np.sum(result[2:4], axis=1)
    assert endings.all(), "episodes must end in both ways"


def test_a_seed_and_actions_give_one_digest(make):
    def digest(seed, angle):
        envs.reset(seed=seed)
        for _ in range(10):
            envs.step(np.full((2, 9), angle))
        return envs.driver.digest

    envs = make(SCENE, None, 2, observe=["rgb_wrist"])
    assert digest(1, 0.5) == digest(1, 0.5) not in (digest(2, 0.5), digest(1, 0.6))


def test_a_camera_keeps_its_rate_and_its_last_frame_is_held(make):
    env = make(SCENE, observe="rgb_wrist")
    frames = [env.reset(seed=0)[0]["rgb_wrist"]] + [env.step(LOW)[0]["rgb_wrist"] for _ in range(10)]
    assert [step for step in range(1, 11) if (frames[step] != frames[step - 1]).any()] == [1, 4, 7, 10]


@pytest.mark.parametrize(("action", "cause"), [(LOW[:7], "9 numbers"), (LOW * np.nan, "NaN"), (["a"] * 9, "numbers")])
def test_a_bad_action_is_refused_and_changes_nothing(make, action, cause):
    env = make(SCENE).unwrapped
    env.reset(seed=0)
    env.step(LOW)
    clean = env.driver.digest
    env.reset(seed=0)
    with pytest.raises(ValueError, match=cause):
        env.step(action)
    env.step(LOW)
    assert env.driver.digest == clean


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"observe": ["rgb_overhed"]}, "did you mean 'rgb_overhead'"),
        ({"observe": ["oracle_state"]}, "verifier"),
        ({"scene": "dsk"}, "built-in scenes are: .*desk"),
        ({"turns_per_step": 0}, "turns_per_step"),
        ({"render_mode": "human"}, "rgb_array"),
    ],
)
def test_a_bad_setting_is_named(options, cause):
    with pytest.raises(AisleError, match=cause):
        SceneEnv(engine=KinematicPhysics, **options)


def test_a_task_that_reads_an_unknown_port_is_told_the_nearest(make):
    class Misspelt(Task):
        def judge(self, read, time):
            return read("joint_states")

    env = make(SCENE, task=Misspelt)
    env.reset()
    with pytest.raises(AisleError, match="did you mean 'joint_state'"):
        env.step(LOW)


def test_a_mobile_scene_appends_its_base_to_the_action(make):
    env = make(SCENE, scene="mobile", turns_per_step=10)
    seen, _ = env.reset(seed=0)
    seen, *_ = env.step([*seen["joint_state"], 0.5, 0])
    assert seen in env.observation_space
    assert seen["base_pose"] == pytest.approx([0.05, 0, 0])


def test_it_steps_only_between_a_reset_and_its_closing(make):
    envs = make(SCENE, None, 2)
    with pytest.raises(ResetNeeded):
        envs.step(np.zeros((2, 9)))
    with pytest.raises(ValueError, match="2 entries"):
        envs.reset(seed=[1])
    envs.reset()
    envs.close()
    with pytest.raises(ClosedEnvironmentError):
        envs.reset()


def test_an_unknown_option_of_reset_is_refused(make):
    with pytest.raises(ValueError, match="no option 'target'"):
        make(SCENE).reset(options={"target": 1})
    with pytest.raises(ValueError, match="did you mean 'reset_mask'"):
        make(SCENE, None, 2).reset(options={"resetmask": np.ones(2, bool)})


def test_stable_baselines_gets_from_one_scene_what_it_gets_from_its_own_single_envs(make):
    from stable_baselines3.common.vec_env import DummyVecEnv

    from aisle_bridge.gym.sb3 import SB3VecEnv

    options = {"task": TurnedFar, "max_episode_steps": 9, "observe": ["joint_state"], "turns_per_step": 2}
    ours, theirs = SB3VecEnv(make(SCENE, None, 3, **options)), DummyVecEnv([lambda: make(SCENE, **options)] * 3)
    for envs in (ours, theirs):
        envs.seed(3)
    assert (ours.reset()["joint_state"] == theirs.reset()["joint_state"]).all()
    rng, endings = np.random.default_rng(0), set()
    for _ in range(60):
        actions = rng.uniform(-4, 4, (3, 9))
        (seen, *got, infos), (expected, *wanted, their_infos) = ours.step(actions), theirs.step(actions)
        assert data_equivalence((seen["joint_state"], *got), (expected["joint_state"], *wanted), exact=True)
        for env in np.flatnonzero(got[1]):
            for key in ("terminal_observation", "TimeLimit.truncated"):
                assert data_equivalence(infos[env][key], their_infos[env][key], exact=True)
            assert ours.reset_infos[env] == theirs.reset_infos[env]
            endings.add(infos[env]["TimeLimit.truncated"])
    assert endings == {False, True}


def test_a_rover_is_driven_by_a_twist_and_observes_its_sensors():
    env = gymnasium.make(SCENE, scene=Path(__file__).parents[2] / "examples/rover/scene.yaml", engine="mujoco")
    first, _ = env.reset(seed=1)
    seen = [env.step(np.float32([-0.2, 0]))[0] for _ in range(25)][-1]
    assert env.action_space.shape == (2,) and seen["odom"][0] == pytest.approx(-0.1, abs=0.01)
    assert first["scan"][0] - seen["scan"][0] == pytest.approx(0.1, abs=0.03)
