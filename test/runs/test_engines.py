"""Campaigns and `aisle check --physics` on the real engines."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from aisle_bridge.runs.embedded import run_graph
from aisle_bridge.runs.recording.arrays import read_episodes
from aisle_bridge.runs.recording.reader import Recording
from runs.rig import HERE, aisle, aisle_text, project
from runs.study import study, work

SWEEP_THE_SHELF = "self.targets[:4] = random.Random(seed).uniform(-0.6, 0.6), 0.6, 0, -2.2"


@pytest.mark.parametrize("engine", ["mujoco", "genesis"])
def test_seeds_in_one_scene_have_the_bits_of_seeds_alone_with_contacts_noise_and_draws(tmp_path, engine):
    sensors = {"imu": {"type": "imu", "mount": "hand", "noise": 0.01}, "touch": {"type": "contact", "mount": "hand"}}
    scene = {"extends": "desk", "engine": engine, "objects": {"metformin": {"friction": {"uniform": [0.3, 1]}}}}
    (tmp_path / "scene.yaml").write_text(json.dumps(scene | {"sensors": sensors}))
    graph = study(
        tmp_path,
        SWEEP_THE_SHELF,
        "self.verdict(seed % 2)",
        stagger=12,
        scene="scene.yaml",
        episode_s=1,
        senses=[*sensors, "poses"],
    )
    together, alone = work(graph, range(7), 3), work(graph, range(7), 1)
    assert list(together) != list(alone), "the runs must have overlapped"
    assert all(together[seed].repeats(trial) and not trial.error for seed, trial in alone.items())
    (episode,) = read_episodes(tmp_path / "envs-3" / "0")
    assert np.ptp(episode["poses"].data, axis=0).max() > 0.02, "the arm must hit a box"
    assert episode.drawn == alone[0].episodes[0].drawn != alone[2].episodes[0].drawn


def test_the_physics_check_says_whether_a_verdict_depends_on_the_simulator(tmp_path):
    graph = study(tmp_path, "self.targets[0] = 0.5", "self.verdict(angle > 0.1)")
    found = aisle("check", graph, "--physics", "--engine", "mujoco", "--out", tmp_path / "plain")["physics"]
    first, *others = found["runs"]
    assert [(run["engine"], run["substeps"] // first["substeps"]) for run in others] == [("mujoco", 4), ("genesis", 1)]
    assert found["ok"] and found["agree"] and all(run["deviations"] for run in others)
    setups = [Recording(run["out"]).manifest for run in found["runs"]]
    assert [each.bridge_info["engine"] for each in setups] == ["mujoco", "mujoco", "genesis"]
    assert len({each.setup.env_hash for each in setups}) == 3

    graph = study(tmp_path, "self.targets[0] = 0.5 * (self.info['engine'] == 'mujoco')")
    text = aisle_text("check", graph, "--physics", "--engine", "mujoco", "--out", tmp_path / "partial")
    assert "seed 0: missed here, success in the first run" in text and "depends on the simulator" in text
    assert "joint1 parts at 0.0" in text


def test_a_ray_cluster_gives_the_same_digests_though_a_node_is_killed(tmp_path):
    isolated = ["unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"]
    if subprocess.run([*isolated, "ip", "link", "set", "lo", "up"], capture_output=True).returncode:
        pytest.skip("Ray listens on every interface, so it needs a network namespace and `ip`, and one is missing")
    marker, out = tmp_path / "stalled", tmp_path / "out"
    scene = {"engine": os.environ.get("AISLE_TEST_RAY_ENGINE", "mujoco")}  # Genesis adds half a minute
    graph = project(tmp_path, scene=scene, graph={"watchdog": {"turn_s": 600}}, quirk="stall", marker=str(marker))
    command = [*isolated, sys.executable, HERE / "ray_cluster.py", graph, marker, out]
    caches = {"XDG_CACHE_HOME": str(Path.home() / ".cache")}  # It gets a home of its own, and keeps the kernels.
    env = caches | os.environ | {"PYTHONPATH": str(HERE.parent)}
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=400)
    assert done.returncode == 0, done.stderr
    results = json.loads(done.stdout.splitlines()[-1])
    assert [row["count"] for row in results["outcomes"]] == [6, 2] and results["repeatable"]
    for run in results["runs"][::3]:
        assert run["digest"] == run_graph(graph, seed=run["seed"], out=tmp_path / str(run["seed"]))["digest"]
    assert Recording(results["runs"][7]["recording"]).ending.digest == results["runs"][7]["digest"]


KILLED_AFTER_COMPILING = """
import os, signal
import quadrants as qd
from aisle_bridge.sim.engines.genesis.kernel_cache import compiling_once

@qd.kernel(fastcache=True)
def add_one(values: qd.types.NDArray[qd.f32, 1]):
    values[0] += 1

with compiling_once("any scene"):
    qd.init(qd.cpu, offline_cache=True)
    add_one(values := qd.ndarray(qd.f32, 1))
add_one(values)  # saving must have left the kernel usable
print(values[0], add_one._primal.src_keyed_cache_observations.cache_loaded, flush=True)
os.kill(os.getpid(), signal.SIGKILL)
"""


def test_of_two_processes_that_start_together_and_are_killed_one_compiles_for_both(tmp_path):
    (script := tmp_path / "script.py").write_text(KILLED_AFTER_COMPILING)
    env = os.environ | {"QD_OFFLINE_CACHE_FILE_PATH": str(tmp_path / "cache")}
    both = [subprocess.Popen([sys.executable, script], env=env, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    assert sorted(process.communicate(timeout=120)[0].splitlines()[-1] for process in both) == ["2.0 False", "2.0 True"]
