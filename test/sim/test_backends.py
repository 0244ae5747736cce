import json
import subprocess
import sys

import pytest

from aisle_bridge.runs.project import DEMO_GRAPH
from aisle_bridge.sim.engines.genesis import runtime as engine

from .rig import built, write


@pytest.mark.parametrize("backend", ["cuda", "metal"])
def test_a_process_keeps_its_one_back_end(desk, tmp_path, backend):
    refusal = pytest.raises(engine.BackendError, match=f"on cpu, so it cannot also run on {backend}")
    with refusal, built(tmp_path, f"extends: desk\nbackend: {backend}"):
        pass


def test_algorithms_are_the_deterministic_ones(desk):
    assert engine.gs.use_deterministic_algorithms is True


def test_a_back_end_that_the_machine_lacks_fails_the_run(tmp_path):
    backend = "cuda" if sys.platform == "darwin" else "metal"
    write(tmp_path / "scene.yaml", f"extends: desk\nbackend: {backend}")
    graph = write(tmp_path / "graph.yaml", DEMO_GRAPH.read_text().replace("scene: desk", "scene: scene.yaml"))
    command = [sys.executable, "-m", "aisle_bridge.cli", "run", graph, "--json", "--out", tmp_path / "out"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    error = json.loads(done.stdout)["error"]
    assert (done.returncode, error["code"]) == (1, "NO_BACKEND")
    assert f"{backend} cannot be used here" in error["message"]


def test_a_scene_can_be_read_without_the_simulators_libraries():
    heavy = "{'genesis', 'mujoco', 'numba', 'torch', 'trimesh'}"
    code = f"import sys, aisle_bridge.sim.scene; sys.exit(str({heavy} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr == "set()\n"
