import signal
from contextlib import closing

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("seeded")

# Under nohup or in a background job these are ignored, and the processes that tests send them to would inherit that.
for number, handler in ((signal.SIGHUP, signal.SIG_DFL), (signal.SIGINT, signal.default_int_handler)):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, handler)


@pytest.fixture(scope="session")
def desk():
    """The desk scene in Genesis, built once. A run resets it in turn 0."""
    from aisle_bridge.sim.description.scene_file import SceneFile, builtin_scenes
    from aisle_bridge.sim.scene import Scene

    with closing(Scene(SceneFile(builtin_scenes()["desk"]))) as scene:
        yield scene


@pytest.fixture(scope="session")
def desks():
    """Three envs of it."""
    from aisle_bridge.sim.description.scene_file import SceneFile, builtin_scenes
    from aisle_bridge.sim.scene import Scene

    with closing(Scene(SceneFile(builtin_scenes()["desk"], 3))) as scene:
        yield scene


@pytest.fixture(scope="session")
def so101(tmp_path_factory):
    """The stage of the project that `aisle scene --embodiment so101` writes."""
    from sim.so101 import so101_file

    from aisle_bridge.runs.embedded import load
    from aisle_bridge.runs.runtime.loaded_graph import LoadedGraph
    from aisle_bridge.starter.project import write_project

    folder = tmp_path_factory.mktemp("so101")
    write_project(so101_file(folder), folder, {}, embodiment="so101")
    with closing(LoadedGraph(load(folder / "graph.yaml"))) as stage:
        yield stage
