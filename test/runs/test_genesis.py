"""Replay on the real engine and renderer."""

from contextlib import closing

import numpy as np
import pytest

from aisle_bridge.lockstep.participant import RunSettings
from aisle_bridge.runs.embedded import load, run_on
from aisle_bridge.runs.project import DEMO_GRAPH
from aisle_bridge.runs.recording.reader import Recording
from aisle_bridge.runs.replay.node import NodeReplay
from aisle_bridge.runs.replay.rebuild import check_environment, recorded_project
from aisle_bridge.runs.replay.scene import replay
from aisle_bridge.runs.runtime.loaded_graph import LoadedGraph
from runs.rig import forge, nudge, project, record


def load_for_replay(recording, scene):
    loaded = LoadedGraph(recorded_project(recording), scene)
    assert check_environment(recording, loaded) == []
    return loaded


def test_the_demo_replays_to_the_bit_with_its_grasp_and_its_images(tmp_path, desk):
    summary = run_on(LoadedGraph(load(DEMO_GRAPH), desk), RunSettings(seed=2, out=tmp_path), taps=False)
    run = Recording(tmp_path)
    loaded = load_for_replay(run, desk)
    replayed = replay(run, loaded)
    assert summary["successes"] == 1
    assert (replayed["ok"], replayed["turns"], replayed["digest"]) == (True, summary["turns"], summary["digest"])
    assert NodeReplay(run, "trajectory").run()["turns"] == summary["turns"]

    forged = forge(
        run, tmp_path / "b.mcap", lambda n, marks, _: n == 60 and nudge(marks, "guard", "joint_cmd", 1, 1e-3)
    )
    assert replay(Recording(forged), loaded)["difference"]["turn"] == 61


def test_three_envs_replay_to_the_bit(tmp_path, desks):
    graph = project(tmp_path, graph={"scene": "desk", "n_envs": 3, "episode_s": 0.35})
    summary, run = record(graph, scene=desks, episodes=2)
    replayed = replay(run, load_for_replay(run, desks))
    assert summary["ok"]
    assert (replayed["ok"], replayed["turns"]) == (True, summary["turns"])


def check_replay(folder, loaded):
    """Two episodes, in which the robot has moved. The replay starts on the scene as they left it."""
    summary = run_on(loaded, RunSettings(episodes=2, out=folder), taps=False)
    run = Recording(folder)
    _, *joints = (turn.joints(len(run.manifest.joints)) for turn in run.turns())
    assert summary["ok"]
    assert np.ptp(joints, axis=0).max() > 0.01
    replayed = replay(run, load_for_replay(run, loaded.scene))
    assert (replayed["ok"], replayed["turns"]) == (True, summary["turns"])


def test_an_so101_replays_to_the_bit(tmp_path, so101):
    check_replay(tmp_path, so101)


@pytest.mark.parametrize(("scene", "node", "more"), [("mobile", "Driver", ["base_cmd"]), ("e1", "Pilot", [])])
def test_a_driving_arm_and_an_e1_replay_to_the_bit(tmp_path, scene, node, more):
    outputs = ["wish", *more]
    pilot = {"class": f"nodes.py:{node}", "inputs": {"state": "bridge/joint_state"}, "outputs": outputs}
    graph = {
        "scene": scene,
        "episode_s": 1,
        "nodes": {"pilot": pilot},
        "bridge": {"inputs": {port.replace("wish", "joint_cmd"): f"pilot/{port}" for port in outputs}},
    }
    with closing(LoadedGraph(load(project(tmp_path, graph=graph)))) as loaded:
        check_replay(tmp_path, loaded)
