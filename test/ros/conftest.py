from contextlib import ExitStack

import pytest
from ros.loopback import isolate


def pytest_configure(config):
    held = ExitStack()
    config.add_cleanup(held.close)
    isolate(held)


@pytest.fixture(scope="session")
def sim_context():
    from intents.ros_rig import ros_context

    with ros_context() as context:
        yield context


@pytest.fixture
def cell(sim_context, tmp_path, monkeypatch):
    """A namespace for a /sim_bridge and its nodes."""
    from ros.rig import Cell

    monkeypatch.setenv("ROS_HOME", str(tmp_path / "ros home"))
    made = Cell(sim_context, tmp_path)
    with made.undo:
        yield made
    assert not made.crashes
