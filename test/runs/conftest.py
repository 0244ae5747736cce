import os
import sys
from types import SimpleNamespace

import pytest
from doubles import KinematicPhysics

from runs.rig import HERE


@pytest.fixture
def kinematic(monkeypatch):
    """Every scene is built on the double, here and in the processes that a test starts."""
    stand_in = SimpleNamespace(GenesisPhysics=KinematicPhysics)
    monkeypatch.setitem(sys.modules, "aisle_bridge.sim.engines.genesis.physics", stand_in)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(str, (HERE / "without_genesis", HERE.parent))))
    return stand_in
