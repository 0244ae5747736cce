"""A recording that the first release wrote still opens whole. That release comes from this repository's history."""

import json
import os
import subprocess
import sys
import tarfile
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from pyarrow import parquet
from rosbags.highlevel import AnyReader

from aisle_bridge.runs.recording.reader import Recording
from aisle_bridge.runs.replay.playback import SceneCache
from runs.cart import SCENE, cart_project, cart_x
from runs.rig import aisle

FIRST_RELEASE = "cea9efa"


@pytest.fixture(scope="module")
def old_run(tmp_path_factory):
    """The cart's run, on that release's stand-in for Genesis, whose state is the joints' positions as Genesis's is."""
    code, folder = tmp_path_factory.mktemp("release"), tmp_path_factory.mktemp("cart")
    archive = subprocess.run(["git", "archive", FIRST_RELEASE], cwd=Path(__file__).parents[2], capture_output=True)
    if archive.returncode:
        pytest.skip(f"this copy of the repository lacks the commit {FIRST_RELEASE}")
    with tarfile.open(fileobj=BytesIO(archive.stdout)) as files:
        files.extractall(code, filter="data")

    graph = json.loads((file := cart_project(folder)).read_text())
    graph["nodes"]["driver"]["inputs"] = {port: f"bridge/{port}" for port in ("joint_state", "reset_done")}
    del graph["nodes"]["judge"]["inputs"]["poses"]
    file.write_text(json.dumps(graph))
    scene = {key: SCENE[key] for key in ("robot", "cameras")} | {"objects": {"wall": SCENE["objects"]["wall"]}}
    (folder / "scene.yaml").write_text(json.dumps(scene))
    nodes = (folder / "cart.py").read_text().replace('metrics={"x_m": x}', 't_end=0.8, seed=0, goal_id="drive"')
    (folder / "cart.py").write_text(nodes.replace("<b>short</b>", "dropped"))
    path = os.pathsep.join(map(str, (code, code / "test", code / "test/runs/without_genesis")))
    command = [
        sys.executable,
        "-m",
        "aisle_bridge.cli",
        "run",
        file,
        "--seed=2",
        "--episodes=2",
        "--out",
        folder / "run",
    ]
    subprocess.run(command, cwd=code, env=os.environ | {"PYTHONPATH": path}, check=True)
    return Recording(folder / "run")


def test_it_is_drawn_from_its_state_and_reported(old_run):
    assert old_run.ending.episodes is None
    assert [episode.status for episode in old_run.episodes] == ["success", "fail"]
    *_, last = old_run.turns()
    playback = (scenes := SceneCache()).playback(old_run)
    playback.show(last)
    assert last.state[0, 0] < -0.3
    assert cart_x(playback.scene.render(["rgb_top"], 0)["rgb_top"]) == pytest.approx(last.state[0, 0], abs=0.02)
    scenes.close()
    assert aisle("report", old_run.path)["video"]


def test_it_is_exported(old_run, tmp_path):
    for kind in ("lerobot", "rosbag"):
        assert aisle("export", old_run.path, "--format", kind, "--out", tmp_path / kind)["ok"]
    actions = parquet.read_table(tmp_path / "lerobot/data/chunk-000/file-000.parquet")["action"].to_numpy()
    assert actions == pytest.approx(np.outer([0.5, -0.5], np.arange(21) / 25).ravel(), abs=1e-6)
    with AnyReader([tmp_path / "rosbag"]) as bag:
        assert bag.topics["/joint_states"].msgcount == old_run.last.sim_time_ns / 1e7
