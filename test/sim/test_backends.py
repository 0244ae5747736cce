import json
import subprocess
import sys

import pytest

from aisle_bridge.runs.project import DEMO_GRAPH
from aisle_bridge.sim.engines.genesis import runtime as engine

from .rig import built, write


def test_a_process_keeps_its_one_back_end(desk, tmp_path):
    refusal = pytest.raises(engine.BackendError, match="on cpu, so it cannot also run on cuda")
    with refusal, built(tmp_path, "extends: desk\nbackend: cuda"):
        pass


def test_algorithms_are_the_deterministic_ones(desk):
    assert engine.gs.use_deterministic_algorithms is True


def test_a_back_end_that_the_machine_lacks_fails_the_run(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    write(tmp_path / "scene.yaml", "extends: desk\nbackend: cuda")
    graph = write(tmp_path / "graph.yaml", DEMO_GRAPH.read_text().replace("scene: desk", "scene: scene.yaml"))
    command = [sys.executable, "-m", "aisle_bridge.cli", "run", graph, "--json", "--out", tmp_path / "out"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    error = json.loads(done.stdout)["error"]
    assert (done.returncode, error["code"]) == (1, "NO_BACKEND")
    assert "cuda cannot be used here" in error["message"]


def test_a_scene_can_be_read_without_the_simulators_libraries():
    heavy = "{'genesis', 'mujoco', 'numba', 'torch', 'trimesh'}"
    code = f"import sys, aisle_bridge.sim.scene; sys.exit(str({heavy} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr == "set()\n"


def test_a_run_on_mujoco_loads_neither_genesis_nor_torch_nor_gl(tmp_path):
    code = (
        "import sys; from aisle_bridge.runs.embedded import run_graph; "
        "assert run_graph(sys.argv[1], engine='mujoco')['successes'] == 1; "
        "sys.exit(str({'genesis', 'torch', 'quadrants', 'OpenGL'} & sys.modules.keys()))"
    )
    assert (
        subprocess.run([sys.executable, "-c", code, DEMO_GRAPH], capture_output=True, text=True, cwd=tmp_path).stderr
        == "set()\n"
    )
