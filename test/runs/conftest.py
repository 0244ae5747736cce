import os
import sys
from types import SimpleNamespace

import pytest
from doubles import KinematicPhysics

from aisle_bridge.runs.campaign.worker import SeedWorker
from runs.rig import HERE


@pytest.fixture
def kinematic(monkeypatch):
    """Every scene is built on the double, here and in the processes that a test starts."""
    stand_in = SimpleNamespace(ScenePhysics=KinematicPhysics)
    monkeypatch.setitem(sys.modules, "aisle_bridge.sim.dynamics", stand_in)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(str, (HERE / "without_genesis", HERE.parent))))
    return stand_in


class PoolInThisProcess:
    """One worker that costs no time to start. It cannot give a job a new process."""

    size = 1

    def __init__(self, size):
        self._worker, self._job = SeedWorker(), None

    def offer(self, job):
        self._job = self._job or job
        return self._job is job

    def collect(self):
        job, self._job = self._job, None
        return [(job, news) for news in self._worker.run(job)]

    def close(self):
        pass


@pytest.fixture
def quick_campaigns(monkeypatch):
    monkeypatch.setattr("aisle_bridge.runs.campaign.driver.LocalPool", PoolInThisProcess)
