import json
from pathlib import Path

import numpy as np
import pytest
from doubles import KinematicPhysics
from hypothesis import given, settings
from hypothesis import strategies as st

from aisle_bridge.lockstep import ALL_ENVS
from aisle_bridge.lockstep.faults import Code, Fault
from aisle_bridge.lockstep.participant import RunSettings
from aisle_bridge.runs.embedded import load
from aisle_bridge.runs.runtime.loaded_graph import LoadedGraph
from aisle_bridge.runs.runtime.session import Session
from aisle_bridge.sim.description.scene_file import SceneFile, builtin_scenes
from aisle_bridge.sim.physics import StepFailed
from aisle_bridge.sim.scene import Scene

from .nodes import Sweeper

NODES = Path(__file__).with_name("nodes.py")
HOME = [0, -0.785, 0, -2.356, 0, 1.571, 0.785, 0.04, 0.04]
FIRST_RESETS = [[0, "reset", [seed, 0], env] for env, seed in enumerate((5, 6, 10))]
BOXES = slice(9, None)


class Run:
    """A graph of three envs, with all that the bridge said and the state after each step."""

    def __init__(self, folder, nodes, scene=None, watch=(), settings=None, jitter=None, episode_s=10, **bridge):
        inputs = {port: f"{name}/{port}" for name, node in nodes.items() for port in node["outputs"]}
        watcher = {"class": "aisle_bridge.demo.video:Video", "inputs": {port: f"bridge/{port}" for port in watch}}
        graph = {
            "n_envs": 3,
            "episode_s": episode_s,
            "nodes": nodes | {"watcher": watcher} if watch else nodes,
            "bridge": {"inputs": inputs} | bridge,
        }
        (folder / "graph.yaml").write_text(json.dumps(graph))
        project = load(folder / "graph.yaml")
        scene = scene or Scene(project.scene, KinematicPhysics)
        self.messages, states = [], {}
        with Session(LoadedGraph(project, scene), settings or RunSettings(), jitter) as session:
            session.forward(["bridge"], lambda mark: self.messages.extend(mark.messages))
            session.host(project.graph.nodes)
            session.start()
            while not session.finished:
                session.commit()
                states.setdefault(session.bridge.stamp.sim_time_ns, scene.state())
        self.states, self.summary = np.array(list(states.values())), session.summary()

    def on(self, port, env=None):
        return [message for message in self.messages if message.port == port and env in (None, message.env_id)]


def script(entries, steps):
    ports = sorted({entry[1] for entry in entries})
    return {"script": {"class": f"{NODES}:Script", "params": {"entries": entries, "steps": steps}, "outputs": ports}}


def sweep(folder, scene, turns, batched, env=0, **options):
    inputs = {"joint_state": "bridge/joint_state", "poses": "bridge/poses"}
    sweeper = {"class": f"{NODES}:Sweeper", "inputs": inputs, "outputs": ["joint_cmd"]}
    resets = FIRST_RESETS + [[turn, "reset", [turn, 0], env] for turn in turns]
    return Run(folder, script(resets, 150) | {"sweeper": sweeper}, scene, batched=batched, **options)


def turned(angle):
    return [angle, *HOME[1:]]


def test_envs_track_different_targets(tmp_path, desks):
    targets = [[1, "joint_cmd", turned(0.5), 0], [1, "joint_cmd", turned(-0.4), 1], [1, "gripper_cmd", [1], 1]]
    run = Run(tmp_path, script(FIRST_RESETS + targets, 100), desks, watch=["joint_state", "gripper_state"])
    assert [run.on("joint_state", env)[-1].data[0] for env in range(3)] == pytest.approx([0.5, -0.4, 0], abs=0.01)
    assert [run.on("gripper_state", env)[-1].data[0] for env in range(3)] == pytest.approx([0, 1, 0], abs=0.02)
    assert [message.seq for message in run.on("joint_state", 2)] == list(range(1, 101))


@pytest.mark.parametrize("batched", [False, True])
def test_resetting_one_env_at_any_moment_leaves_the_others_unchanged_to_the_bit(tmp_path, desks, batched):
    undisturbed = sweep(tmp_path, desks, [], batched).states
    assert (abs(undisturbed[-1] - undisturbed[0])[:, BOXES].max(axis=1) > 0.05).all(), "each arm must hit a box"
    after_every_step, back_to_back = range(2, 300, 2), [1, 60, 61, 62, 95, 96]
    for env, turns in ((0, after_every_step), (1, back_to_back), (2, [77])):
        states, others = sweep(tmp_path, desks, list(turns), batched, env).states, np.arange(3) != env
        assert states[:, others].tobytes() == undisturbed[:, others].tobytes()
        assert (states[:, env] != undisturbed[:, env]).any()


@settings(max_examples=15)
@given(turns=st.sets(st.integers(1, 150)), batched=st.booleans(), jitter=st.none() | st.integers(0, 99))
def test_no_schedule_of_resets_changes_what_another_env_does(tmp_path_factory, turns, batched, jitter):
    folder = tmp_path_factory.mktemp("graph")
    disturbed = sweep(folder, None, sorted(turns), batched, jitter=jitter)
    assert disturbed.states[:, 1:].tobytes() == sweep(folder, None, [], batched).states[:, 1:].tobytes()


def crash(scene, resets):
    """The states of 80 steps into the boxes, with these resets by step. It reads no link's pose, unlike a graph."""
    states = []
    for step in range(80):
        if step in resets:
            scene.reset(resets[step])
        scene.apply("joint_cmd", slice(None), Sweeper.LOW)
        scene.step()
        states.append(scene.state())
    return np.array(states)


def test_a_reset_that_nobody_observes_leaves_the_other_envs_unchanged_too(desks):
    first = {0: {0: 5, 1: 6, 2: 10}}
    disturbed = crash(desks, {step: {0: step} for step in range(80)} | first)
    assert disturbed[:, 1:].tobytes() == crash(desks, first)[:, 1:].tobytes()


def test_looking_at_the_scene_after_a_reset_does_not_change_the_episode(desks):
    unseen = crash(desks, {0: {0: 5, 1: 6, 2: 10}})
    desks.reset({0: 5, 1: 6, 2: 10})
    desks.link_poses(), desks.physics.link_velocities()
    assert crash(desks, {}).tobytes() == unseen.tobytes()


def test_a_reset_in_mid_contact_leaves_nothing_of_the_last_episode(desks):
    fresh = crash(desks, {0: {0: 5, 1: 6, 2: 10}})[:, 0]
    assert abs(fresh[-1] - fresh[0])[BOXES].max() > 0.05
    assert crash(desks, {0: {2: 5}})[:, 2].tobytes() == fresh.tobytes()


def test_a_batched_graph_gives_the_same_states_with_one_message_a_port(tmp_path, desks):
    one_by_one, batched = sweep(tmp_path, desks, [40], False), sweep(tmp_path, desks, [40], True)
    assert batched.states.tobytes() == one_by_one.states.tobytes()
    assert {(message.env_id, message.data.shape) for message in batched.on("joint_state")} == {(ALL_ENVS, (3, 9))}
    assert (len(batched.on("joint_state")), len(one_by_one.on("joint_state"))) == (150, 450)


def test_a_batched_snapshot_brings_no_news_of_envs_that_were_not_reset(tmp_path, desks):
    poses = sweep(tmp_path, desks, [90], True).on("poses")
    index = next(index for index, message in enumerate(poses) if message.stamp.turn == 91)
    changed = (poses[index].data != poses[index - 1].data).any(axis=1)
    assert changed.tolist() == [True, False, False]


def test_a_reset_turn_keeps_the_commands_of_other_envs_and_the_schedule(tmp_path):
    entries = [[3, "reset", [7, 0], 0], [3, "joint_cmd", [turned(1)] * 3, ALL_ENVS]]
    run = Run(tmp_path, script(FIRST_RESETS + entries, 100), watch=["poses", "reset_done"])
    assert run.states[-1, :, 0] == pytest.approx([0, 1, 1], abs=1e-3)
    assert [(done.env_id, done.meta["seed"]) for done in run.on("reset_done")] == [(0, 5), (1, 6), (2, 10), (0, 7)]
    assert [message.time for message in run.on("poses", 0)[:4]] == [0, 0.02, 0.07, 0.14]
    assert [message.time for message in run.on("poses", 1)[:3]] == [0, 0.07, 0.14]


def test_coalesced_commands_are_counted_for_their_env(tmp_path):
    entries = [[1, "joint_cmd", turned(angle), 1] for angle in (1, 2, 3)]
    run = Run(tmp_path, script(FIRST_RESETS + entries, 2), watch=["joint_state"], batched=True)
    assert run.on("joint_state")[-1].meta["dropped"] == [0, 2, 0]


def test_cameras_serve_the_envs_that_a_graph_asks_for(tmp_path, desks):
    run = Run(tmp_path, script(FIRST_RESETS, 7), desks, watch=["depth_overhead"], camera_envs=[2, 1])
    assert [picture.env_id for picture in run.on("depth_overhead")] == [1, 2] * 2
    for picture in run.on("depth_overhead"):
        for env in range(3):
            x, y, z = desks.read("oracle_state")[env].reshape(-1, 7)[:, :3].T
            top = 1.2 - z - [0.05, 0.045, 0.055, 0.0425, 0.0475]
            pixels = np.rint([239.5 - y * 461.04 / top, 319.5 + (x - 0.55) * 461.04 / top]).astype(int)
            seen = np.allclose(picture.data.reshape(480, 640)[*pixels], top, atol=0.002)
            assert seen == (env == picture.env_id)


@pytest.mark.parametrize(
    ("entries", "code", "cause"),
    [
        ([[1, "joint_cmd", HOME, None]], Code.BAD_ENV, "env_id is missing"),
        ([[1, "gripper_cmd", [1], 3]], Code.BAD_ENV, "envs 0 to 2"),
        ([[1, "reset", [0, 0], None]], Code.BAD_ENV, "env_id is missing"),
        ([[1, "reset", [0, 0], ALL_ENVS]], Code.BAD_ENV, "envs 0 to 2"),
        ([[1, "joint_cmd", [HOME] * 2, ALL_ENVS]], Code.BAD_COMMAND, "3 x 9"),
        ([[1, "joint_cmd", [HOME] * 3, ALL_ENVS], [1, "joint_cmd", HOME, 0]], Code.BAD_COMMAND, "batched and single"),
        ([[1, "reset", [0, 0], 1]] * 2, Code.BAD_RESET, "env 1 is reset twice"),
    ],
)
def test_a_command_that_is_not_clearly_for_an_env_ends_the_run(tmp_path, entries, code, cause):
    with pytest.raises(Fault, match=cause) as caught:
        Run(tmp_path, script(FIRST_RESETS + entries, 5))
    assert (caught.value.code, caught.value.turn) == (code, 1)


def test_turn_0_must_reset_every_env(tmp_path):
    with pytest.raises(Fault, match="NO_FIRST_RESET"):
        Run(tmp_path, script(FIRST_RESETS[:2], 5))


def test_a_step_that_genesis_cannot_keep_finite_names_its_env(desks):
    desks.reset({0: 0, 1: 0, 2: 0})
    desks.apply("joint_cmd", 1, np.float32(np.nan))
    desks.physics.feedforward[1] = np.nan
    with pytest.raises(StepFailed, match=r"in env 1: .*'nan'") as caught:
        desks.step()
    assert caught.value.envs == [1]


def test_a_step_that_mujoco_cannot_keep_finite_names_its_envs():
    scene = Scene(SceneFile(builtin_scenes()["desk"], 20, engine="mujoco"))
    scene.show(np.where(np.arange(20)[:, None] < 8, scene.state(), np.nan))
    with pytest.raises(StepFailed, match=r"in env 8, 9, .*, 17 and 2 more: Nan"):
        scene.step()


def episodes(folder, turns, count):
    referee = {"class": f"{NODES}:Referee", "verifier": True, "params": {"env": 1, "turns": turns}}
    nodes = {"referee": referee | {"outputs": ["episode_result"]}}
    run = Run(folder, nodes, watch=["reset_done"], settings=RunSettings(seed=10, episodes=count), episode_s=0.2)
    return run.summary, [(done.time, done.env_id, done.meta["seed"]) for done in run.on("reset_done")]


def test_each_env_has_its_own_episodes_and_seeds(tmp_path):
    summary, resets = episodes(tmp_path, [5], 2)
    assert resets == [(0, 0, 10), (0, 1, 11), (0, 2, 12), (0.05, 1, 14), (0.2, 0, 13), (0.2, 2, 15)]
    assert (summary["episodes"], summary["sim_s"]) == (6, 0.4)
    assert [result["env_id"] for result in summary["results"] if result["failure"] != "no_verdict"] == [1]


def test_a_verdict_in_the_turn_of_the_timeout_does_not_end_the_next_episode(tmp_path):
    _, resets = episodes(tmp_path, [21], 3)
    assert [time for time, env, _ in resets if env == 1] == [0, 0.2, 0.4]
