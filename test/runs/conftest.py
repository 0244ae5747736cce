import os
import sys
from types import SimpleNamespace

import pytest
from doubles import KinematicPhysics

from runs.rig import HERE


@pytest.fixture
def kinematic(monkeypatch):
    """Every scene is built on the double, here and in the processes that a test starts."""
    stand_in = SimpleNamespace(ScenePhysics=KinematicPhysics, substeps_of=lambda file: file.config.substeps or 1)
    monkeypatch.setitem(sys.modules, "aisle_bridge.sim.dynamics", stand_in)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(str, (HERE / "without_genesis", HERE.parent))))
    return stand_in
