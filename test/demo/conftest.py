import json

import pytest
from doubles import KinematicPhysics

from aisle_bridge.runs.project import DEMO_GRAPH, Project
from aisle_bridge.runs.runtime.loaded_graph import LoadedGraph
from aisle_bridge.sim.scene import Scene


@pytest.fixture(scope="session")
def info():
    """The desk's `bridge_info`, with every joint's range from -4 to 4."""
    project = Project(DEMO_GRAPH)
    return json.loads(LoadedGraph(project, Scene(project.scene, KinematicPhysics)).info)
