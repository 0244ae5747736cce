"""Graphs on the engine double."""

import json

from doubles import KinematicPhysics

from aisle_bridge.lockstep.participant import RunSettings
from aisle_bridge.runs.embedded import load, run_on
from aisle_bridge.runs.runtime.loaded_graph import LoadedGraph
from aisle_bridge.sim.scene import Scene

HOME = [0, -0.785, 0, -2.356, 0, 1.571, 0.785, 0.04, 0.04]
IMPORTS = "import time\nimport numpy as np\nfrom aisle_bridge.lockstep import Participant\n"


def write_graph(folder, graph, code=""):
    (folder / "nodes.py").write_text(f"{IMPORTS}HOME = {HOME}\n{code}")
    (folder / "graph.yaml").write_text(graph if isinstance(graph, str) else json.dumps(graph, indent=1))
    return folder / "graph.yaml"


def one_node(inputs=("joint_state",), outputs=("joint_cmd",), **more):
    """A graph whose node `arm`, of class Arm, feeds the bridge."""
    arm = {"class": "nodes.py:Arm", "inputs": {name: f"bridge/{name}" for name in inputs}, "outputs": list(outputs)}
    return {
        "nodes": {"arm": arm},
        "bridge": {"inputs": {name: f"arm/{name}" for name in outputs}},
        "episode_s": 0.2,
    } | more


def load_on_double(path):
    project = load(path)
    return LoadedGraph(project, Scene(project.scene, KinematicPhysics))


def run(folder, graph, code, jitter=None, **settings):
    """The summary, and the loaded as the run left it."""
    loaded = load_on_double(write_graph(folder, graph, code))
    return run_on(loaded, RunSettings(**settings), jitter), loaded
